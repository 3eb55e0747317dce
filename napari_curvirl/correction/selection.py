"""Finding the branch under a point, in no more of the mask than it needs."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from napari_curvirl.analysis.branches import Branches, branches_of
from napari_curvirl.analysis.centrelines import nearest_on, piece_at, points_of
from napari_curvirl.box import Box
from napari_curvirl.correction.proposal import OUTSIDE, Proposal
from napari_curvirl.correction.workspace import Workspace

# Lengths are in working pixels.
SNAP = 4
FIRST_REACH = 32
WIDEST = 120  # anything wider is no line, and would take long to thin
NO_MASK = Proposal("There is no mask here.")
TOO_WIDE = Proposal("That is too wide to be a line: Clear or the eraser can remove it.")


@dataclass(frozen=True)
class Selection:
    """All pictures cover `box`."""

    pixel: np.ndarray  # of the mask, in the image
    box: Box
    piece: np.ndarray  # the mask that is connected to the point
    branches: Branches
    line: np.ndarray  # the centreline of the chosen branch

    @cached_property
    def needed(self) -> Box:
        """The branch with its junctions, and room: at a box's edge, centrelines go astray."""
        lines, radius, _, junctions = self.branches
        own = self.line[lines] | np.isin(junctions[lines], self.branches.junctions_of(self.line))
        room = 3 * min(radius[lines][own].max(), max(self.box.shape)) + 6
        return Box.holding(points_of(lines)[own] + self.box.corner).grown(int(room))

    def owned_by(self, lines: np.ndarray) -> np.ndarray:
        """The pixels of the piece whose nearest centreline is one of these."""
        every = self.branches.lines
        owned = self.piece.copy()
        owned[self.piece] = lines[every][nearest_on(every)[self.piece]]
        return owned


def snapped(workspace: Workspace, point: np.ndarray) -> np.ndarray | Proposal:
    """The pixel of the mask that a click means, or why there is none."""
    if not workspace.holds(point):
        return OUTSIDE
    near = workspace.mask_pixel_near(point, SNAP)
    return near[0] if len(near) else NO_MASK


def select(workspace: Workspace, point: np.ndarray) -> Selection | Proposal:
    pixel = snapped(workspace, point)
    if isinstance(pixel, Proposal):
        return pixel
    mask, step = workspace.mask, workspace.pixels(1)
    box = Box.holding(pixel).grown(FIRST_REACH * step)
    if step > 1:  # a look at every few pixels tells how much of a large image to take
        rows, cols = offset = pixel % step
        rough = _search(mask[rows::step, cols::step], pixel // step, None, WIDEST)
        if rough is None:
            return TOO_WIDE
        box = rough.needed.times(step).moved(*offset).joined(Box.holding(pixel))
    return _search(mask, pixel, box, WIDEST * step) or TOO_WIDE


def _search(mask: np.ndarray, pixel: np.ndarray, box: Box | None, widest: int) -> Selection | None:
    """Enlarge the box until it holds the branch."""
    box, spare = box or Box.holding(pixel).grown(FIRST_REACH), FIRST_REACH
    while True:
        box = box.clipped(mask.shape)
        local = pixel - box.corner
        piece = piece_at(mask[box.slices], local)
        solid = np.ones((widest, widest), np.uint8)
        if cv2.erode(piece.view(np.uint8), solid, borderValue=0).any():
            return None
        branches = branches_of(piece)
        chosen = Selection(pixel, box, piece, branches, _branch_near(branches, local))
        if box.joined(needed := chosen.needed.clipped(mask.shape)) == box:
            return chosen
        box, spare = box.reaching(needed, spare), 2 * spare


def _branch_near(branches: Branches, pixel: np.ndarray) -> np.ndarray:
    """By the distance to its edge, so a wide branch wins over a thin one that leaves it."""
    on_branch = branches.labels > 0
    distances = np.linalg.norm(points_of(on_branch) - pixel, axis=1) - branches.radius[on_branch]
    return np.asarray(branches.labels == branches.labels[on_branch][distances.argmin()])
