"""Clear: an outlined area, all outside it, or the small islands."""

import cv2
import numpy as np

from napari_curvirl.analysis.centrelines import pieces_of
from napari_curvirl.box import Box
from napari_curvirl.correction.cut import removal
from napari_curvirl.correction.proposal import OUTSIDE, Proposal
from napari_curvirl.correction.workspace import Workspace

_FAR = 2**20  # OpenCV draws in whole numbers of limited size


def clear(workspace: Workspace, outline: np.ndarray, outside: bool) -> Proposal:
    """The whole area is pinned, so the agent adds nothing there later."""
    if len(outline) < 3 or not cv2.contourArea(cv2.convexHull(outline.astype(np.float32))):
        return Proposal("That outlines no area: drag a loop around it.")
    outline, shape = outline.clip(-_FAR, _FAR), workspace.mask.shape
    box = Box.whole(shape) if outside else Box.holding(outline).clipped(shape)
    if 0 in box.shape:
        return OUTSIDE
    corners = np.rint(outline - box.corner).astype(np.int32)[:, ::-1]
    inside = cv2.fillPoly(np.zeros(box.shape, np.uint8), [corners], 1).view(bool)
    if not inside.any():
        return OUTSIDE
    area = inside != outside
    if not area.any():
        return Proposal("Nothing is outside that outline.")
    count = np.count_nonzero(workspace.mask[box.slices] & area)
    return Proposal.of(f"Removed {count} px.", box, -area.astype(np.int8))


def clear_islands(workspace: Workspace, size: int) -> Proposal:
    pieces = pieces_of(workspace.mask)
    small = np.bincount(pieces[workspace.mask], minlength=1) < size
    small[0] = False
    if not small.any():
        return Proposal(f"There is no island under {size} px.")
    return removal(workspace, Box.whole(pieces.shape), small[pieces])
