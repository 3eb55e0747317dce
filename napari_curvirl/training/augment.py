"""Random, augmented crops of the training images."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor

from napari_curvirl.agent.scene import prepare, resized
from napari_curvirl.agent.settings import Settings
from napari_curvirl.agent.unet import STYLE_SCALES, styles
from napari_curvirl.files.datasets import Example

_CENTRES = 20_000  # crop centres kept per image and kind
_KNOTS = 48  # pixels between the random shifts of an elastic deformation


@dataclass(frozen=True)
class Source:
    """An example at the working scale."""

    plane: np.ndarray
    labels: np.ndarray  # uint8, 0 to 255; channels: truth, what counts in the loss, the field
    centres: tuple[np.ndarray, ...]  # flat indices: anywhere that counts, and on structures
    scale: float

    @classmethod
    def of(cls, example: Example, settings: Settings) -> "Source":
        scene = prepare(example.image, settings)
        truth = resized(example.mask, scene.plane.shape)
        counts = scene.field & (resized(example.reviewed, scene.plane.shape) > 0.5)
        labels = np.dstack([(each * 255).astype(np.uint8) for each in (truth, counts, scene.field)])
        places = (np.flatnonzero(counts), np.flatnonzero(counts & (truth > 0)))
        centres = tuple(each[:: 1 + each.size // _CENTRES].copy() for each in places if each.size)
        return cls(scene.plane, labels, centres, scene.scale)

    @property
    def has_structures(self) -> bool:
        return len(self.centres) == 2


Sources = list[list[Source]]  # by dataset; each dataset is drawn from equally often


class Batch(NamedTuple):
    """Planes are (n, 1, height, width)."""

    plane: Tensor
    truth: Tensor
    counts: Tensor  # the pixels that count in losses and rewards
    field: Tensor
    style: Tensor

    @classmethod
    def of(cls, crops: list[np.ndarray], scales: np.ndarray, device: torch.device) -> "Batch":
        plane, truth, counts, field = torch.from_numpy(np.stack(crops, 1)[:, :, None]).to(device)
        return cls(plane, truth, counts, field, styles(scales).to(device))


@dataclass(frozen=True)
class Augmentation:
    """Crops are always mirrored and turned."""

    varied: bool = True  # also zoomed, shaded and noisy, and free to cross the image's edge
    elastic: float = 0  # the spread of the shifts, in pixels

    def batch(
        self, sources: Sources, count: int, side: int, rng: np.random.Generator, on: torch.device
    ) -> Batch:
        datasets = [sources[index] for index in rng.integers(len(sources), size=count)]
        chosen = [dataset[rng.integers(len(dataset))] for dataset in datasets]
        scales = np.exp(rng.normal(0, 0.04, count)) * [source.scale for source in chosen]
        # Any style has to work on any picture, because users set the scale too.
        foreign = np.exp(rng.uniform(np.log(STYLE_SCALES[0]), 0, count))
        scales = np.where(rng.random(count) < 0.08, foreign, scales)
        return Batch.of([self._crop(source, side, rng) for source in chosen], scales, on)

    def _crop(self, source: Source, side: int, rng: np.random.Generator) -> np.ndarray:
        places = self._places(source, side, rng)
        labels = cv2.remap(source.labels, *places, cv2.INTER_LINEAR) / np.float32(255)
        truth, counts, field = labels.transpose(2, 0, 1)
        plane = cv2.remap(source.plane, *places, cv2.INTER_CUBIC)
        if self.varied:
            plane *= np.exp(rng.uniform(-0.35, 0.35))
            seen = plane != 0
            if rng.random() < 0.08:  # out of focus
                plane = cv2.GaussianBlur(plane, (0, 0), rng.uniform(0.5, 1.2)) * seen
            if rng.random() < 0.08:  # a glint along the middle of wide lines
                plane += rng.uniform(1, 4) * cv2.GaussianBlur(truth * counts, (0, 0), 2) ** 8 * seen
            if rng.random() < 0.3:
                plane += rng.standard_normal(plane.shape, np.float32) * rng.uniform(0, 0.25) * seen
            if rng.random() < 0.1:
                inside = _end_field(plane, seen, rng)
                counts, field = counts * inside, field * inside
        return np.stack([plane, truth, counts, field])

    def _places(
        self, source: Source, side: int, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """The x and y in the source of each pixel of a crop."""
        centres = source.centres[rng.integers(len(source.centres))]
        row, col = divmod(rng.choice(centres), source.plane.shape[1])
        centre = np.array([col, row]) + rng.integers(-16, 17, size=2)
        if not self.varied:
            centre = centre.clip(side // 2, np.array(source.plane.shape[::-1]) - side // 2)
        # Half of the crops keep the pixel grid, because interpolation blurs the thinnest lines.
        on_grid = rng.random() < 0.5
        angle = int(rng.integers(4)) * np.pi / 2 if on_grid else rng.uniform(0, 2 * np.pi)
        zoom = np.exp(rng.uniform(-0.3, 0.25)) if self.varied and not on_grid else 1.0
        cos, sin = zoom * np.cos(angle), zoom * np.sin(angle)
        down = np.arange(side)[:, None] - side // 2
        across = down.T * rng.choice((-1, 1))
        x, y = centre[0] + cos * across - sin * down, centre[1] + sin * across + cos * down
        if self.elastic and not on_grid:
            knots = rng.normal(0, self.elastic, (side // _KNOTS + 1, side // _KNOTS + 1, 2))
            shifts = cv2.resize(knots, (side, side), interpolation=cv2.INTER_CUBIC)
            x, y = x + shifts[..., 0], y + shifts[..., 1]
        return x.astype(np.float32), y.astype(np.float32)


def _end_field(plane: np.ndarray, seen: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Draw an edge of the field with a shaded rim, which is no structure. Return the inside."""
    rows, cols = np.indices(plane.shape) - len(plane) / 2
    angle = rng.uniform(0, 2 * np.pi)
    depth = rows * np.cos(angle) + cols * np.sin(angle) + rng.uniform(0.05, 0.3) * len(plane)
    shade = rng.uniform(-4, 1.5) * np.exp(-np.abs(depth) / rng.uniform(0.7, 5))
    plane[:] = (plane + shade) * (seen & (depth > 0))
    return depth > -rng.uniform(1, 4)
