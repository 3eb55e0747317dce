"""An image as the networks see it: one flattened plane at the working scale."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from napari_curvirl.agent.field import Field, find_field
from napari_curvirl.agent.settings import Settings
from napari_curvirl.errors import CurvirlError, size_text

MAX_PIXELS = 16_384**2
BACKGROUND_SIGMA = 12  # working pixels
CONTRAST_SIGMA = 48
SHRINKING = 0.65  # a larger field shrinks only part of the way, because it shows finer lines
_SHRINK = 4  # the wide blurs run on an image this many times smaller


@dataclass(frozen=True)
class Scene:
    plane: np.ndarray  # float32: 0 for the local background and outside the field, about 1 spread
    field: np.ndarray  # bool: where there can be structures
    scale: float  # working pixels per image pixel


def checked_image(image: np.ndarray) -> np.ndarray:
    """The image as grey (height, width) or RGB (height, width, 3)."""
    shape = np.shape(image)
    if len(shape) < 2 or shape[2:] not in ((), (1,), (3,), (4,)) or 0 in shape:
        raise CurvirlError(f"An image must be grey or RGB, but this one has the shape {shape}.")
    _check_size(shape, "The image is")
    image = np.asarray(image)
    if image.dtype.kind not in "buif":
        raise CurvirlError(f"An image must hold real numbers, not {image.dtype}.")
    if image.dtype == bool:
        return checked_image(image.astype(np.uint8) * 255)
    if image.ndim == 2:
        return image
    return image[..., 0] if shape[2] == 1 else image[..., :3]


def grey(image: np.ndarray) -> np.ndarray:
    """Of a colour image the green channel, where vessels have most contrast."""
    return image if image.ndim == 2 else image[..., 1]


def enhanced(image: np.ndarray) -> np.ndarray:
    """Grey with even contrast, on which red and blue stand out."""
    plane = grey(image).astype(np.float32)
    stretch(plane, np.isfinite(plane))
    return cv2.createCLAHE(3.0, (8, 8)).apply(cv2.convertScaleAbs(plane, alpha=255))


def prepare(
    image: np.ndarray,
    settings: Settings,
    scale: float | None = None,
    probe: Callable[[np.ndarray], float] | None = None,
) -> Scene:
    """Without a `scale`, a round field of view decides it, or else the `probe`."""
    if scale is not None and not 0 < scale <= 8:
        raise CurvirlError(f"The scale must be above 0 and at most 8, not {scale}.")
    found = find_field(image)
    if scale is None and not settings.input_side:
        if found and found.diameter and settings.field_diameter:
            scale = _scale_for(settings.field_diameter / found.diameter)
        else:
            scale = probe(image) if probe else 1.0
    return scene_at(image, settings, scale, found)


def scene_at(
    image: np.ndarray, settings: Settings, scale: float | None, found: Field | None = None
) -> Scene:
    """Without a `scale`, at the model's fixed input size."""
    height, width = image.shape[:2]
    if scale is None:
        assert settings.input_side
        shape = (settings.input_side, settings.input_side)
        scale = settings.input_side / (height * width) ** 0.5
    else:
        shape = (max(round(height * scale), 1), max(round(width * scale), 1))
    _check_size(shape, f"At scale {scale:g} the image is")
    plane = resized(grey(image), shape)
    field = seen = np.isfinite(plane)
    if found:
        # The networks do not see the rim, and learn to carry lines on across it.
        inside = found.drawn(shape)
        field, seen = field & inside, seen & found.without_rim(inside)
    if not (_flatten(plane, seen) if settings.flatten else _standardise(plane)):
        field[:] = False
    return Scene(plane, field, scale)


def resized(plane: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """A float32 copy of the given shape."""
    plane = plane.astype(np.float32, order="C")
    if plane.shape == shape:
        return plane
    shrinking = shape[0] * shape[1] < plane.size
    method = cv2.INTER_AREA if shrinking else cv2.INTER_LINEAR
    return cv2.resize(plane, shape[::-1], interpolation=method)


def stretch(plane: np.ndarray, valid: np.ndarray) -> bool:
    """Spread the valid pixels over 0 to 1 and zero the rest, in place. False if all are equal."""
    low, high, _, _ = cv2.minMaxLoc(plane, valid.view(np.uint8))
    plane[~valid] = low
    plane -= low
    if high <= low:
        return False
    plane /= high - low
    return True


def _scale_for(ratio: float) -> float:
    scale = min(ratio, 2.0) if ratio > 1 else ratio**SHRINKING
    # Training covers small differences in size, and resampling would only blur.
    return 1.0 if 0.9 < scale < 1.1 else scale


def _check_size(shape: tuple[int, ...], subject: str) -> None:
    if shape[0] * shape[1] > MAX_PIXELS:
        limit = MAX_PIXELS // 10**6
        raise CurvirlError(f"{subject} {size_text(shape)}, over the limit of {limit} megapixels.")


def _standardise(plane: np.ndarray) -> bool:
    """To a mean of 0 and a standard deviation of 1, in place. False if the image is blank."""
    if not stretch(plane, np.isfinite(plane)):
        return False
    plane -= plane.mean()
    plane /= plane.std()
    return True


def _flatten(plane: np.ndarray, field: np.ndarray) -> bool:
    """Remove the background and even out the contrast, in place. False if the image is blank.

    Averages cover the field alone, so its edge leaves no step for the networks to mistake.
    """
    if not stretch(plane, field):
        return False
    small = (-(-plane.shape[0] // _SHRINK), -(-plane.shape[1] // _SHRINK))
    weight = resized(field, small)

    def local_mean(values: np.ndarray, sigma: float) -> np.ndarray:
        total, share = (
            cv2.GaussianBlur(each, (0, 0), sigma / _SHRINK)
            for each in (resized(values, small), weight)
        )
        return total / np.maximum(share, 1e-6)

    plane -= resized(local_mean(plane, BACKGROUND_SIGMA), plane.shape)
    plane[~field] = 0
    deviation = np.abs(plane)
    overall = float(deviation.sum()) / np.count_nonzero(field)
    # The floor keeps rounding noise in flat areas from being blown up into structure.
    spread = np.maximum(local_mean(deviation, CONTRAST_SIGMA) + overall, 1e-3)
    del deviation
    plane /= resized(spread, plane.shape)
    np.clip(plane, -6, 6, out=plane)
    return True
