"""F1 against refined area for every policy of a model, before the clean-up."""

from pathlib import Path

import numpy as np
import typer

from napari_curvirl import Annotation
from napari_curvirl.agent.checkpoint import load_model
from napari_curvirl.analysis import plots
from napari_curvirl.analysis.metrics import Confusion
from napari_curvirl.files.datasets import Example, open_dataset

AREAS = np.arange(0, 151, 5) / 100  # the sum of the boxes, as a share of the image
QUARTER = 5


def main(dataset: Path, model: str = "retina", plot: Path | None = None) -> None:
    examples = list(open_dataset(dataset, "test"))
    figure, axes = plots.one_plot("Refined area (sum of the boxes), % of the image", "F1")
    for policy in load_model(model).settings.policies:
        runs = np.array([progress(example, model, policy) for example in examples])
        areas = 100 * runs[..., 0].mean(axis=0)
        f1 = Confusion(*runs[..., 1:].sum(axis=0).T).scores()["f1"]
        print(
            f"{policy:12} coarse {f1[0]:.4f}; gain {f1[QUARTER] - f1[0]:.5f} "
            f"at {areas[QUARTER]:.1f} % (at most {100 * runs[:, QUARTER, 0].max():.1f} %); "
            f"{f1[-1]:.4f} at {areas[-1]:.0f} %"
        )
        axes.plot(areas, f1, ".-", label=policy)
    axes.axvline(100 * AREAS[QUARTER], color="grey", linestyle=":")
    axes.legend()
    if plot:
        plots.save(figure, plot)


def progress(example: Example, model: str, policy: str) -> list[tuple[float, ...]]:
    """The area and the confusion counts after the first step that reaches each of `AREAS`."""
    annotation = Annotation(example.image, model, policy=policy)
    mask, area, points = annotation.mask, 0.0, []
    for wanted in AREAS:
        while area < wanted and (step := annotation.step()) and not step.is_cleanup:
            area += step.box.height * step.box.width / mask.size
            mask = annotation.mask
        points.append((area, *Confusion.of(mask[example.reviewed], example.mask[example.reviewed])))
    return points


if __name__ == "__main__":
    typer.run(main)
