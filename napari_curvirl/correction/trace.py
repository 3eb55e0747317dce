"""Trace: from clicks to a line at its true width.

The tracer says how likely each pixel is to lie on the clicked stretch. Cheapest paths on that map
keep the line connected, and it goes as far as the likelihood pays for.
"""

from collections import deque
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from napari_curvirl.agent.paths import PixelGraph
from napari_curvirl.agent.tracer import Maps
from napari_curvirl.analysis.centrelines import grown, pieces_of
from napari_curvirl.box import Box
from napari_curvirl.correction.proposal import OUTSIDE, Proposal
from napari_curvirl.correction.tubes import Tube, addition
from napari_curvirl.correction.window import PLAIN, Window
from napari_curvirl.correction.workspace import Workspace

# Lengths are in working pixels.
WINDOW = 128
FAR = 52  # from a click; the likelihood fades there, so the next window takes over
HANDOVER = 8
WINDOWS = 16  # that one click may follow a line through
FARTHEST = 600  # between two points
GAP = 8  # from a click, within which a second part of the mask is joined too
SNAP = 2.5  # how far off a click may be
# Likelihoods.
SOMETHING = 0.2  # under a click; below it there is nothing
FLOOR = 0.02  # no path crosses a less likely pixel
BREAK_EVEN = 0.17  # from which a pixel is worth drawing on the way to the tree
SURE = 0.6  # and from which it is on any other way
ONWARD = 0.35  # in its place if the click is on a plain line, and so hardly at its tip
CREDIBLE = 0.3  # on average along a line that is not plainly visible
# Contrasts, as multiples of the noise.
VISIBLE = 2.5
CLEAR = 10  # such a line ends where it drops to a share of that, whatever lies ahead
ENDED = 0.15
# Gains, in pixels of a certain line.
JOIN_BONUS = 5.0
LEAST_GAIN = 2.0  # of a further arm
CONVINCING = 18  # of a line that is neither visible nor joined
ARMS = 3  # from a click


class Arm(NamedTuple):
    tube: Tube  # in working pixels
    joins: bool


def trace(workspace: Workspace, points: np.ndarray) -> Proposal:
    if not workspace.holds(points):
        return OUTSIDE
    working = workspace.to_working(points)
    if len(points) > 1:
        if np.abs(np.diff(working, axis=0)).max() > FARTHEST:
            return Proposal("Those points are too far apart: add one between them.")
        arms = _through(workspace, working)
    elif workspace.mask[Box.holding(points).slices].any():
        return Proposal("That is in the mask already.")
    elif not (arms := _from(workspace, working[0], [])):
        return Proposal("There seems to be no line here. Further points can force one.")
    return addition(workspace, [arm.tube for arm in arms])


def _through(workspace: Workspace, points: np.ndarray) -> list[Arm]:
    """From each point to the next, whatever the tracer thinks; then on to the mask, if it can."""
    arms = [_between(workspace, np.array(pair)) for pair in pairwise(points)]
    around = workspace.image_box(Box.holding(points[-1]).grown(WINDOW))
    if any(arm.joins for arm in arms) or not workspace.mask[around.slices].any():
        return arms
    onward = _from(workspace, arms[-1].tube.points[-1], arms)
    return onward if onward[-1].joins else arms


