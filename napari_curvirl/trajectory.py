"""The agent's run as a table, for people who study it."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from napari_curvirl.agent.policies.policy import Decision
from napari_curvirl.agent.scene import resized
from napari_curvirl.agent.settings import REWARD_WEIGHT
from napari_curvirl.analysis.metrics import l1_error
from napari_curvirl.base import Base
from napari_curvirl.box import Box
from napari_curvirl.files.images import check_same_size
from napari_curvirl.files.tables import Row, write_table


@dataclass(frozen=True)
class Record(Decision):
    """A step's decision and, with a reference mask, what came of it."""

    reward: float | None
    l1: float | None  # per pixel, after the step


class Trajectory:
    """The steps that are in the mask. Corrections play no part in it."""

    def __init__(self, base: Base) -> None:
        self._base = base
        self._errors: _Errors | None = None

    def compare_with(
        self, reference: np.ndarray | None, reviewed: np.ndarray | None = None
    ) -> None:
        """Score the steps against a mask, within `reviewed`. The agent never sees it."""
        for name, pixels in (("The reference", reference), ("The reviewed area", reviewed)):
            if pixels is not None:
                check_same_size(name, np.shape(pixels), self._base.upsampler.whole[2:])
        self._errors = None if reference is None else _Errors(self._base, reference, reviewed)

    @property
    def l1(self) -> list[float]:
        """The error of the coarse mask and after each step. Empty without a reference."""
        if self._errors is None:
            return []
        return [self._errors.after(steps) / self._errors.pixels for steps in range(len(self) + 1)]

    @property
    def stop(self) -> Decision | None:
        """The policy's last decision, once the run has ended."""
        return self._base.stop if self._base.finished else None

    def __len__(self) -> int:
        return len(self._base.history.done)

    def __getitem__(self, index: int) -> Record:
        index = range(len(self))[index]
        reward = l1 = None
        if errors := self._errors:
            before, after = errors.after(index), errors.after(index + 1)
            reward, l1 = REWARD_WEIGHT * (before - after), after / errors.pixels
        return Record(**vars(self._base.moves[index].decision), reward=reward, l1=l1)

    def rows(self) -> list[Row]:
        """Row 0 is the coarse mask. The stop is no step, so its row has no number."""
        blank = dict.fromkeys(("action", *Box._fields, "value", "reward"))
        rows: list[Row] = [{"step": 0, **blank, "l1": next(iter(self.l1), None)}]
        for index, edit in enumerate(self._base.history.done):
            rows.append({"step": index + 1, **edit.box._asdict(), **_columns(self[index])})
        return [*rows, _columns(self.stop)] if self.stop else rows

    def export(self, path: str | os.PathLike[str]) -> None:
        write_table(Path(path), self.rows())


def _columns(decision: Decision) -> Row:
    row = vars(decision).copy()
    chances = {f"p({name})": chance for name, chance in row.pop("probabilities").items()}
    return row | chances


class _Errors:
    """The summed L1 error at the working scale, from a replay of the moves."""

    def __init__(self, base: Base, reference: np.ndarray, reviewed: np.ndarray | None) -> None:
        self._moves, self._probability = base.moves, base.coarse.copy()
        shape = base.coarse.shape
        self._truth = resized(np.asarray(reference) != 0, shape)
        everything = np.ones(shape, bool)
        self._counts = everything if reviewed is None else resized(reviewed != 0, shape) > 0.5
        self.pixels = int(self._counts.sum()) or 1
        self._totals = [self._error(...)]

    def after(self, steps: int) -> float:
        for move in self._moves[len(self._totals) - 1 : steps]:
            before = self._error(move.where)
            self._probability[move.where] = move.probability
            self._totals.append(self._totals[-1] - before + self._error(move.where))
        return self._totals[steps]

    def _error(self, where: Any) -> float:
        errors = l1_error(self._probability[where].astype(np.float32), self._truth[where])
        return float(errors.sum(dtype=float, where=self._counts[where]))
