"""A mask's centrelines, split into junctions and the branches between them."""

from typing import NamedTuple

import cv2
import numpy as np
from skimage.morphology import skeletonize

from napari_curvirl.analysis.centrelines import distance_to, grown, pieces_of, points_of

_RING = np.array([[1.0, 2, 4], [128, 0, 8], [64, 32, 16]])  # a bit for each neighbour, in order


class Branches(NamedTuple):
    """Labels count from 1. Each pixel of `lines` is in a branch or in a junction."""

    lines: np.ndarray
    radius: np.ndarray  # the distance to the background
    labels: np.ndarray
    junctions: np.ndarray

    def junctions_of(self, branch: np.ndarray) -> np.ndarray:
        return np.setdiff1d(self.junctions[grown(branch)], 0)


def branches_of(mask: np.ndarray) -> Branches:
    """A junction covers the width of its lines, so a bump or a split crossing makes no branch."""
    lines, radius = skeletonize(mask), distance_to(~mask)
    codes = cv2.filter2D(lines.view(np.uint8), -1, _RING, borderType=cv2.BORDER_CONSTANT)
    discs = np.zeros(mask.shape, np.uint8)
    for row, col in points_of(lines & (cv2.LUT(codes, _FORKS) > 0)).tolist():
        cv2.circle(discs, (col, row), int(min(radius[row, col], max(mask.shape))) + 2, 1, -1)
    knots = pieces_of(lines & (discs > 0))
    exits = lines & (knots == 0) & grown(knots > 0)
    knot_beside = cv2.dilate(knots.astype(np.float32), np.ones((3, 3)))[exits].astype(int)
    _, each_exit = np.unique(pieces_of(exits)[exits], return_index=True)
    arms = np.bincount(knot_beside[each_exit], minlength=knots.max() + 1)
    knots[lines] *= arms[knots[lines]] >= 3
    return Branches(lines, radius, pieces_of(lines & (knots == 0)), knots)


def _forks() -> np.ndarray:
    """For each code of neighbours: whether three lines meet here, or four pixels form a square."""
    ring = np.arange(256)[:, None] >> np.arange(8) & 1
    before, after = np.roll(ring, 1, axis=1), np.roll(ring, -1, axis=1)
    square = (before & ring & after)[:, ::2].any(axis=1)
    return np.asarray(((ring > before).sum(axis=1) >= 3) | square, np.uint8)


_FORKS = _forks()
