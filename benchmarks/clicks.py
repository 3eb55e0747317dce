"""Centreline quality against the clicks of a simulated annotator, for each tool."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import typer

from benchmarks import annotator
from benchmarks.annotator import Annotator
from napari_curvirl import Annotation
from napari_curvirl.analysis import plots
from napari_curvirl.analysis.metrics import Confusion
from napari_curvirl.files.datasets import open_dataset

CLICKS = 80
FIRST = 20
SATO = "Two clicks on Sato"
TOOLS = {
    "Trace": annotator.one_click,
    "Trace, 1 px unsteady": partial(annotator.one_click, unsteadiness=1),
    "Trace, two points": annotator.two_points,
    SATO: annotator.two_click_sato,
    "Brush": annotator.brush,
    "Suggestions": None,
}


def main(
    dataset: Path,
    model: str = "retina",
    split: str = "test",
    empty: bool = False,
    plot: Path | None = None,
) -> None:
    """With --empty, the mask starts empty rather than as the agent leaves it."""
    runs: dict[str, list[dict]] = {name: [] for name in TOOLS}
    queues = []
    for example in open_dataset(dataset, split):
        blank = np.zeros_like(example.mask)
        annotation = Annotation(example.image, model, mask=blank if empty else None)
        if not empty:
            annotation.run()
        queues.append(judged_queue(Annotator(annotation, example)))
        for name, tool in TOOLS.items():
            person = Annotator(annotation, example)
            attempts = person.correct(tool(annotation)) if tool else person.review_suggestions()
            runs[name].append(followed(person, attempts))
            while annotation.undo():
                pass

    figure, axes = plots.one_plot("Clicks and keys", "Centreline quality at 2 px")
    curves = {name: np.mean([run["quality"] for run in runs[name]], axis=0) for name in TOOLS}
    for name, curve in curves.items():
        report(name, runs[name], curve, curves[SATO])
        axes.plot(curve, label=name)
    first = [each for queue in queues for each in queue[:FIRST]]
    right, length = np.mean(first, axis=0)
    print(
        f"{np.mean([len(queue) for queue in queues]):.0f} suggestions an image. Of the first "
        f"{FIRST}, {right:.1%} are right, and their mean length is {length:.0f} px."
    )
    axes.legend()
    if plot:
        plots.save(figure, plot)


def judged_queue(person: Annotator) -> list[tuple[bool, int]]:
    queue = person.annotation.suggestions()
    return [(person.is_right(each.path, each.adds), len(each.path)) for each in queue]


def followed(person: Annotator, attempts: Iterator[int]) -> dict:
    """The quality after each click. F1 and widths are those after the first few."""

    def state() -> dict:
        confusion = Confusion.of(person.mask, person.truth)
        return {"after": confusion, "widths": [*person.width_errors]}

    quality, run = [person.quality], state() | {"before": state()["after"]}
    for clicks in attempts:
        quality += [quality[-1]] * (clicks - 1) + [person.quality]
        if len(quality) <= FIRST + 1:
            run |= state()
        if len(quality) > CLICKS:
            break
    return run | {"quality": (quality + quality[-1:] * CLICKS)[: CLICKS + 1]}


def report(name: str, runs: list[dict], curve: np.ndarray, sato: np.ndarray) -> None:
    before, after = (
        Confusion(*np.sum([run[when] for run in runs], axis=0)).scores()["f1"]
        for when in ("before", "after")
    )
    widths = np.concatenate([run["widths"] for run in runs])
    matched = np.searchsorted(sato, curve[FIRST], side="right") - 1
    print(
        f"{name:20} quality at 0, 20, 40, 80 clicks: {curve[[0, 20, 40, 80]].round(4)}; {FIRST} "
        f"match {matched} on Sato. F1 {before:.4f} to {after:.4f}; width off by "
        f"{np.abs(widths).mean():.2f} px, bias {widths.mean():+.2f}"
    )


if __name__ == "__main__":
    typer.run(main)
