"""Time and peak memory of `segment` at scale 1, on a mosaic of the sample. Linux only."""

import resource
import time

import numpy as np
import typer
from skimage import data

from napari_curvirl import segment


def main(megapixels: float) -> None:
    tile = data.retina()[250:1150:2, 250:1150:2, 1]
    segment(tile)  # loads the model
    image = np.pad(tile, (0, round(megapixels**0.5 * 1000) - len(tile)), mode="symmetric")
    start = time.perf_counter()
    segment(image, scale=1)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(f"{image.size / 1e6:.0f} megapixels: {time.perf_counter() - start:.1f} s, {peak:.2f} GiB")


if __name__ == "__main__":
    typer.run(main)
