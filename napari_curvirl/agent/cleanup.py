"""The agent's last change: follow faint lines to close gaps, then drop specks."""

import cv2
import numpy as np
from skimage.morphology import skeletonize

from napari_curvirl.agent.model import Settings

Pixels = tuple[np.ndarray, ...]


def clean_up(probability: np.ndarray, settings: Settings) -> tuple[Pixels, np.ndarray]:
    """The pixels to change, and their new probabilities."""
    threshold = settings.threshold
    mask = probability > threshold
    candidates = mask | skeletonize(probability > settings.faint_threshold)
    count, pieces = cv2.connectedComponents(candidates.view(np.uint8), connectivity=8)
    pixels = np.nonzero(candidates)
    piece, was_in = pieces[pixels], mask[pixels]
    large = np.bincount(piece, minlength=count) >= settings.smallest_piece
    certain_somewhere = np.bincount(piece[was_in], minlength=count) > 0
    is_in = (large & certain_somewhere)[piece]
    changed = is_in != was_in
    # Far enough from the threshold for a diagonal line to stay whole when it is upsampled.
    values = np.where(is_in[changed], 0.8 + 0.2 * threshold, 0.8 * threshold)
    return tuple(axis[changed] for axis in pixels), values.astype(probability.dtype)
