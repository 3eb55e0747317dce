"""The trainer behind `curvirl train` and the Train widget."""

import time
from collections.abc import Generator, Iterator
from statistics import median

import numpy as np
import torch

from napari_curvirl.agent.checkpoint import read_model, save_model
from napari_curvirl.agent.devices import choose_device, describe
from napari_curvirl.agent.field import find_field
from napari_curvirl.agent.model import Model, Settings
from napari_curvirl.errors import CurvirlError
from napari_curvirl.files.datasets import Example, read_dataset
from napari_curvirl.files.models import CARD, DESCRIPTION, model_folder
from napari_curvirl.training import resume
from napari_curvirl.training.actor_critic import ActorCritic
from napari_curvirl.training.augment import Source
from napari_curvirl.training.job import UNTRAINED, Job, Progress, Reports
from napari_curvirl.training.supervised import Supervised

SHARES = (0.88, 0.12)  # of the time, for the U-Nets and for the policy
SCENE_SHARE = 0.2  # of the policy's time, for building the scenes that it plays on
CHECKPOINT_SECONDS = 30
MOST_FOREGROUND = 0.7
READING = "Reading the data"
ADAPTING = 0.25  # a trained model learns at this share of the rate, so that it forgets less


def train(job: Job) -> Reports:
    """Train while iterated. Closing it early keeps a checkpoint, which the same job resumes."""
    _check(job)
    device = choose_device(job.device)
    torch.manual_seed(job.seed)
    yield Progress(READING, 0, {})
    model = _untrained(job) if job.start == UNTRAINED else read_model(model_folder(job.start))
    sources = yield from _read_sources(job, model.settings)
    checkpoint = job.out / resume.CHECKPOINT
    identity = f"{job.command()}, on {len(sources)} images"
    position, moments = resume.restore(checkpoint, identity, model)
    model.to(device)
    if any(position.updates):
        yield Progress("Resuming from the checkpoint", 0, {})
    while position.stage < len(SHARES):
        yield from _run_stage(job, model, sources, position, moments)
        position.stage, position.seconds, moments = position.stage + 1, 0, {}
    save_model(model, job.out, _card(job, len(sources), position, describe(device)))
    checkpoint.unlink()
    yield Progress("Done", 1, {})


def _run_stage(
    job: Job,
    model: Model,
    sources: list[Source],
    position: resume.Position,
    moments: resume.Moments,
) -> Reports:
    stage = position.stage
    budget = SHARES[stage] * job.minutes * 60
    scenes_until = position.seconds + SCENE_SHARE * (budget - position.seconds)
    learner = (
        ActorCritic(model, sources, lambda: position.seconds >= scenes_until)
        if stage
        else Supervised(model, sources)
    )
    optimiser = learner.optimiser
    optimiser.load_state_dict(optimiser.state_dict() | {"state": moments})
    peak_rate = learner.learning_rate * (1 if job.start == UNTRAINED else ADAPTING)
    rng = np.random.default_rng([job.seed, *position.updates])
    averages: dict[str, float] = {}

    def save() -> float:
        resume.save(job.out / resume.CHECKPOINT, position, model, optimiser)
        return position.seconds

    saved_at = save()  # at once, so that a folder that cannot be written costs no training time
    try:
        while (done := position.seconds / budget) < 1:
            started = time.monotonic()
            # A short warm-up, then a straight line down to zero.
            optimiser.param_groups[0]["lr"] = peak_rate * min(0.01 + done / 0.05, (1 - done) / 0.95)
            figures = learner.update(rng)
            position.updates[stage] += bool(figures)
            position.seconds += time.monotonic() - started
            for name, value in figures.items():
                averages[name] = 0.98 * averages.get(name, value) + 0.02 * value
            if position.seconds - saved_at > CHECKPOINT_SECONDS:
                saved_at = save()
            yield Progress(learner.name, sum(SHARES[:stage]) + done * SHARES[stage], dict(averages))
    except (GeneratorExit, KeyboardInterrupt):
        save()
        raise


def _check(job: Job) -> None:
    if not 0 < job.minutes < np.inf:
        raise CurvirlError(f"The number of minutes must be above 0, not {job.minutes:g}.")
    if (job.out / DESCRIPTION).exists():
        raise CurvirlError(f"{job.out} holds a model already, so choose a new folder.")
    if (job.out / CARD).exists() and not (job.out / resume.CHECKPOINT).exists():
        raise CurvirlError(f"{job.out / CARD} would be overwritten, so choose a new folder.")


def _examples(job: Job) -> Iterator[Example]:
    """Read anew each time, so that only one image is in memory at its full size."""
    for folder in job.datasets:
        yield from read_dataset(folder)


def _untrained(job: Job) -> Model:
    """If every image has a round field of view, their typical diameter sets the working scale."""
    fields = [find_field(each.image) for each in _examples(job)]
    diameters = [field.diameter for field in fields if field and field.diameter]
    diameter = round(median(diameters)) if len(diameters) == len(fields) else None
    return Model(Settings(field_diameter=diameter))


def _read_sources(job: Job, settings: Settings) -> Generator[Progress, None, list[Source]]:
    sources = []
    for example in _examples(job):
        if example.mask[example.reviewed].sum() > MOST_FOREGROUND * example.reviewed.sum():
            raise CurvirlError(
                f"{example.mask_file} looks inverted: structures must be bright on black."
            )
        sources.append(Source.of(example, settings.field_diameter))
        yield Progress(READING, 0, {})
    if not any(source.has_structures for source in sources):
        folders = ", ".join(map(str, job.datasets))
        raise CurvirlError(f"Every mask in {folders} is empty, so there is nothing to learn.")
    return [source for source in sources if source.centres]


def _card(job: Job, images: int, position: resume.Position, device: str) -> str:
    return (
        f"# {job.out.resolve().name}\n\n"
        f"Trained on {images} images, under the terms of their datasets, on the {device}:\n"
        f"{position.updates[0]} updates of the U-Nets and {position.updates[1]} of the policy.\n\n"
        f"```sh\n{job.command()}\n```\n"
    )
