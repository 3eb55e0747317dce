"""F1 of the coarse and the finished mask, pooled over a dataset's reviewed pixels."""

from pathlib import Path

import numpy as np
import typer

from napari_curvirl import Annotation
from napari_curvirl.files.datasets import read_dataset


def main(dataset: Path, model: str = "retina") -> None:
    counts, steps, areas = [], [], []
    for example in read_dataset(dataset):
        annotation = Annotation(example.image, model)
        masks = [annotation.mask]
        annotation.run()
        finished = annotation.mask
        steps.append(len(annotation.patches))
        areas.append(sum(box.height * box.width for box in annotation.patches) / finished.size)
        annotation.seek(steps[-1])
        masks += [annotation.mask, finished]
        found, truth = np.array(masks)[:, example.reviewed], example.mask[example.reviewed]
        counts.append([(found & truth).sum(axis=1), found.sum(axis=1), np.full(3, truth.sum())])
    stages = ("coarse", "at the stop", "cleaned up")
    for stage, right, found, true in zip(stages, *np.sum(counts, axis=0), strict=True):
        f1 = 2 * right / (found + true)
        print(f"{stage:12} F1 {f1:.4f}  precision {right / found:.4f}  recall {right / true:.4f}")
    print(f"{len(steps)} images; {np.mean(steps):.1f} patches, {np.mean(areas):.0%} of the area")


if __name__ == "__main__":
    typer.run(main)
