"""Drawing a line whose width varies along it."""

from functools import reduce
from typing import NamedTuple

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.spatial import KDTree

from napari_curvirl.analysis.centrelines import grown, points_of
from napari_curvirl.box import Box
from napari_curvirl.correction.proposal import Proposal
from napari_curvirl.correction.workspace import Workspace

_SPACING = 0.25  # pixels between the discs that make up a tube


class Tube(NamedTuple):
    points: np.ndarray  # (n, 2), finer than a pixel
    widths: np.ndarray

    @property
    def box(self) -> Box:
        return Box.holding(self.points).grown(int(self.widths.max() / 2) + 1)

    @property
    def distances(self) -> np.ndarray:
        """From the start to each point."""
        return np.append(0, np.linalg.norm(np.diff(self.points, axis=0), axis=1).cumsum())

    def smoothed(self, sigma: float) -> "Tube":
        """Without the pixel grid's steps. The ends stay where they are."""
        reach = int(4 * sigma) + 1
        beyond = np.pad(self.points, ((reach, reach), (0, 0)), "reflect", reflect_type="odd")
        points = gaussian_filter1d(beyond.astype(float), sigma, axis=0)[reach:-reach]
        return Tube(points, gaussian_filter1d(self.widths, 2 * sigma))

    def centreline(self, box: Box, thickness: int = 1) -> np.ndarray:
        drawn = np.zeros(box.shape, np.uint8)
        corners = np.rint(self.points - box.corner).astype(np.int32)[:, ::-1]
        cv2.polylines(drawn, [np.vstack([corners, corners[-1]])], False, 1, thickness)
        return drawn.view(bool)

    def drawn(self, box: Box) -> np.ndarray:
        """Connected, however thin it is."""
        distances = self.distances
        places = np.arange(0, distances[-1] + _SPACING, _SPACING)
        *centres, widths = (
            np.interp(places, distances, each) for each in (*self.points.T, self.widths)
        )
        near = self.centreline(box, int(widths.max()) + 3)
        away, nearest = KDTree(np.column_stack(centres)).query(points_of(near) + box.corner)
        near[near.copy()] = away < widths[nearest] / 2
        return near | self.centreline(box)


def addition(workspace: Workspace, tubes: list[Tube], overrides: bool = True) -> Proposal:
    """From working pixels into the image's. An end that is next to the mask is joined to it."""
    tubes = [_enlarged(workspace, tube.smoothed(1.5)) for tube in tubes]
    box = reduce(Box.joined, (tube.box for tube in tubes)).clipped(workspace.mask.shape)
    drawn = np.zeros(box.shape, bool)
    for tube in tubes:
        part = tube.box.clipped(workspace.mask.shape)
        drawn[part.relative_to(box).slices] |= tube.drawn(part)
    joined = (grown(drawn) & workspace.mask[box.slices]).any()
    length = sum(tube.distances[-1] for tube in tubes)
    message = f"Drew {length:.0f} px of line, {'joined to' if joined else 'apart from'} the mask."
    return Proposal.of(message, box, drawn, overrides)


def _enlarged(workspace: Workspace, tube: Tube) -> Tube:
    points = workspace.to_image(tube.points)
    before, after = (workspace.mask_pixel_near(end, 2) for end in points[[0, -1]])
    widths = np.pad(tube.widths / workspace.scale, (len(before), len(after)), "edge")
    return Tube(np.vstack([before, points, after]), widths)
