"""Undo and redo, for corrections and for the agent's steps alike."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from napari_curvirl.box import Box


@dataclass
class Swap:
    """Exchanges a part of an array with stored values, so it is its own inverse."""

    array: np.ndarray
    where: Any
    values: np.ndarray

    def apply(self) -> None:
        previous = self.array[self.where].copy()
        self.array[self.where] = self.values
        self.values = previous


@dataclass(frozen=True)
class Edit:
    box: Box  # the part of the mask that it can affect
    swaps: tuple[Swap, ...]

    def toggle(self) -> Box:
        for swap in self.swaps:
            swap.apply()
        return self.box


class History:
    """Each method returns the box that it affected, or None if there was nothing to do."""

    def __init__(self) -> None:
        self.done: list[Edit] = []
        self.undone: list[Edit] = []

    def do(self, edit: Edit) -> Box:
        self.undone.clear()
        self.done.append(edit)
        return edit.toggle()

    def undo(self) -> Box | None:
        return _move(self.done, self.undone)

    def redo(self) -> Box | None:
        return _move(self.undone, self.done)


def _move(source: list[Edit], target: list[Edit]) -> Box | None:
    if not source:
        return None
    target.append(source.pop())
    return target[-1].toggle()
