"""The trainer behind `curvirl train` and the Train widget."""

import time
from collections.abc import Generator
from pathlib import Path
from statistics import median

import numpy as np
import torch

from napari_curvirl.agent.checkpoint import read_model, save_model
from napari_curvirl.agent.devices import choose_device, describe
from napari_curvirl.agent.field import find_field
from napari_curvirl.agent.model import Model
from napari_curvirl.agent.settings import Settings
from napari_curvirl.errors import CurvirlError
from napari_curvirl.files.datasets import Dataset, open_dataset
from napari_curvirl.files.models import CARD, DESCRIPTION, model_folder
from napari_curvirl.files.tables import write_table
from napari_curvirl.training import resume
from napari_curvirl.training.augment import Source, Sources
from napari_curvirl.training.job import UNTRAINED, Job, Progress, Reports
from napari_curvirl.training.learner import Lesson
from napari_curvirl.training.recipes import RECIPES, Recipe

CHECKPOINT_SECONDS = 30
LOG = "training-log.csv"
LOG_ROWS = 50  # per stage
ADAPTING = 0.25  # a trained model learns at this share of the rate, so that it forgets less


def train(job: Job) -> Reports:
    """Train while iterated. Closing it early keeps a checkpoint, which the same job resumes."""
    _check(job)
    device = choose_device(job.device)
    torch.manual_seed(job.seed)
    yield Progress("Reading the data", 0, {})
    datasets = {folder: open_dataset(folder, job.split) for folder in job.datasets}
    model = _first_model(job, list(datasets.values()))
    recipe = _recipe(model.settings.recipe)
    if job.start != UNTRAINED:
        recipe = recipe.for_adapting()
    sources = yield from _read_sources(job, datasets, model.settings)
    images = sum(map(len, datasets.values()))
    checkpoint = job.out / resume.CHECKPOINT
    position, moments = resume.restore(checkpoint, f"{job.command()}, on {images} images", model)
    model.to(device)
    if position.updates:
        yield Progress("Resuming from the checkpoint", 0, {})
    for stage in recipe.stages[position.stage :]:
        yield from _run_stage(job, recipe, model, sources, position, moments)
        card = _card(job, images, position, describe(device))
        if stage.kept_as:
            save_model(model, job.out / stage.kept_as, card)
        position.stage, position.seconds, moments = position.stage + 1, 0, []
    write_table(job.out / LOG, position.log)
    save_model(model, job.out, card)
    checkpoint.unlink()
    yield Progress("Done", 1, {})


def _run_stage(
    job: Job,
    recipe: Recipe,
    model: Model,
    sources: Sources,
    position: resume.Position,
    moments: list[resume.Moments],
) -> Reports:
    stage, resumed_at = recipe.stages[position.stage], position.seconds
    budget = stage.share * job.minutes * 60
    earlier = sum(each.share for each in recipe.stages[: position.stage])

    def spent() -> float:
        return (position.seconds - resumed_at) / (budget - resumed_at)

    updates = position.updates.setdefault(stage.name, 0)
    learner = stage.learner(Lesson(model, sources, updates, spent))
    for optimiser, state in zip(learner.optimisers, moments, strict=False):
        optimiser.load_state_dict(optimiser.state_dict() | {"state": state})
    groups = [each.param_groups[0] for each in learner.optimisers if learner.anneals]
    peaks = [group["lr"] * (1 if job.start == UNTRAINED else ADAPTING) for group in groups]
    rng = np.random.default_rng([job.seed, *position.updates.values()])
    averages: dict[str, float] = {}

    def save() -> float:
        resume.save(job.out / resume.CHECKPOINT, position, model, learner.optimisers)
        write_table(job.out / LOG, position.log)
        return position.seconds

    saved_at = save()  # at once, so that a folder that cannot be written costs no training time
    logged = -1
    try:
        while position.seconds < budget and position.updates[stage.name] < learner.planned:
            started, done = time.monotonic(), position.seconds / budget
            for group, peak in zip(groups, peaks, strict=True):
                # A short warm-up, then a straight line down to zero.
                group["lr"] = peak * min(0.01 + done / 0.05, (1 - done) / 0.95)
            figures = learner.update(rng)
            position.updates[stage.name] += bool(figures)
            position.seconds += time.monotonic() - started
            for name, value in figures.items():
                averages[name] = 0.98 * averages.get(name, value) + 0.02 * value
            if figures and int(done * LOG_ROWS) > logged:
                logged = int(done * LOG_ROWS)
                place = {"stage": stage.name, "updates": position.updates[stage.name]}
                position.log.append(place | {"seconds": position.seconds} | averages)
            if position.seconds - saved_at > CHECKPOINT_SECONDS:
                saved_at = save()
            yield Progress(stage.name, earlier + done * stage.share, dict(averages))
    except (GeneratorExit, KeyboardInterrupt):
        save()
        raise
    learner.conclude()
    if position.updates[stage.name] < learner.planned < np.inf:
        position.cut_short.append(stage.name)
        yield Progress(f"{stage.name} was cut short by the time", earlier + stage.share, {})


