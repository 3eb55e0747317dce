"""Synthetic pictures with known answers."""

import csv

import cv2
import numpy as np


def curves(shape=(200, 240), seed=0, count=7):
    """A grey image of dark, wavy lines on a noisy slope, and its true mask."""
    rng = np.random.default_rng(seed)
    mask = np.zeros(shape, np.uint8)
    for _ in range(count):
        turns = rng.uniform(0, 2 * np.pi) + np.cumsum(rng.normal(0, 0.04, max(shape)))
        path = np.cumsum(np.column_stack([np.cos(turns), np.sin(turns)]), axis=0)
        path += rng.uniform(0.2, 0.8, 2) * shape[::-1] - path[len(path) // 2]
        cv2.polylines(mask, [path.astype(np.int32)], False, 1, int(rng.integers(2, 5)))
    light = np.linspace(130, 170, shape[1]) - 35 * cv2.GaussianBlur(mask * 1.0, (0, 0), 1)
    return (light + rng.normal(0, 2.5, shape)).astype(np.uint8), mask > 0


def cells(side=256, count=25):
    """Bright, grainy cells with dark walls, and the walls."""
    rng = np.random.default_rng(0)
    centres = rng.uniform(0, side, (count, 2, 1, 1))
    nearest = np.linalg.norm(np.indices((side, side)) - centres, axis=1).argmin(axis=0)
    walls = cv2.morphologyEx(nearest.astype(np.uint8), cv2.MORPH_GRADIENT, np.ones((5, 5))) > 0
    light = 160 - 100 * cv2.GaussianBlur(walls * 1.0, (0, 0), 1.2)
    grain = cv2.GaussianBlur(rng.normal(0, 40, walls.shape), (0, 0), 0.8)
    return (light + grain).clip(0, 255).astype(np.uint8), walls


def tube(start, end, width, shape=(200, 240)):
    """A straight line with round ends, a little off the pixel grid."""
    pixels, along = (
        np.moveaxis(np.indices(shape), 0, 2) - np.add(start, 0.1),
        np.subtract(end, start),
    )
    share = (pixels @ along / (along @ along)).clip(0, 1)
    return np.linalg.norm(pixels - share[..., None] * along, axis=2) < width / 2


def photographed(mask, contrast=-35):
    noise = np.random.default_rng(0).normal(0, 2.5, mask.shape)
    return (150 + contrast * cv2.GaussianBlur(mask * 1.0, (0, 0), 0.8) + noise).astype(np.uint8)


def pieces(mask):
    return cv2.connectedComponents(mask.astype(np.uint8))[0] - 1


def near(mask, radius):
    return cv2.dilate(mask.astype(np.uint8), np.ones((2 * radius + 1,) * 2, np.uint8)) > 0


def disc(shape, radius):
    rows, cols = np.indices(shape)
    return np.hypot(rows - shape[0] / 2, cols - shape[1] / 2) < radius


def rectangle(shape, row, col, height, width):
    where = np.zeros(shape, bool)
    where[row : row + height, col : col + width] = True
    return where


def f1(found, truth):
    return 2 * (found & truth).sum() / (found.sum() + truth.sum())


def save(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    pixels = pixels.astype(np.uint8) * 255 if pixels.dtype == bool else pixels
    pixels = pixels[..., ::-1] if pixels.shape[2:] == (3,) else pixels
    cv2.imencode(path.suffix.lower(), pixels)[1].tofile(path)
    return path


def read_table(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def load(path):
    pixels = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED)
    return pixels[..., ::-1] if pixels.ndim == 3 else pixels
