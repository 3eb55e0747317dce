"""Every tool, with its arguments checked. Nothing here changes the mask."""

import numpy as np
from numpy.typing import ArrayLike

from napari_curvirl.box import Box
from napari_curvirl.correction import clear, cut, refine, trace, width
from napari_curvirl.correction.proposal import SETTLED, Proposal
from napari_curvirl.correction.suggestions import Suggestion
from napari_curvirl.correction.tubes import addition
from napari_curvirl.correction.workspace import Workspace
from napari_curvirl.errors import CurvirlError

MOST_WIDENING = 10  # pixels; a selection has that much room around its branch
POINT, POINTS = "a point (row, column)", "a list of points (row, column)"


class Preview:
    """What the annotation's method of the same name would do."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def trace(self, points: ArrayLike) -> Proposal:
        return trace.trace(self._workspace, _checked(points, (-1, 2), POINTS))

    def cut(self, point: ArrayLike, *, whole: bool = False) -> Proposal:
        return (cut.cut_piece if whole else cut.cut)(self._workspace, _checked(point, (2,), POINT))

    def widen(self, point: ArrayLike, by: float = 1) -> Proposal:
        if not abs(by) <= MOST_WIDENING:
            raise CurvirlError(f"A width can change by at most {MOST_WIDENING} px, not {by}.")
        return width.widen(self._workspace, _checked(point, (2,), POINT), by)

    def clear(self, outline: ArrayLike, *, outside: bool = False) -> Proposal:
        return clear.clear(self._workspace, _checked(outline, (-1, 2), POINTS), outside)

    def clear_islands(self, size: int) -> Proposal:
        return clear.clear_islands(self._workspace, size)

    def refine(self, box: ArrayLike) -> Proposal:
        sides = _checked(box, (4,), "a box (row, column, height, width)")
        return refine.refine(self._workspace, Box(*map(round, sides.tolist())))

    def accept(self, suggestion: Suggestion) -> Proposal:
        if np.mean(self._workspace.mask[tuple(suggestion.path.T)] == suggestion.adds) > 0.9:
            return SETTLED
        if suggestion.adds:
            return addition(self._workspace, [suggestion.tube], overrides=False)
        return cut.cut_along(self._workspace, suggestion.path)


def _checked(numbers: ArrayLike, shape: tuple[int, ...], expected: str) -> np.ndarray:
    try:
        array = np.asarray(numbers, float)
        if array.size and array.shape[-1:] == shape[-1:] and np.isfinite(array).all():
            return array.reshape(shape)
    except (TypeError, ValueError):
        pass
    raise CurvirlError(f"Expected {expected}, not {numbers!r:.60}.")
