"""What a tool would do, before it is done."""

from dataclasses import dataclass, field

import numpy as np

from napari_curvirl.box import Box


@dataclass(frozen=True, eq=False)
class Proposal:
    """False if there is nothing to do, and then its message says why."""

    message: str
    box: Box = field(default=Box(0, 0, 0, 0))
    marks: np.ndarray = field(default_factory=lambda: np.zeros((0, 0), np.int8))  # 1, -1 or 0
    overrides: bool = True  # otherwise it leaves earlier corrections as they are

    @classmethod
    def of(cls, message: str, box: Box, marks: np.ndarray, overrides: bool = True) -> "Proposal":
        """Trimmed to its marks, so that history keeps no more than it must."""
        used = Box.around(marks) or Box(0, 0, 0, 0)
        marks = marks[used.slices].astype(np.int8)
        return cls(message, used.moved(box.row, box.col), marks, overrides)

    def __bool__(self) -> bool:
        return bool(self.marks.size)


OUTSIDE = Proposal("That is outside the image.")
SETTLED = Proposal("That is settled already.")
