"""Random, augmented crops of the training images."""

from dataclasses import dataclass

import cv2
import numpy as np

from napari_curvirl.agent.scene import prepare, resized
from napari_curvirl.files.datasets import Example

_CENTRES = 20_000  # crop centres kept per image and kind


@dataclass(frozen=True)
class Source:
    """An example at the working scale."""

    plane: np.ndarray
    labels: np.ndarray  # uint8, 0 to 255; channels: truth, what counts in the loss, the field
    centres: tuple[np.ndarray, ...]  # flat indices: anywhere that counts, and on structures

    @classmethod
    def of(cls, example: Example, field_diameter: float | None) -> "Source":
        scene = prepare(example.image, field_diameter)
        truth = resized(example.mask, scene.plane.shape)
        counts = scene.field & (resized(example.reviewed, scene.plane.shape) > 0.5)
        labels = np.dstack([(each * 255).astype(np.uint8) for each in (truth, counts, scene.field)])
        places = (np.flatnonzero(counts), np.flatnonzero(counts & (truth > 0)))
        centres = tuple(each[:: 1 + each.size // _CENTRES].copy() for each in places if each.size)
        return cls(scene.plane, labels, centres)

    @property
    def has_structures(self) -> bool:
        return len(self.centres) == 2


def crops(sources: list[Source], count: int, side: int, rng: np.random.Generator) -> np.ndarray:
    """Shape (4, count, 1, side, side): the plane, the truth, what counts, and the field."""
    batch = [_crop(sources[rng.integers(len(sources))], side, rng) for _ in range(count)]
    return np.stack(batch, axis=1)[:, :, None]


def _crop(source: Source, side: int, rng: np.random.Generator) -> np.ndarray:
    centres = source.centres[rng.integers(len(source.centres))]
    row, col = divmod(rng.choice(centres), source.plane.shape[1])
    centre = np.array([col, row]) + rng.integers(-16, 17, size=2)
    # Half of the crops keep the pixel grid, because interpolation blurs the thinnest lines.
    if rng.random() < 0.5:
        angle, zoom = int(rng.integers(4)) * np.pi / 2, 1.0
    else:
        angle, zoom = rng.uniform(0, 2 * np.pi), np.exp(rng.uniform(-0.3, 0.25))
    cos, sin = zoom * np.cos(angle), zoom * np.sin(angle)
    turn = np.array([[cos, -sin], [sin, cos]]) * [rng.choice((-1, 1)), 1]
    matrix = np.column_stack([turn, centre - turn @ [side // 2, side // 2]])

    def warp(pixels: np.ndarray, method: int) -> np.ndarray:
        return cv2.warpAffine(pixels, matrix, (side, side), flags=method | cv2.WARP_INVERSE_MAP)

    labels = warp(source.labels, cv2.INTER_LINEAR) / np.float32(255)
    truth, counts, field = labels.transpose(2, 0, 1)
    plane = warp(source.plane, cv2.INTER_CUBIC) * np.float32(np.exp(rng.uniform(-0.35, 0.35)))
    seen = plane != 0
    if rng.random() < 0.3:
        plane += rng.standard_normal(plane.shape, np.float32) * rng.uniform(0, 0.25) * seen
    if rng.random() < 0.15:
        inside = _end_field(plane, seen, rng)
        counts, field = counts * inside, field * inside
    return np.stack([plane, truth, counts, field])


def _end_field(plane: np.ndarray, seen: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Draw an edge of the field with a shaded rim, which is no structure. Return the inside."""
    rows, cols = np.indices(plane.shape) - len(plane) / 2
    angle = rng.uniform(0, 2 * np.pi)
    depth = rows * np.cos(angle) + cols * np.sin(angle) + rng.uniform(0.05, 0.3) * len(plane)
    shade = rng.uniform(-4, 1.5) * np.exp(-np.abs(depth) / rng.uniform(0.7, 5))
    plane[:] = (plane + shade) * (seen & (depth > 0))
    return depth > -rng.uniform(1, 4)
