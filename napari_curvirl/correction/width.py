"""Width: redraw a branch wider or narrower."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from napari_curvirl.agent.paths import longest_paths
from napari_curvirl.analysis.centrelines import grown, nearest_on, pieces_touching, points_of
from napari_curvirl.correction.proposal import Proposal
from napari_curvirl.correction.selection import Selection, select
from napari_curvirl.correction.tubes import Tube
from napari_curvirl.correction.workspace import Workspace

# An odd change has to favour one side: the one that the agent believes in, or else a fixed one.
PULL = 0.2
NUDGE = np.array([0.02, 0.013])


def widen(workspace: Workspace, point: np.ndarray, by: float) -> Proposal:
    """By so many pixels of the whole width. Narrowing never breaks the line."""
    chosen = select(workspace, point)
    if isinstance(chosen, Proposal):
        return chosen
    lines = chosen.branches.lines
    area, mask = chosen.owned_by(chosen.line), workspace.mask[chosen.box.slices]
    points, widths = _tube_of(workspace, chosen)
    width = max(widths.mean() + by, 1)
    wanted = Tube(points, widths + by).drawn(chosen.box) if width > 1.3 else chosen.line
    if by > 0:
        new = mask | wanted
    else:
        kept = mask & ~area | mask & wanted | lines
        new = mask & ~chosen.piece | pieces_touching(kept & chosen.piece, lines)
    if np.array_equal(new, mask):
        return Proposal("That branch is as thin as it can be." if by < 0 else "Nothing changes.")
    # Both edges are pinned from both sides, so that a later step keeps the width.
    inside = (area | wanted) & new
    outside = grown(area | inside, workspace.pixels(2)) & ~new
    message = f"That branch is now about {width:.0f} px wide."
    return Proposal.of(message, chosen.box, inside.astype(np.int8) - outside)


def _tube_of(workspace: Workspace, chosen: Selection) -> Tube:
    """The branch as it is, with its centreline through the middle of its area."""
    path, lines = _ordered(chosen.line), chosen.branches.lines
    pixels, nearest = points_of(chosen.piece), nearest_on(lines)
    working = np.rint(workspace.to_working(pixels + chosen.box.corner)).astype(int)
    working = working.clip(0, np.subtract(workspace.working_shape, 1))
    weights = 1 + PULL * workspace.base.probability[tuple(working.T)].astype(float)
    *sums, total, areas = (
        np.bincount(nearest[chosen.piece], each)[nearest[tuple(path.T)]]
        for each in (*pixels.T * weights, weights, None)
    )
    centres = np.column_stack(sums) / total[:, None] + chosen.box.corner + NUDGE
    areas = np.minimum(areas, 2 * np.median(areas))  # an end also owns the round tip
    tube = Tube(centres, areas).smoothed(2)
    steps = gaussian_filter1d(np.gradient(tube.distances), 4) if len(path) > 1 else np.ones(1)
    return Tube(tube.points, tube.widths / steps.clip(0.7, 1.5))


def _ordered(line: np.ndarray) -> np.ndarray:
    """A ring is opened first, or the path would cover only half of it."""
    (path,) = longest_paths(line)
    opened = line.copy()
    opened[tuple(slice(max(at - 1, 0), at + 2) for at in path[0])] = False
    return max([path, *longest_paths(opened)], key=len)
