"""Joining the pieces of a mask along the likeliest paths."""

import cv2
import numpy as np
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import dijkstra, minimum_spanning_tree

REACH = 12  # pixels around a loose piece in which a bridge is sought
FLOOR = 0.01  # no bridge crosses a pixel of lower probability
_NEIGHBOURS = ((0, 1), (1, -1), (1, 0), (1, 1))


def cheapest_bridges(
    probability: np.ndarray, pieces: np.ndarray, areas: np.ndarray, allowance: float
) -> tuple[np.ndarray, ...]:
    """The pixels of the bridges: the fewest that join what can be joined.

    A pixel costs -log(probability). A bridge may cost `allowance` times the square root of the
    area of the smaller piece. All pieces grow at once, and a bridge is where two of them meet.
    """
    loose = (pieces > 0) & (pieces != areas.argmax())
    near = cv2.dilate(loose.view(np.uint8), np.ones((2 * REACH + 1,) * 2, np.uint8)).view(bool)
    rows, cols = np.nonzero(near & ((probability.astype(np.float32) > FLOOR) | (pieces > 0)))
    piece = pieces[rows, cols]
    if not piece.any():
        return rows[:0], cols[:0]
    cost = -np.log(probability[rows, cols].astype(float).clip(FLOOR, 0.9))
    first, second, length = _edges(rows, cols, pieces.shape)
    weight = length * (cost[first] + cost[second]) / 2
    graph = csr_matrix((weight, (first, second)), shape=(len(rows),) * 2)
    distance, previous, source = dijkstra(
        graph, False, np.flatnonzero(piece), return_predecessors=True, min_only=True
    )

    owner = np.where(source >= 0, piece[source.clip(0)], 0)
    ends = np.sort([owner[first], owner[second]], axis=0)
    total = distance[first] + weight + distance[second]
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


def _edges(rows: np.ndarray, cols: np.ndarray, shape: tuple[int, ...]) -> tuple[np.ndarray, ...]:
    """The two nodes and the length of each step between neighbouring pixels."""
    node = np.full((shape[0] + 1, shape[1] + 1), -1, np.int32)
    node[rows, cols] = np.arange(len(rows))
    neighbours = np.stack([node[rows + down, cols + across] for down, across in _NEIGHBOURS], 1)
    first, direction = np.nonzero(neighbours >= 0)
    return first, neighbours[first, direction], np.linalg.norm(_NEIGHBOURS, axis=1)[direction]
