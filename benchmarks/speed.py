"""The API on one thread, in seconds and in calls of the Sato filter on the same image."""

import time
from pathlib import Path

import cv2
import numpy as np
import torch
import typer
from skimage.filters import sato

from napari_curvirl import Annotation
from napari_curvirl.agent.scene import grey
from napari_curvirl.files.images import images_in, read_image


def main(folder: Path, model: str = "retina", device: str = "cpu", repeats: int = 3) -> None:
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    images = [read_image(path) for path in images_in(folder)]
    Annotation(images[0], model, device=device).run()  # loads the model
    times = np.array(
        [np.median([_time(image, model, device) for _ in range(repeats)], 0) for image in images]
    )
    print(f"{len(images)} images; Sato {times[:, 0].mean():.3f} s")
    for name, seconds in zip(("coarse", "finished"), times.T[1:], strict=True):
        units = seconds / times[:, 0]
        print(
            f"{name:9} {seconds.mean():.3f} s  {units.mean():.3f} Sato, at most {units.max():.3f}"
        )


def _time(image: np.ndarray, model: str, device: str) -> tuple[float, float, float]:
    green = grey(image) / 255
    before = time.perf_counter()
    sato(green, sigmas=(1, 2, 3, 4))
    start = time.perf_counter()
    annotation = Annotation(image, model, device=device)
    coarse = time.perf_counter()
    annotation.run()
    return start - before, coarse - start, time.perf_counter() - start


if __name__ == "__main__":
    typer.run(main)
