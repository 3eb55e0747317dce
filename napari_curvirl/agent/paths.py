"""Cheapest paths over a set of pixels."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import connected_components, dijkstra

_NEIGHBOURS = ((0, 1), (1, -1), (1, 0), (1, 1))


class Paths(NamedTuple):
    """For each node, the cheapest way there from any source. Negative nodes stand for none."""

    cost: np.ndarray
    previous: np.ndarray
    source: np.ndarray

    def to(self, node: int) -> list[int]:
        nodes = [node]
        while self.previous[nodes[-1]] >= 0:
            nodes.append(self.previous[nodes[-1]])
        return nodes[::-1]

    def summed(self, values: np.ndarray) -> np.ndarray:
        """Each node's value plus those of all before it, in rounds that double the reach."""
        total, ancestor = np.append(values, 0), np.append(self.previous.clip(-1), -1)
        while (ancestor >= 0).any():
            total, ancestor = total + total[ancestor], ancestor[ancestor]
        return total[:-1]


class PixelGraph:
    """The true pixels are its nodes, in raster order. Edges join them to their 8 neighbours."""

    def __init__(self, pixels: np.ndarray, cost: np.ndarray | None = None) -> None:
        """`cost` is per unit of length, for each node."""
        self.at = rows, cols = np.divmod(np.flatnonzero(pixels), pixels.shape[1])
        self.points = np.column_stack(self.at)
        node = np.full(np.add(pixels.shape, 1), -1, np.int32)
        node[self.at] = np.arange(len(rows))
        beside = np.stack([node[rows + down, cols + across] for down, across in _NEIGHBOURS], 1)
        self.first, direction = np.nonzero(beside >= 0)
        self.second = beside[self.first, direction]
        self.weight = np.linalg.norm(_NEIGHBOURS, axis=1)[direction]
        if cost is not None:
            self.weight *= (cost[self.first] + cost[self.second]) / 2
        self.matrix = csr_matrix((self.weight, (self.first, self.second)), (len(rows),) * 2)

    def node_near(self, point: np.ndarray) -> int:
        return int(((self.points - point) ** 2).sum(axis=1).argmin())

    def paths_from(self, sources: np.ndarray | list[int]) -> Paths:
        return Paths(
            *dijkstra(self.matrix, False, sources, return_predecessors=True, min_only=True)
        )

    def best_arm(
        self, paths: Paths, prize: np.ndarray, bonus: np.ndarray
    ) -> tuple[list[int], float]:
        """The path with the most prize per unit of length summed, plus the bonus of its end."""
        steps = np.linalg.norm(self.points - self.points[paths.previous.clip(0)], axis=1)
        scores = paths.summed(prize * steps * (paths.previous >= 0)) + bonus
        end = int(np.where(paths.source >= 0, scores, -np.inf).argmax())
        return paths.to(end), scores[end]


def longest_paths(lines: np.ndarray) -> list[np.ndarray]:
    """For each piece of the centrelines, the (n, 2) pixels from one end to the farthest other."""
    if not lines.any():
        return []
    graph = PixelGraph(lines)
    _, piece = connected_components(graph.matrix, directed=False)
    ends = np.unique(piece, return_index=True)[1]
    for _ in range(2):  # from anywhere to one end, and from there to the other
        paths = graph.paths_from(ends)
        ends = np.lexsort((paths.cost, piece))[np.bincount(piece).cumsum() - 1]
    return [graph.points[paths.to(end)] for end in ends.tolist()]
