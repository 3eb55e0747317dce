"""Finding the field of view: the lit, convex part of a picture with a dark surround."""

from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np

THUMBNAIL_SIDE = 640
RIM = 1  # working pixels left out at the edge, where the light falls off like a dark line
_CLOSING = 5  # thumbnail pixels: dark vessels up to twice as wide do not cut into the field


@dataclass(frozen=True)
class Field:
    outline: np.ndarray  # corners as (x, y), in fractions of the width and height
    precision: float  # of the outline, as a fraction of the height
    diameter: float | None  # in the image's pixels, if the edge is round

    def drawn(self, shape: tuple[int, int]) -> np.ndarray:
        inside = np.zeros(shape, np.uint8)
        sixteenths = np.round((self.outline * shape[::-1] - 0.5) * 16).astype(np.int32)
        cv2.fillPoly(inside, [sixteenths], (1,), shift=4)
        return cv2.erode(inside, _disc(RIM + round(self.precision * shape[0]))).view(bool)


def find_field(image: np.ndarray) -> Field | None:
    """None if the whole image counts."""
    step = -(-max(image.shape[:2]) // THUMBNAIL_SIDE)
    thumbnail = np.atleast_3d(image[::step, ::step])
    if min(thumbnail.shape[:2]) < 32:
        return None
    brightest = np.maximum.reduce([thumbnail[..., c] for c in range(thumbnail.shape[2])])
    light = cv2.blur(np.nan_to_num(brightest.astype(np.float32), posinf=0, neginf=0), (3, 3))
    dark, bright = np.quantile(light[::4, ::4], (0.01, 0.75))
    # A glow around the field, or a dim side within it, each need their own level.
    levels = dark + np.array([0.05, 0.1, 0.17, 0.28, 0.45]) * (bright - dark)
    lit = max(((light > level).view(np.uint8) for level in levels), key=partial(_sharpness, light))
    edge = _outline(cv2.morphologyEx(np.pad(lit, 2 * _CLOSING), cv2.MORPH_CLOSE, _disc(_CLOSING)))
    edge -= 2 * _CLOSING
    if not len(edge) or not _is_aperture(edge, light, bright - dark):
        return None
    # Where the picture's border cuts the field there is no edge, and no rim to leave out.
    first, last = edge == 0, edge == np.array(light.shape[::-1]) - 1
    outline = np.select([first, last], [0, 1], (edge * step + 0.5) / image.shape[1::-1])
    diameter = _diameter(edge[~(first | last).any(axis=1)])
    return Field(outline, step / image.shape[0], diameter and diameter * step)


def _outline(lit: np.ndarray) -> np.ndarray:
    """The (x, y) of every pixel on the edge of the largest lit region."""
    contours, _ = cv2.findContours(lit, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    return max(contours, key=cv2.contourArea, default=np.empty((0, 2), np.int32)).reshape(-1, 2)


def _sharpness(light: np.ndarray, lit: np.ndarray) -> float:
    """The slope of the light along the outline, as a mean in which any soft stretch tells."""
    edge = _outline(lit)
    x, y = edge[((edge > 0) & (edge < np.array(light.shape[::-1]) - 1)).all(axis=1)].T
    slope = np.hypot(light[y + 1, x] - light[y - 1, x], light[y, x + 1] - light[y, x - 1])
    return float(np.exp(np.log(slope + 1e-30).mean())) if len(slope) else 0.0


def _is_aperture(edge: np.ndarray, light: np.ndarray, contrast: float) -> bool:
    """Large and convex, in an even surround, with a step at the edge that dwarfs the texture."""
    inside = cv2.fillPoly(np.zeros(light.shape, np.uint8), [edge], (1,))
    area = cv2.countNonZero(inside)
    if not 0.2 < area / light.size < 0.995 or area < 0.97 * cv2.contourArea(cv2.convexHull(edge)):
        return False
    low, high = np.quantile(light[inside == 0][::7], (0.25, 0.75))
    band = np.ones((9, 9), np.uint8)
    core, halo = cv2.erode(inside, band), cv2.dilate(inside, band)
    step = cv2.mean(light, inside - core)[0] - cv2.mean(light, halo - inside)[0]
    texture = cv2.mean(cv2.absdiff(light, cv2.blur(light, (9, 9))), core)[0]
    return high - low < 0.08 * contrast and step > max(0.2 * contrast, 7 * texture)


def _diameter(points: np.ndarray) -> float | None:
    """Of the circle that half of the points lie on, if any: flat sides and tabs do not count."""
    if len(points) < 64:
        return None
    points = points[:: len(points) // 64].astype(float)
    triples = points[np.random.default_rng(0).integers(len(points), size=(64, 3))]
    terms = np.dstack([2 * triples, np.ones((64, 3))])
    centres = (np.linalg.pinv(terms) @ (triples**2).sum(axis=2, keepdims=True))[:, :2, 0]
    radii = np.linalg.norm(triples[:, 0] - centres, axis=1)
    distances = np.linalg.norm(points - centres[:, None], axis=2)
    support = (abs(distances - radii[:, None]) < 2 + 0.005 * radii[:, None]).mean(axis=1)
    support[radii > 2 * np.ptp(points, axis=0).max()] = 0  # a straight edge fits a huge circle
    return 2 * float(radii[support.argmax()]) if support.max() > 0.5 else None


def _disc(radius: int) -> np.ndarray:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius + 1, 2 * radius + 1))
