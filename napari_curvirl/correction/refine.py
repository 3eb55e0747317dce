"""Redo here: the local U-Net looks at a box from eight sides, and is told what a person knows."""

from dataclasses import replace

import cv2
import numpy as np

from napari_curvirl.agent.cleanup import clean_up
from napari_curvirl.agent.model import KNOWN_IN, KNOWN_OUT
from napari_curvirl.box import Box
from napari_curvirl.correction.proposal import OUTSIDE, Proposal
from napari_curvirl.correction.workspace import COVERED, Workspace

# Lengths are in working pixels.
HALO = 24  # that the networks see around a tile
CONTEXT = 64  # that the clean-up sees around the box, so it takes no line for a speck
TILE = 384


def refine(workspace: Workspace, box: Box) -> Proposal:
    box, settings = box.clipped(workspace.mask.shape), workspace.model.settings
    if 0 in box.shape:
        return OUTSIDE
    working = workspace.working_box(box).grown(1).clipped(workspace.working_shape)
    context = workspace.window(working.grown(CONTEXT))
    painted, erased = _pins(workspace, context.box)
    belief = context.mask.astype(np.float32)
    for tile in working.tiles(TILE):
        window = workspace.window(tile.grown(HALO))
        at = window.box.relative_to(context.box).slices
        guide = np.where(painted[at], KNOWN_IN, np.where(erased[at], KNOWN_OUT, window.coarse))
        looked = replace(window, coarse=guide).opinion()
        belief[tile.relative_to(context.box).slices] = looked[tile.relative_to(window.box).slices]
    belief[painted], belief[erased] = 1, 0
    # The clean-up works at the model's threshold, so the user's is moved there.
    belief **= np.log(max(settings.threshold, 1e-3)) / np.log(workspace.base.threshold)
    pixels, values = clean_up(belief, settings, workspace.scale != 1)
    belief[pixels] = values
    found = _enlarged(workspace, belief, context.box, box) > settings.threshold
    marks = found.astype(np.int8) - workspace.mask[box.slices]
    marks[workspace.corrections.marks[box.slices] != 0] = 0
    if not marks.any():
        return Proposal("The agent sees nothing to change there.")
    message = f"Added {np.count_nonzero(marks > 0)} px and removed {np.count_nonzero(marks < 0)}."
    return Proposal.of(message, box, marks, overrides=False)


def _pins(workspace: Workspace, working: Box) -> tuple[np.ndarray, np.ndarray]:
    shares = workspace.shrunk(workspace.corrections.marks, working)
    return shares > COVERED, shares < -0.9


def _enlarged(workspace: Workspace, values: np.ndarray, working: Box, box: Box) -> np.ndarray:
    origin, next_pixel = workspace.to_working(box.corner + np.array([[0], [1]])) - working.corner
    (top, left), (down, across) = origin, next_pixel - origin
    matrix = np.array([[across, 0, left], [0, down, top]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(values, matrix, box.shape[::-1], None, flags, cv2.BORDER_REPLICATE)
