"""Measurements on centrelines: bool arrays of lines one pixel wide."""

import cv2
import numpy as np

from napari_curvirl.box import Box

_HALF_STEPS = np.hypot(*np.mgrid[-1:2, -1:2]) / 2


def grown(pixels: np.ndarray, radius: float = 1.5) -> np.ndarray:
    """Every pixel within the radius. The default takes in the eight neighbours."""
    offsets = np.arange(-int(radius), int(radius) + 1)
    disc = np.hypot(offsets, offsets[:, None]) <= radius
    return cv2.dilate(pixels.astype(np.uint8), disc.view(np.uint8)).view(bool)


def points_of(pixels: np.ndarray) -> np.ndarray:
    """As `np.argwhere`, and many times as fast where few pixels are true."""
    return np.column_stack(np.divmod(np.flatnonzero(pixels), pixels.shape[1]))


def box_of(pixels: np.ndarray) -> Box:
    return Box.around(pixels) or Box(0, 0, 0, 0)


def pieces_of(pixels: np.ndarray) -> np.ndarray:
    """Labels from 1 for the 8-connected pieces."""
    return cv2.connectedComponents(pixels.astype(np.uint8), connectivity=8)[1]


def piece_at(pixels: np.ndarray, pixel: np.ndarray) -> np.ndarray:
    return cv2.floodFill(pixels.astype(np.uint8), None, pixel[::-1].tolist(), 2, flags=8)[1] == 2


def pieces_touching(pixels: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    """Those pieces of `pixels` that hold a seed."""
    pieces = pieces_of(pixels)
    held = np.zeros(pixels.shape, bool)
    held[pixels] = np.isin(pieces[pixels], pieces[seeds & pixels])
    return held


def neighbour_counts(lines: np.ndarray) -> np.ndarray:
    """1 at an end, 3 or more in a junction, and 0 off the lines."""
    ones = lines.astype(np.uint8)
    sums = cv2.boxFilter(ones, -1, (3, 3), normalize=False, borderType=cv2.BORDER_CONSTANT)
    return (sums - ones) * ones


def distance_to(pixels: np.ndarray) -> np.ndarray:
    """Without any pixel, farther than any image is wide."""
    rough = cv2.distanceTransform((~pixels).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    # OpenCV's last digit varies from call to call, but a squared distance is a whole number.
    return np.asarray(np.sqrt(np.rint(np.minimum(rough, 1e6) ** 2)))


def nearest_on(lines: np.ndarray) -> np.ndarray:
    """For each pixel, the index in `np.nonzero(lines)` of about the nearest line pixel."""
    _, labels = cv2.distanceTransformWithLabels(
        (~lines).view(np.uint8), cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
    )
    return labels - 1


def widths_of(area: np.ndarray, lines: np.ndarray) -> np.ndarray:
    """For each pixel, the width at the nearest line: area over length, so finer than a pixel."""
    if not lines.any():
        return np.zeros(lines.shape, np.float32)
    nearest, owned = nearest_on(lines), np.zeros(lines.shape, np.float32)
    owned[lines] = np.bincount(nearest.ravel(), area.ravel())
    length = cv2.filter2D(lines.astype(np.float32), -1, _HALF_STEPS).clip(1, 2**0.5) * lines
    owned, length = (cv2.GaussianBlur(each, (0, 0), 2)[lines] for each in (owned, length))
    return (owned / length)[nearest]
