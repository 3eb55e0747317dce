"""A simulated annotator, who knows the true mask and corrects ours with one tool.

They go for the longest missed stretch of centreline, pay one more click to undo a correction that
lowered the quality, and never try a stretch twice.
"""

from collections.abc import Callable, Iterator

import cv2
import numpy as np
from skimage.filters import sato
from skimage.graph import route_through_array
from skimage.morphology import skeletonize

from napari_curvirl import Annotation
from napari_curvirl.agent.paths import longest_paths
from napari_curvirl.agent.scene import grey
from napari_curvirl.analysis.centrelines import distance_to, grown, widths_of
from napari_curvirl.analysis.metrics import centreline_scores
from napari_curvirl.box import Box
from napari_curvirl.correction.candidates import TOLERANCE, is_right
from napari_curvirl.files.datasets import Example

Tool = Callable[[np.ndarray], int]  # corrects a stretch, far end first, and returns its clicks


class Annotator:
    def __init__(self, annotation: Annotation, example: Example) -> None:
        self.annotation, self._reviewed = annotation, example.reviewed
        self.truth = example.mask & example.reviewed
        self._true_lines = skeletonize(self.truth)
        self._near_truth = grown(self._true_lines, TOLERANCE)
        self.width_errors: list[float] = []  # along what was added and kept
        self._true_widths = widths_of(self.truth, self._true_lines)
        self._look()

    def correct(self, tool: Tool) -> Iterator[int]:
        """Yield the clicks of each attempt, once it has been kept or undone."""
        tried = np.zeros_like(self.truth)
        while (stretch := self._longest_missed(tried)) is not None:
            tried[tuple(stretch.T)] = True
            before = self.annotation.revision
            clicks = tool(stretch)
            if self.annotation.revision is not before and not self._keep():
                clicks += 1
            yield clicks

    def review_suggestions(self) -> Iterator[int]:
        """One key accepts or rejects, after a look at the preview."""
        while queue := self.annotation.suggestions():
            if not (self.annotation.accept(queue[0]) and self._keep()):
                self.annotation.reject(queue[0])
            yield 1

    def is_right(self, path: np.ndarray, adds: bool) -> bool:
        changing = path[self.annotation.mask[tuple(path.T)] != adds]
        return is_right(changing, adds, self._near_truth)

    def _look(self) -> None:
        self.mask = self.annotation.mask & self._reviewed
        self._lines = skeletonize(self.mask)
        self.quality = centreline_scores(self._lines, self._true_lines, TOLERANCE)["quality"]

    def _keep(self) -> bool:
        before = self.mask, self._lines, self.quality
        self._look()
        if self.quality < before[2]:
            self.annotation.undo()
            self.mask, self._lines, self.quality = before
            return False
        added = self._lines & ~grown(before[0], TOLERANCE) & self._near_truth
        self.width_errors += list((widths_of(self.mask, self._lines) - self._true_widths)[added])
        return True

    def _longest_missed(self, tried: np.ndarray) -> np.ndarray | None:
        missed = self._true_lines & ~grown(self._lines, TOLERANCE) & ~self.mask & ~tried
        if not missed.any():
            return None
        stretch = max(longest_paths(missed), key=len)
        first, last = distance_to(self.mask)[tuple(stretch[[0, -1]].T)]
        return stretch if first >= last else stretch[::-1]


def one_click(annotation: Annotation, unsteadiness: float = 0) -> Tool:
    """Trace, at the far end. After a click there has failed, nothing else is tried."""
    rng = np.random.default_rng(0)

    def tool(stretch: np.ndarray) -> int:
        annotation.trace([stretch[0] + rng.normal(0, unsteadiness, 2)])
        return 1

    return tool


def two_points(annotation: Annotation) -> Tool:
    def tool(stretch: np.ndarray) -> int:
        annotation.trace(stretch[[0, -1]])
        return 2

    return tool


def two_click_sato(annotation: Annotation) -> Tool:
    """The usual tracer: the shortest path between both ends, on a ridge filter."""
    ridges = sato(grey(annotation.image) / 255, sigmas=(1, 1.5, 2))
    cost = 1 / (ridges + 0.05 * ridges.mean())

    def tool(stretch: np.ndarray) -> int:
        box = Box.holding(stretch).grown(64).clipped(cost.shape)
        path, _ = route_through_array(cost[box.slices], *(stretch[[0, -1]] - box.corner))
        annotation.paint(_polyline(path + box.corner, cost.shape))
        return 2

    return tool


def brush(annotation: Annotation) -> Tool:
    """3 px wide, in straight drags that stay within 1.5 px of the truth. Each corner is a click."""

    def tool(stretch: np.ndarray) -> int:
        corners = cv2.approxPolyDP(stretch.astype(np.int32), 1.5, closed=False).reshape(-1, 2)
        annotation.paint(grown(_polyline(corners, annotation.shape)))
        return len(corners)

    return tool


def _polyline(points: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    return (
        cv2.polylines(np.zeros(shape, np.uint8), [points[:, ::-1].astype(np.int32)], False, 1) > 0
    )
