"""Which image is being worked on, and with which model. The panel only calls and shows this."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from napari import Viewer
from napari.layers import Image, Labels
from psygnal import Signal
from qtpy.QtWidgets import QWidget

from napari_curvirl.files import images
from napari_curvirl.files.tables import write_table
from napari_curvirl.gui.document import Document, Options, Plane
from napari_curvirl.gui.editor import Editor
from napari_curvirl.gui.exporter import Exporter
from napari_curvirl.gui.guard import WindowGuard
from napari_curvirl.gui.layers import Display, Layers
from napari_curvirl.gui.player import Player
from napari_curvirl.gui.review import Review
from napari_curvirl.gui.sources import MaskReader, Source, Sources, label
from napari_curvirl.gui.tools import Tools
from napari_curvirl.gui.worker import Worker

if TYPE_CHECKING:
    from napari_curvirl.annotation import Annotation

NO_IMAGE = "Open an image, or try File > Open Sample."
INVERTED_REFERENCE = "Most of the reference is foreground: it may be inverted."


class Controller:
    """One per viewer. It outlives the panel, so closing that loses nothing."""

    _of_viewer: ClassVar[dict[int, "Controller"]] = {}
    changed = Signal()

    @classmethod
    def of(cls, viewer: Viewer) -> "Controller":
        viewer = getattr(viewer, "__wrapped__", viewer)  # napari hands plugins a proxy
        if id(viewer) not in cls._of_viewer:
            cls._of_viewer[id(viewer)] = cls(viewer)
        return cls._of_viewer[id(viewer)]

    def __init__(self, viewer: Viewer) -> None:
        self.viewer = viewer
        self.display = Display()
        self.layers = Layers(viewer, self.display)
        self.sources = Sources(viewer, self.layers.all)
        self.worker = Worker()
        self.player = Player(self.worker, lambda: self.layers.mask.in_stroke)
        self.editor = Editor(self.layers, self.worker)
        self.tools = Tools(viewer, self.layers, self.editor, self.worker, self._ready_annotation)
        self.review = Review(self.layers, self.editor, self.tools, self.worker)
        self.exporter = Exporter(self.worker)
        self.options = Options()
        self.chosen: Source | None = None
        self.status = NO_IMAGE
        self.loading = False
        self._wanted: tuple[Plane, Any] | None = None  # and the array that it is a plane of
        self._request = 0  # counts loads, so that an outdated one is dropped
        self.panels: list[Any] = []  # those on show
        self._guard: WindowGuard | None = None
        self.sources.changed.connect(self._follow_viewer)
        self.player.moved.connect(self.layers.draw_step)
        self.player.started.connect(self.layers.restore)
        for signal in (self.player.moved, self.player.state_changed, self.editor.edited):
            signal.connect(self.changed.emit)
        for signal in (self.player.moved, self.editor.edited):
            signal.connect(self._clear_status)
        self.display.events.connect(lambda: self.changed.emit())
        self.player.failed.connect(self.report)
        for part in (self.exporter, self.editor, self.tools, self.review):
            part.reported.connect(self.report)
        for signal in (self.tools.changed, self.review.changed):
            signal.connect(self.changed.emit)
        for signal in (self.player.moved, self.editor.edited):
            signal.connect(self._follow_mask)
        self.player.started.connect(self.watch_agent)

    @property
    def document(self) -> Document | None:
        return self.layers.document

    @property
    def busy(self) -> bool:
        """Whether anything that was asked for is still under way."""
        drawing = self.layers.changes.drawing or self.tools.previewing
        return self.worker.busy or self.player.moving or drawing

    def activate(self, window: QWidget) -> None:
        if self._guard is None:
            self._guard = WindowGuard(window, self.unexported)
            window.destroyed.connect(self._forget)
        self.player.attach(self.document.annotation if self.document else None)
        if isinstance(self.chosen, Path):  # it was still loading
            self.choose(self.chosen)
        self.sources.report_soon()

    def deactivate(self) -> None:
        """Stop the agent. Strokes are still recorded, and an export still completes."""
        self.player.attach(None)
        self._put_tools_down()
        if self.loading:
            self._request, self.loading, self._wanted = self._request + 1, False, None
            self.status = self.document.notice if self.document else NO_IMAGE

    def report(self, message: str) -> None:
        self.status = message
        self.changed.emit()

    def unexported(self) -> list[str]:
        self.editor.flush()
        return [each.plane.name for each in self.sources.documents if each.unexported]

    def choose(self, source: Source | None) -> None:
        self.chosen, self._wanted = source, None
        self.player.pause()
        if isinstance(source, Path):
            path = source
            self._start(lambda: images.read_image(path), lambda image: self._opened(path, image))
        elif isinstance(source, Image):
            plane = self.sources.plane_of(source)
            self._wanted = plane, plane.source()
            source.visible = True
            if document := self.sources.document_of(plane):
                self._show(document)
            else:
                self._load(plane, plane.source(), self.options, lambda: None, None)
        else:
            self._show(source)

    def choose_neighbour(self, offset: int) -> None:
        sources = self.sources.all()
        if self.chosen in sources:
            index = sources.index(self.chosen) + offset
            if 0 <= index < len(sources):
                self.choose(sources[index])

    def set_options(self, **changes: Any) -> None:
        options = replace(self.options, **changes)
        if options.model != self.options.model:  # it may lack the chosen policy
            options = replace(options, policy=None)
        if options == self.options:
            return
        if document := self.document:
            self._reload(document, options, lambda: document.given_mask)
        else:
            self.options = options
            self.choose(self.chosen)

    def open_mask(self, source: Path | Labels | None) -> None:
        """Start from this mask, or from the agent's if None. Corrections stay on top."""
        if document := self.document:
            self._reload(document, self.options, self.sources.mask_reader(source, document))

    def open_reference(self, source: Path | Labels | None) -> None:
        """Score the agent's steps against this mask."""
        if not (document := self.document):
            return

        def opened(mask: np.ndarray | None) -> None:
            for each in self.sources.documents:  # by now it may have been reloaded
                if each.plane == document.plane and each.source is document.source:
                    each.set_reference(mask)
            self.layers.draw_reference()
            inverted = mask is not None and mask[::4, ::4].mean() > 0.5
            self.report(INVERTED_REFERENCE if inverted else document.notice)

        self.worker.run(self.sources.mask_reader(source, document), opened, self.report)

    def export_trajectory(self, path: Path) -> None:
        if self.document:
            write = partial(write_table, path, self.document.annotation.trajectory.rows())
            self.worker.run(write, lambda _: self.report(f"Exported {path}"), self.report)

    def set_threshold(self, value: float) -> None:
        if self.document:
            self.document.set_threshold(value)
            self.layers.draw_step()
            self._follow_mask()
            self.changed.emit()

    def export(self, folder: Path) -> None:
        if self.document:
            self.player.pause()
            self.editor.flush()
            self.exporter.export(self.document, folder)

    def _ready_annotation(self) -> "Annotation | None":
        """None while loading, because the annotation is about to be replaced."""
        return self.document.annotation if self.document and not self.loading else None

    def watch_agent(self) -> None:
        self._put_tools_down()
        self.display.correcting = False

    def _follow_mask(self) -> None:
        self.tools.preview_again()
        self.review.follow_mask()

    def _put_tools_down(self) -> None:
        self.review.close()
        self.tools.pick(None)

    def _clear_status(self) -> None:
        """A message is about the mask as it was."""
        if self.document and not self.loading and self.status != self.document.notice:
            self.report(self.document.notice)

    def _follow_viewer(self) -> None:
        if not self.panels:
            return
        sources, document = self.sources, self.document
        sources.keep_only_work(document)
        newest, sources.newest = sources.newest, None
        if newest in sources.images():
            self.choose(newest)
        elif document and self.chosen is document.plane.layer and self._was_closed(document):
            self.chosen, self._wanted = document, None
            self.display.enhanced = True  # the only view that is left of it
            self.report(f"{document.plane.name} is closed, but its corrections are kept.")
        elif self.chosen is not document and self.chosen not in sources.all():
            self.choose(next(reversed(sources.images()), None))
        elif isinstance(self.chosen, Image) and not self._is_wanted(self.chosen):
            self.choose(self.chosen)
        else:
            self.layers.place()
        if document and self.layers.mask not in self.viewer.layers:
            self.player.pause()
        self.changed.emit()

    def _was_closed(self, document: Document) -> bool:
        return document.unexported and document.plane.layer not in self.viewer.layers

    def _is_wanted(self, layer: Image) -> bool:
        plane = self.sources.plane_of(layer)
        return bool(self._wanted and self._wanted[0] == plane and self._wanted[1] is plane.source())

    def _opened(self, path: Path, image: np.ndarray) -> None:
        self.sources.open_file(path, image)
        self._follow_viewer()

    def _reload(self, old: Document, options: Options, read_mask: MaskReader) -> None:
        self.player.pause()
        self._load(old.plane, old.source, options, read_mask, old)

    def _load(
        self, plane: Plane, source: Any, options: Options, mask: MaskReader, old: Document | None
    ) -> None:
        def loaded(document: Document) -> None:
            if old:
                self.editor.flush()
                self.sources.documents.remove(old)
                document.succeed(old)
                self.chosen = document if self.chosen is old else self.chosen
            self.sources.documents.append(document)
            self._show(document)

        name = plane.name
        self._start(lambda: Document.load(plane, source, name, options, mask()), loaded, old)

    def _start(
        self, job: Callable[[], Any], done: Callable[[Any], None], fallback: Document | None = None
    ) -> None:
        self.review.close()
        self._request += 1
        request = self._request

        def failed(message: str) -> None:
            if request == self._request:
                self._show(fallback)
                self.report(message)

        self.loading = True
        self.report(f"Loading {label(self.chosen)}…" if self.chosen is not None else "Loading…")
        self.worker.run(
            lambda: job() if request == self._request else None,
            lambda result: done(result) if request == self._request else None,
            failed,
        )

    def _show(self, document: Document | None) -> None:
        self._request, self.loading = self._request + 1, False
        if document is not self.document:
            self.editor.flush()
            self.review.close()
            self.tools.forget_points()
            self.layers.show(document)
        self.sources.keep_only_work(document)
        self.sources.put_other_files_away(self.chosen)
        self.player.attach(document.annotation if document else None)
        if document:
            self.options = document.options
            self.layers.bring_to_front()
        self.report(document.notice if document else NO_IMAGE)

    def _forget(self) -> None:
        self.worker.abandon()
        del self._of_viewer[id(self.viewer)]
