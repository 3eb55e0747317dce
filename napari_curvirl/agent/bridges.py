"""Joining the pieces of a mask along the likeliest paths."""

import cv2
import numpy as np
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import minimum_spanning_tree

from napari_curvirl.agent.paths import PixelGraph

REACH = 12  # pixels around a loose piece in which a bridge is sought
FLOOR = 0.01  # no bridge crosses a pixel of lower probability


def cheapest_bridges(
    probability: np.ndarray, pieces: np.ndarray, areas: np.ndarray, allowance: float
) -> tuple[np.ndarray, ...]:
    """The pixels of the bridges: the fewest that join what can be joined.

    A pixel costs -log(probability). A bridge may cost `allowance` times the square root of the
    area of the smaller piece. All pieces grow at once, and a bridge is where two of them meet.
    """
    loose = (pieces > 0) & (pieces != areas.argmax())
    near = cv2.dilate(loose.view(np.uint8), np.ones((2 * REACH + 1,) * 2, np.uint8)).view(bool)
    passable = near & ((probability.astype(np.float32) > FLOOR) | (pieces > 0))
    graph = PixelGraph(passable, -np.log(probability[passable].astype(float).clip(FLOOR, 0.9)))
    (rows, cols), first, second, piece = graph.at, graph.first, graph.second, pieces[passable]
    if not piece.any():
        return rows[:0], cols[:0]
    distance, previous, source = graph.paths_from(np.flatnonzero(piece))

    owner = np.where(source >= 0, piece[source.clip(0)], 0)
    ends = np.sort([owner[first], owner[second]], axis=0)
    total = distance[first] + graph.weight + distance[second]
    affordable = total < allowance * np.sqrt(areas[ends].min(axis=0))
    meetings = np.flatnonzero((ends[0] != ends[1]) & affordable)
    meetings = meetings[total[meetings].argsort()]
    pairs, ranks = np.unique(ends[:, meetings], axis=1, return_index=True)
    # Ranks order the bridges as costs do, and tell which one the tree has taken.
    tree = minimum_spanning_tree(csr_matrix((ranks + 1, tuple(pairs)), shape=(len(areas),) * 2))
    chosen = meetings[tree.data.astype(int) - 1]

    path = [np.concatenate([first[chosen], second[chosen]])]
    while path[-1].size:
        back = previous[path[-1]]
        path.append(back[back >= 0])
    nodes = np.concatenate(path)
    return rows[nodes], cols[nodes]