def _between(workspace: Workspace, points: np.ndarray) -> Arm:
    window = workspace.window(Box.holding(points).grown(WINDOW // 4))
    ends = points - window.box.corner
    maps = window.traced(ends)
    likelihood = maps.clicked + 0.3 * maps.lines + _likeness(window, ends) + FLOOR
    graph = PixelGraph(np.ones_like(window.mask), 1 / likelihood.ravel())
    first, last = (graph.node_near(end) for end in ends)
    return _arm(window, maps, graph.points[graph.paths_from([first]).to(last)])


def _likeness(window: Window, points: np.ndarray) -> np.ndarray:
    """Of each pixel's contrast to a strong one at the points: for lines that no model knows."""
    wanted = window.at(window.contrast, points).mean()
    return np.clip(window.contrast * wanted / (wanted**2 + CLEAR**2 / 2), 0, 1) ** 2


def _from(workspace: Workspace, click: np.ndarray, earlier: list[Arm]) -> list[Arm]:
    """The earlier arms, and those that grow from the click. A long one goes on in a new window."""
    arms, ends = [*earlier], deque([(click, _heading(earlier[-1]) if earlier else 0)])
    for _ in range(WINDOWS):
        if not ends:
            break
        point, heading = ends.popleft()
        corner = np.rint(point + heading * WINDOW / 4).astype(int) - WINDOW // 2
        window = workspace.window(Box(0, 0, WINDOW, WINDOW).moved(*corner))
        found = _follow(window, point - window.box.corner, arms)
        for arm in found:
            if not arm.joins and _span(arm) > FAR:
                # At a window's edge a path goes astray, so the next one starts before it.
                arm = Arm(Tube(*(each[:-HANDOVER] for each in arm.tube)), False)
                ends.append((arm.tube.points[-1], _heading(arm)))
            arms.append(arm)
    return arms


def _span(arm: Arm) -> float:
    return float(np.linalg.norm(arm.tube.points[-1] - arm.tube.points[0]))


def _heading(arm: Arm) -> np.ndarray:
    way = arm.tube.points[-1] - arm.tube.points[-8:][0]
    return np.asarray(way / max(np.abs(way).max(), 1))


def _follow(window: Window, click: np.ndarray, earlier: list[Arm]) -> list[Arm]:
    distance = np.linalg.norm(np.moveaxis(np.indices(window.mask.shape), 0, 2) - click, axis=2)
    behind, start = np.zeros_like(window.mask), np.zeros_like(window.mask)
    for arm in earlier:
        behind |= arm.tube.drawn(window.box)
    behind &= distance > 6
    maps = replace(window, mask=window.mask | behind).traced(click[None])
    pull = maps.clicked * np.exp(-0.5 * (distance / SNAP) ** 2) * ~window.mask
    if pull.max() < SOMETHING:
        return []
    start.flat[distance.argmin() if earlier else pull.argmax()] = True
    contrast = window.contrast[start].item()
    if abs(contrast) > CLEAR:
        maps = maps._replace(clicked=maps.clicked * (window.contrast / contrast > ENDED))
    arms = _grow(window, maps, start, behind, any(arm.joins for arm in earlier))
    return arms if earlier or (arms and _credible(window, maps, arms)) else []


def _credible(window: Window, maps: Maps, arms: list[Arm]) -> bool:
    """The tracer takes a click for a sign of a line, and finds some way even through noise."""
    along = tuple((np.vstack([arm.tube.points for arm in arms]) - window.box.corner).T)
    if abs(window.contrast[along].mean()) > VISIBLE:
        return True
    likelihood, joins = maps.clicked[along], any(arm.joins for arm in arms)
    return bool(likelihood.mean() > CREDIBLE and (joins or likelihood.sum() > CONVINCING))


def _grow(
    window: Window, maps: Maps, drawn: np.ndarray, behind: np.ndarray, joined: bool
) -> list[Arm]:
    """Add the arm that gains most, for as long as one gains enough."""
    passable = ((maps.clicked > FLOOR) & ~window.mask & ~grown(behind)) | drawn
    likelihood, touches = maps.clicked[passable].clip(FLOOR), grown(window.mask)[passable]
    graph = PixelGraph(passable, 1 / likelihood)
    joined |= bool(touches[drawn[passable]].any())
    further = ONWARD if window.coarse[drawn].item() > PLAIN else SURE
    around = pieces_of(window.mask & grown(drawn, GAP))
    arms: list[Arm] = []
    while len(arms) < (1 if behind.any() else ARMS):
        first = not (arms or behind.any())
        even = BREAK_EVEN if first else further
        odds = likelihood / even
        prize = even * np.where(odds > 1, odds - 1, np.log(odds))
        # Running alongside a line that is there gains nothing.
        beside = touches | grown(drawn * bool(arms) | behind, 3)[passable]
        paths = graph.paths_from(np.flatnonzero(drawn[passable]))
        bonus = touches * (LEAST_GAIN * 0.9 if joined else JOIN_BONUS)
        # The far side of a short gap is too near for any way there to gather much.
        met = np.setdiff1d(around[grown(drawn)], 0)
        across = grown((around > 0) & ~np.isin(around, met))[passable] & bool(met.size)
        bonus = np.where(across, 1.5 * LEAST_GAIN, bonus)
        nodes, gain = graph.best_arm(paths, np.where(beside, prize.clip(max=0), prize), bonus)
        if (len(nodes) < 2 and len(met) < 2) or (not first and gain < LEAST_GAIN):
            break
        drawn[tuple(graph.points[nodes].T)] = True
        arms.append(_arm(window, maps, graph.points[nodes]))
        joined |= arms[-1].joins
    return arms


def _arm(window: Window, maps: Maps, path: np.ndarray) -> Arm:
    tube = Tube(path + window.box.corner, maps.width[tuple(path.T)])
    return Arm(tube, bool(grown(window.mask)[tuple(path.T)].any()))
