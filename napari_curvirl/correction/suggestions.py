"""The queue of likely errors. It is kept by tiles, so a change costs only the tiles it touches."""

from dataclasses import dataclass
from itertools import pairwise, product
from threading import Lock

import numpy as np
import torch
from skimage.draw import line as line_pixels

from napari_curvirl.analysis.centrelines import grown
from napari_curvirl.box import Box
from napari_curvirl.correction.candidates import ADDING, Candidate, candidates
from napari_curvirl.correction.corrections import rejection
from napari_curvirl.correction.tubes import Tube
from napari_curvirl.correction.window import Window
from napari_curvirl.correction.workspace import Workspace

# Lengths are in working pixels.
TILE = 192
MARGIN = 48  # around a tile, in which its suggestions may end
HALO = 8
LEAST_CHANCE = 0.3
FAINT_WIDTH = 1.3
OVERLAP = 0.25  # with a better suggestion, a rejected one or a correction, that rules one out


@dataclass(frozen=True, eq=False)
class Suggestion:
    path: np.ndarray  # (n, 2): every pixel of the centreline, in order
    kind: str
    chance: float  # that it is right, as the model estimates it
    tube: Tube  # at the working scale

    @property
    def adds(self) -> bool:
        return self.kind in ADDING


class Queue:
    """`update` may run on another thread while the mask changes."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._tiles = list(Box.whole(workspace.working_shape).tiles(TILE))
        self._opinion = np.zeros(workspace.working_shape, np.float16)  # no correction changes it
        self._unseen, self._outdated = set(self._tiles), set(self._tiles)
        self._in_hand: set[Box] = set()  # the tile being worked on, or whose update failed
        self._found: dict[Box, list[Suggestion]] = {}
        self._updating = Lock()

    @property
    def progress(self) -> float:
        """1 when it is up to date."""
        return 1 - (len(self._unseen) + len(self._doubtful)) / (2 * len(self._tiles))

    def outdate(self, changed: Box) -> None:
        reach = self._workspace.working_box(changed).grown(MARGIN).clipped(self._opinion.shape)
        self._outdated.update(self._tiles_under(reach))

    def update(self) -> None:
        """Do one tile's worth of the work."""
        with self._updating:
            if not (doubtful := self._doubtful):
                return
            tile = min(doubtful)
            context = tile.grown(MARGIN).clipped(self._opinion.shape)
            if unseen := self._unseen.intersection(self._tiles_under(context)):
                self._look_at(min(unseen))
                return
            self._in_hand = self._in_hand | {tile}
            self._outdated.discard(tile)  # first, so that a change from now on outdates it again
            self._found[tile] = self._suggest(tile, self._workspace.window(context))
            self._in_hand = self._in_hand - {tile}

    def current(self) -> list[Suggestion]:
        while self.progress < 1:
            self.update()
        return self.known()

    def known(self) -> list[Suggestion]:
        """At once: those found so far that still stand, best first."""
        doubtful = self._doubtful
        standing = [
            each
            for tile, found in sorted(self._found.copy().items())
            for each in found
            if tile not in doubtful or self.stands(each)
        ]
        return sorted(standing, key=lambda each: -each.chance)

    def stands(self, suggestion: Suggestion) -> bool:
        """Whether it would change the mask, and no person has decided against it."""
        workspace, sign = self._workspace, 1 if suggestion.adds else -1
        reach, corrections = workspace.pixels(2), workspace.corrections
        box = Box.holding(suggestion.path).grown(reach).clipped(workspace.mask.shape)
        at = tuple(suggestion.path.T)
        settled = (workspace.mask[at] == suggestion.adds) | (corrections.marks[at] == -sign)
        if (rejected := corrections.rejected[box.slices] & rejection(suggestion.adds)).any():
            settled |= grown(rejected > 0, reach)[tuple((suggestion.path - box.corner).T)]
        return bool(settled.mean() <= OVERLAP)

    @property
    def _doubtful(self) -> set[Box]:
        return self._outdated.copy() | self._in_hand

    def _tiles_under(self, box: Box) -> list[Box]:
        rows, cols = (range(at.start // TILE * TILE, at.stop, TILE) for at in box.slices)
        return [Box(*at, TILE, TILE).clipped(self._opinion.shape) for at in product(rows, cols)]

    def _look_at(self, tile: Box) -> None:
        window = self._workspace.window(tile.grown(HALO))
        if window.field.any():
            inner = tile.relative_to(window.box).slices
            self._opinion[tile.slices] = window.opinion()[inner]
        self._unseen.remove(tile)

    def _suggest(self, tile: Box, window: Window) -> list[Suggestion]:
        opinion = self._opinion[window.box.slices].astype(np.float32)
        taken, kept = np.zeros_like(window.mask), []
        widths = window.widths(opinion, otherwise=FAINT_WIDTH)
        for chance, (path, kind, _) in _ranked(window, candidates(window, opinion)):
            if taken[tuple(path.T)].mean() > OVERLAP:
                continue
            tube = Tube(path + window.box.corner, widths[tuple(path.T)])
            suggestion = Suggestion(self._in_image(tube), kind, chance, tube)
            if self.stands(suggestion):
                taken |= Tube(path, tube.widths).centreline(Box.whole(taken.shape), thickness=2)
                if tile.overlaps(Box.holding(tube.points[len(path) // 2])):
                    kept.append(suggestion)
        return kept

    def _in_image(self, tube: Tube) -> np.ndarray:
        corners = np.rint(self._workspace.to_image(tube.points)).astype(int)
        steps = [np.column_stack(line_pixels(*a, *b))[1:] for a, b in pairwise(corners)]
        path = np.vstack([corners[:1], *steps])
        path.flags.writeable = False
        return path


@torch.inference_mode()
def _ranked(window: Window, found: list[Candidate]) -> list[tuple[float, Candidate]]:
    if not found:
        return []
    features = torch.from_numpy(np.stack([each.features for each in found]))
    chances = window.model.ranker(features.to(window.model.device)).sigmoid().tolist()
    likely = [pair for pair in zip(chances, found, strict=True) if pair[0] >= LEAST_CHANCE]
    return sorted(likely, key=lambda pair: -pair[0])
