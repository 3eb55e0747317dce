"""The layers that show an annotation. They are made once, and their data is swapped."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from napari import Viewer
from napari.layers import Image, Layer, Vectors
from napari.utils import Colormap
from psygnal import SignalGroupDescriptor

from napari_curvirl.box import Box
from napari_curvirl.gui.document import Document
from napari_curvirl.gui.labels import BoxLabels, MaskLayer

RED, BLUE, GREEN, VIOLET = (1, 0.05, 0.05), (0, 0.55, 1), (0.1, 1, 0.2), (0.7, 0.2, 1)
FAINT_CHANGES = (0.02, 0.08, 0.2)  # changes in probability from which each tint starts
TINTS = (0.2, 0.4, 0.6, 1.0)  # their opacities, and that of a change in the mask


@dataclass
class Display:
    """What the user has chosen to see."""

    events: ClassVar[SignalGroupDescriptor] = SignalGroupDescriptor()
    enhanced: bool = True
    overlays: bool = True
    box: bool = True
    attention: bool = True
    changes: bool = True
    since_start: bool = False
    probability: bool = False
    trail: bool = False
    follow: bool = False


class Layers:
    def __init__(self, viewer: Viewer, display: Display) -> None:
        self._viewer, self.display = viewer, display
        self.document: Document | None = None
        self._step_box: Box | None = None  # where the last step's changes are drawn
        blank = np.zeros((2, 2), np.float32)
        # Dimmed, so that the white mask stands out on the brightest background.
        self.enhanced = Image(blank, name="Enhanced", contrast_limits=(0, 360))
        self.probability = Image(blank, name="Probability", colormap="gray", contrast_limits=(0, 1))
        self.attention = Image(
            blank,
            name="Attention",
            colormap=Colormap([(*VIOLET, 0), (*VIOLET, 1)], name="attention"),
            contrast_limits=(0, 1),
            opacity=0.6,
            interpolation2d="linear",
        )
        self.mask = MaskLayer("Mask", "white", opacity=0.8)
        self.added, self.removed = _tinted("Added", RED), _tinted("Removed", BLUE)
        self.trail, self.patch = _lines("Trail", opacity=0.5), _lines("Patch", opacity=1)
        self.all: tuple[Layer, ...] = (  # bottom to top
            *(self.enhanced, self.probability, self.attention, self.mask),
            *(self.added, self.removed, self.trail, self.patch),
        )
        for layer in self.all:
            layer.blending = "translucent_no_depth"
        viewer.scene.camera.events.zoom.connect(self._fit_line_widths)
        display.events.connect(self._apply_display)
        display.events.since_start.connect(self._redraw_all_changes)

    def show(self, document: Document | None) -> None:
        if self.document:
            self.document.annotation.changed.disconnect(self.draw_box)
        self.document = document
        if document is None:
            for layer in self.all:
                if layer in self._viewer.layers:
                    self._viewer.layers.remove(layer)
            return
        annotation = document.annotation
        annotation.changed.connect(self.draw_box)
        self.enhanced.data = document.enhanced
        self.mask.data = annotation.mask.view(np.uint8)
        self._redraw_all_changes()
        self.place()
        self._apply_display()
        self.bring_to_front()

    def place(self) -> None:
        """Line every layer up with the image."""
        if self.document is None:
            return
        annotation, placement = self.document.annotation, self.document.plane.placement()
        pixel_sizes = {
            self.attention: annotation.cell_size,
            self.probability: np.divide(annotation.shape, annotation.base.probability.shape),
        }
        for layer in self.all:
            size = pixel_sizes.get(layer, np.ones(2))
            layer.scale = placement["scale"] * size
            layer.translate = placement["scale"] * (size - 1) / 2
            layer.affine, layer.units = placement["affine"], placement["units"]
        self._fit_line_widths()

    def bring_to_front(self) -> None:
        """Put the layers on top, also any that were deleted, and select the mask."""
        if self.document is None:
            return
        layers = self._viewer.layers
        wanted = [each for each in self.all if each in layers or self._is_listed(each)]
        if list(layers)[-len(wanted) :] != wanted:
            for layer in wanted:
                if layer in layers:
                    layers.move(layers.index(layer), len(layers))
                else:
                    layers.append(layer)
        layers.selection.active = self.mask

    def draw_box(self, box: Box) -> None:
        if self.document is None:
            return
        self.mask.write(box, self.document.annotation.mask_in(box))
        if self.display.since_start:
            self._draw_changes(box)

    def draw_correction(self, box: Box) -> None:
        """A corrected pixel is no longer the agent's change."""
        if not self.display.since_start:
            self._draw_changes(box)

    def draw_step(self) -> None:
        """Everything that belongs to the latest step alone."""
        if self.document is None:
            return
        annotation = self.document.annotation
        base, patches = annotation.base, annotation.patches
        if not self.display.since_start:
            if old := self._step_box:
                for layer in (self.added, self.removed):
                    layer.write(old, np.zeros((old.height, old.width), np.uint8))
            self._step_box = base.history.done[-1].box if annotation.position else None
            if self._step_box:
                self._draw_changes(self._step_box)
        current = [] if base.cleaned_up else patches[-1:]
        self.attention.data = annotation.attention
        self.patch.data = _outlines(current)
        if self.display.probability:
            self.probability.data = base.probability.astype(np.float32)
        if self.display.trail:
            self.trail.data = _outlines(patches)
        if self.display.follow and current:
            self._follow(current[0])

    def _draw_changes(self, box: Box) -> None:
        assert self.document
        annotation = self.document.annotation
        since_start = self.display.since_start
        change = (annotation.change_since_start if since_start else annotation.change_in_last_step)(
            box
        )
        amount = change.probability_change
        for layer, flipped, sign in (
            (self.added, change.added, 1),
            (self.removed, change.removed, -1),
        ):
            tint = np.zeros(amount.shape, np.uint8)
            for start in FAINT_CHANGES:
                tint += sign * amount >= start
            tint[change.added | change.removed] = 0
            tint[flipped] = len(TINTS)
            layer.write(box, tint)

    def _redraw_all_changes(self) -> None:
        if self.document is None:
            return
        shape, self._step_box = self.document.annotation.shape, None
        for layer in (self.added, self.removed):
            layer.data = np.zeros(shape, np.uint8)
            layer.editable = False
        if self.display.since_start:
            self._draw_changes(Box.whole(shape))
        self.draw_step()

    def _apply_display(self) -> None:
        if self.document is None:
            return
        show = self.display
        self.draw_step()
        self.enhanced.visible = show.enhanced
        for layer, wanted in (
            (self.probability, show.probability),
            (self.attention, show.attention),
            (self.mask, True),
            (self.added, show.changes),
            (self.removed, show.changes),
            (self.trail, show.trail),
            (self.patch, show.box),
        ):
            if layer.visible != (wanted and show.overlays):
                layer.visible = wanted and show.overlays
        self.bring_to_front()

    def _is_listed(self, layer: Layer) -> bool:
        """The optional layers join the list only once they are switched on."""
        optional = {self.probability: self.display.probability, self.trail: self.display.trail}
        return optional.get(layer, True)

    def _fit_line_widths(self) -> None:
        """Keep the lines equally thick on the screen at any zoom."""
        zoom = self._viewer.scene.camera.zoom * np.abs(self.mask.scale).min()
        self.patch.edge_width, self.trail.edge_width = 3 / zoom, 1.2 / zoom

    def _follow(self, box: Box) -> None:
        centre = (box.row + (box.height - 1) / 2, box.col + (box.width - 1) / 2)
        self._viewer.scene.camera.center = tuple(self.mask.data_to_world(centre))


def _tinted(name: str, colour: tuple[float, float, float]) -> BoxLabels:
    tints: dict[int | None, Any] = {n: (*colour, alpha) for n, alpha in enumerate(TINTS, start=1)}
    return BoxLabels(name, tints)


def _lines(name: str, opacity: float) -> Vectors:
    return Vectors(ndim=2, name=name, edge_color=[GREEN], vector_style="line", opacity=opacity)


def _outlines(boxes: list[Box]) -> np.ndarray:
    """The four sides of each box, as starts and directions."""
    table = np.array(boxes, float).reshape(-1, 1, 4)
    corners = table[..., :2] - 0.5 + table[..., 2:] * [(0, 0), (0, 1), (1, 1), (1, 0)]
    return np.stack([corners, np.roll(corners, -1, axis=1) - corners], axis=2).reshape(-1, 2, 2)
