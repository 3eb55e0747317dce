"""Training the attention and the `jump` policy by temporal-difference actor-critic."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor
from torch.distributions import Categorical

from napari_curvirl.agent.model import Model
from napari_curvirl.agent.policies import SHARPNESS, STOP, Decision, Memory
from napari_curvirl.training.augment import Source
from napari_curvirl.training.simulator import Simulator, Tables, tabulate

MAX_SCENES = 2000
EPISODES = 16  # played side by side
ROLLOUT = 8  # steps between updates, and the reach of back-propagation through the LSTM
CELL_ENTROPY = 0.03
KIND_ENTROPY = 0.005


class ActorCritic:
    name = "Policy"
    learning_rate = 3e-3

    def __init__(self, model: Model, sources: list[Source], enough: Callable[[], bool]) -> None:
        """Builds scenes until there are `enough`, and then learns on them."""
        self._model, self._sources, self._enough = model, sources, enough
        self._frozen = model.frozen()
        self._scenes: list[Tables] = []
        self._simulator: Simulator | None = None
        self._memory: Memory | None = None
        self._weights = [*model.attention.parameters(), *model.jump.parameters()]
        self.optimiser = torch.optim.Adam(self._weights)

    def update(self, rng: np.random.Generator) -> dict[str, float]:
        if self._simulator is not None:
            return self._learn(self._simulator)
        # One scene a call, so that progress and cancelling keep working.
        self._scenes.append(tabulate(self._frozen, self._sources, rng))
        if self._enough() or len(self._scenes) == MAX_SCENES:
            self._simulator = Simulator(self._model, self._scenes, EPISODES)
            self._scenes.clear()
        return {}

    def _learn(self, simulator: Simulator) -> dict[str, float]:
        memory, rollout = self._memory, []
        features = self._model.attention.embed(simulator.deal_scenes())
        for _ in range(ROLLOUT):
            decision, patch_means = self._decide(simulator, features, memory)
            kinds = Categorical(logits=decision.kind_logits, validate_args=False)
            kind = kinds.sample()
            stop, size = kind == STOP, (kind - 1).clamp(min=0)
            means = patch_means[torch.arange(EPISODES, device=size.device), size].flatten(1)
            cells = Categorical(logits=SHARPNESS * means, validate_args=False)
            cell = cells.sample()
            reward, discount = simulator.step(stop, size, cell)
            log_probability = kinds.log_prob(kind) + cells.log_prob(cell) * ~stop
            bonus = KIND_ENTROPY * kinds.entropy() + CELL_ENTROPY * cells.entropy() * ~stop
            rollout.append((log_probability, bonus, decision.value, reward, discount))
            # Half of the episodes inherit a memory. Counting steps is then no way to know when
            # to stop, and the policy works on images of any size.
            keep = ((discount > 0) | (torch.rand_like(discount) < 0.5))[:, None]
            memory = (decision.memory[0] * keep, decision.memory[1] * keep)
        assert memory is not None
        self._memory = (memory[0].detach(), memory[1].detach())

        log_probability, bonus, value, reward, discount = map(
            torch.stack, zip(*rollout, strict=True)
        )
        with torch.no_grad():
            last_value = self._decide(simulator, features, memory)[0].value
            target = reward + discount * torch.cat([value[1:], last_value[None]])
        td_error = target - value
        actor_loss = -(log_probability * td_error.detach() + bonus).mean()
        critic_loss = td_error.square().mean()

        self.optimiser.zero_grad()
        (actor_loss + 0.5 * critic_loss).backward()
        torch.nn.utils.clip_grad_norm_(self._weights, 1.0)
        self.optimiser.step()
        return {"reward": reward.mean().item(), "TD error": td_error.abs().mean().item()}

    def _decide(
        self, simulator: Simulator, features: Tensor, memory: Memory | None
    ) -> tuple[Decision, Tensor]:
        model = self._model
        attention = model.attention(features, *simulator.observe())
        patch_means = model.jump.patch_means(attention)
        return model.jump(patch_means, attention, features, memory), patch_means
