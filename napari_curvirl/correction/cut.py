"""Cut: remove a branch or an island, and leave the lines that it met as they were."""

from dataclasses import replace

import cv2
import numpy as np
from scipy.spatial.distance import cdist

from napari_curvirl.agent.paths import PixelGraph
from napari_curvirl.analysis.centrelines import (
    box_of,
    distance_to,
    grown,
    piece_at,
    pieces_touching,
    points_of,
)
from napari_curvirl.box import Box
from napari_curvirl.correction.proposal import Proposal
from napari_curvirl.correction.selection import Selection, select, snapped
from napari_curvirl.correction.workspace import Workspace

# Lengths are in working pixels.
MARGIN = 2  # of background that is pinned too, so that a later step leaves no outline
STUB = 8  # a rest of a branch that is no longer goes with it
SMALL_ISLAND = 24  # across; it goes as a whole, even if it forks


def cut(workspace: Workspace, point: np.ndarray) -> Proposal:
    chosen = select(workspace, point)
    if isinstance(chosen, Proposal):
        return chosen
    around = Box.holding(chosen.pixel).grown(workspace.pixels(SMALL_ISLAND + MARGIN))
    around = around.clipped(workspace.mask.shape)
    piece = piece_at(workspace.mask[around.slices], chosen.pixel - around.corner)
    if max(box_of(piece).shape) <= workspace.pixels(SMALL_ISLAND):
        return removal(workspace, around, piece)
    return removal(workspace, chosen.box, _area_of(chosen))


def cut_piece(workspace: Workspace, point: np.ndarray) -> Proposal:
    """Everything that is connected to the point."""
    pixel = snapped(workspace, point)
    if isinstance(pixel, Proposal):
        return pixel
    piece = piece_at(workspace.mask, pixel)
    box = box_of(piece).grown(workspace.pixels(MARGIN)).clipped(piece.shape)
    return removal(workspace, box, piece[box.slices])


def cut_along(workspace: Workspace, path: np.ndarray) -> Proposal:
    """No more of the branch than lies along the path, and nothing that a person has corrected."""
    chosen = select(workspace, path[len(path) // 2])
    if isinstance(chosen, Proposal):
        return chosen
    away, line = (
        cdist(points_of(chosen.line) + chosen.box.corner, path).min(axis=1),
        chosen.line.copy(),
    )
    if away.max() > workspace.pixels(STUB):
        line[chosen.line] = away <= workspace.pixels(MARGIN)
    area = _area_of(replace(chosen, line=line)) if line.any() else line
    return replace(removal(workspace, chosen.box, area), overrides=False)


def removal(workspace: Workspace, box: Box, area: np.ndarray) -> Proposal:
    margin = np.ones((2 * workspace.pixels(MARGIN) + 1,) * 2)  # a square is quick at any size
    near = cv2.dilate(area.view(np.uint8), margin).view(bool)
    pinned = area | near & ~workspace.mask[box.slices]
    return Proposal.of(f"Removed {np.count_nonzero(area)} px.", box, -pinned.view(np.int8))


def _area_of(chosen: Selection) -> np.ndarray:
    """The branch's own pixels, and the bulge that it makes in each junction."""
    lines, radius, _, junctions = chosen.branches
    spine, area = lines & ~chosen.line, chosen.owned_by(chosen.line)
    for label in chosen.branches.junctions_of(chosen.line):
        knot = junctions == label
        reach = radius[knot].max() + 1
        at = box_of(knot).grown(int(2 * reach) + 3).clipped(knot.shape).slices
        knot, piece, others = knot[at], chosen.piece[at], spine[at] & ~knot[at]
        spine[at], beyond = others | _passages(knot, others), distance_to(knot) - reach
        kept = _through_lines(piece & (beyond < 3), spine[at], radius[at], beyond)
        area[at] = (area[at] | piece & (beyond <= 0)) & ~kept
    area = pieces_touching(area, chosen.line)
    return np.asarray(chosen.piece & ~pieces_touching(chosen.piece & ~area, spine))


def _passages(knot: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The shortest centrelines through a junction between the branches that stay."""
    exits = others & grown(knot)
    graph, passages = PixelGraph(knot | exits), np.zeros_like(knot)
    if ends := np.flatnonzero(exits[graph.at]).tolist():
        paths = graph.paths_from(ends[:1])
        passages[tuple(graph.points[np.concatenate([paths.to(end) for end in ends])].T)] = True
    return passages


def _through_lines(
    piece: np.ndarray, spine: np.ndarray, radius: np.ndarray, beyond: np.ndarray
) -> np.ndarray:
    """The lines that stay, as wide within a junction as just `beyond` it, where that is positive.

    In a junction the centreline swerves towards the branch by as much as its radius grows, so the
    line's own edge is that much nearer.
    """
    spine = pieces_touching(spine, beyond < 0) & (beyond < 5)
    centres, radii, outer = points_of(spine), radius[spine], beyond[spine] > 0
    if not centres.size:
        return spine
    if outer.any():
        usual = radii[outer][cdist(centres, centres[outer]).argmin(axis=1)]
        radii = np.minimum(radii, 2 * usual - radii).clip(1)
    depth = np.full(piece.shape, np.inf)
    depth[piece] = (cdist(points_of(piece), centres) - radii).min(axis=1)
    # Discs leave nicks of a pixel in an edge. The hull of the lines' cross-sections closes them.
    hull, sections = np.zeros(piece.shape, np.uint8), (depth < 0.5) & (np.abs(beyond - 1) < 1)
    if sections.any():
        cv2.fillConvexPoly(hull, cv2.convexHull(cv2.findNonZero(sections.view(np.uint8))), 1)
    return np.asarray(
        spine | (depth < -0.5) | (hull > 0) & (depth < 1.5) | (depth < 0) & (beyond > 0)
    )
