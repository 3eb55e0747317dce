"""From the working scale back to the image's own pixels."""

import numpy as np

from napari_curvirl.box import Box

_TILE = 512  # keeps the temporary arrays in the processor's cache


class _Axis:
    def __init__(self, working: int, image: int) -> None:
        position = np.clip((np.arange(image) + 0.5) * (working / image) - 0.5, 0, working - 1)
        self.low, self.high = np.floor(position).astype(int), np.ceil(position).astype(int)
        self.nearest = np.round(position).astype(int)
        self.weight = (position - self.low).astype(np.float32)

    def reach(self, span: slice) -> tuple[int, int]:
        return int(self.high.searchsorted(span.start)), int(self.low.searchsorted(span.stop))


class Upsampler:
    """Bilinear. A pixel's value does not depend on the box that it is asked for in."""

    def __init__(self, working_shape: tuple[int, ...], image_shape: tuple[int, ...]) -> None:
        self.whole = Box.whole(image_shape)
        self._same_size = working_shape == image_shape[:2]
        self._rows = _Axis(working_shape[0], image_shape[0])
        self._cols = _Axis(working_shape[1], image_shape[1])

    def reach(self, working: Box) -> Box:
        """Every pixel of the image that depends on a box of working pixels."""
        rows, cols = working.slices
        (top, bottom), (left, right) = self._rows.reach(rows), self._cols.reach(cols)
        return Box.between(top, left, bottom, right)

    def values(self, working: np.ndarray, box: Box) -> np.ndarray:
        result = np.empty((box.height, box.width), np.float32)
        for tile in box.tiles(_TILE):
            result[tile.relative_to(box).slices] = self._interpolate(working, tile)
        return result

    def above(self, working: np.ndarray, threshold: float, box: Box) -> np.ndarray:
        result = np.empty((box.height, box.width), bool)
        for tile in box.tiles(_TILE):
            result[tile.relative_to(box).slices] = self._interpolate(working, tile) > threshold
        return result

    def nearest(self, working: np.ndarray, box: Box) -> np.ndarray:
        rows, cols = box.slices
        return working[np.ix_(self._rows.nearest[rows], self._cols.nearest[cols])]

    def _interpolate(self, working: np.ndarray, box: Box) -> np.ndarray:
        rows, cols = box.slices
        if self._same_size:
            return working[rows, cols].astype(np.float32)
        y, x = self._rows, self._cols
        top, left = y.low[box.row], x.low[box.col]
        bottom, right = y.high[box.bottom - 1] + 1, x.high[box.right - 1] + 1
        source = working[top:bottom, left:right].astype(np.float32)
        wide = source.take(x.low[cols] - left, axis=1)
        wide += (source.take(x.high[cols] - left, axis=1) - wide) * x.weight[cols]
        result = wide[y.low[rows] - top]
        result += (wide[y.high[rows] - top] - result) * y.weight[rows, None]
        return result