def _check(job: Job) -> None:
    if not 0 < job.minutes < np.inf:
        raise CurvirlError(f"The number of minutes must be above 0, not {job.minutes:g}.")
    if (job.out / DESCRIPTION).exists():
        raise CurvirlError(f"{job.out} holds a model already, so choose a new folder.")
    for name in (CARD, LOG):
        if (job.out / name).exists() and not (job.out / resume.CHECKPOINT).exists():
            raise CurvirlError(f"{job.out / name} would be overwritten, so choose a new folder.")


def _recipe(name: str) -> Recipe:
    if name not in RECIPES:
        raise CurvirlError(f"There is no recipe '{name}'; choose from {', '.join(RECIPES)}.")
    return RECIPES[name]


def _first_model(job: Job, datasets: list[Dataset]) -> Model:
    settings = _recipe(job.recipe or Settings().recipe).settings
    if job.start == UNTRAINED:
        if settings == Settings():
            settings = settings.model_copy(update={"field_diameter": _field_diameter(datasets)})
        model = Model(settings)
        if model.vgg is not None:
            model.vgg.load_pretrained()
        return model
    model = read_model(model_folder(job.start))
    own = model.settings.recipe
    if job.recipe not in (None, own):
        raise CurvirlError(f"{job.start} is from the recipe '{own}', not from '{job.recipe}'.")
    if model.settings.probes_scale and _field_diameter(datasets) is None:
        # It will learn these images at their own size, and they need not show a single tree.
        neutral = {"probes_scale": False, "clean_up": Settings().clean_up}
        model.settings = model.settings.model_copy(update=neutral)
    return model


def _field_diameter(datasets: list[Dataset]) -> int | None:
    """The typical one, if most images have a round field of view."""
    fields = [find_field(example.image) for dataset in datasets for example in dataset]
    diameters = [field.diameter for field in fields if field and field.diameter]
    return round(median(diameters)) if len(diameters) > len(fields) / 2 else None


def _read_sources(
    job: Job, datasets: dict[Path, Dataset], settings: Settings
) -> Generator[Progress, None, Sources]:
    read: dict[Path, list[Source]] = {folder: [] for folder in datasets}
    for folder, dataset in datasets.items():
        for example in dataset:
            if (source := Source.of(example, settings)).centres:
                read[folder].append(source)
            yield Progress(f"Reading {folder.resolve().name} ({dataset.description})", 0, {})
    if not any(source.has_structures for sources in read.values() for source in sources):
        folders = ", ".join(map(str, datasets))
        raise CurvirlError(f"Every mask in {folders} is empty, so there is nothing to learn.")
    return [read[folder] for folder in job.datasets if read[folder]]


def _card(job: Job, images: int, position: resume.Position, device: str) -> str:
    stages = "".join(
        f"- {name}: {count} updates{', cut short' * (name in position.cut_short)}\n"
        for name, count in position.updates.items()
    )
    return (
        f"# {job.out.resolve().name}\n\n"
        f"Trained on {images} images, under the terms of their datasets, on the {device}.\n\n"
        f"{stages}\n```sh\n{job.command()}\n```\n"
    )
