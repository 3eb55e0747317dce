"""Retake the README's picture from the real window."""

from pathlib import Path

from napari._qt.dialogs.qt_notification import NapariQtNotification
from qtpy.QtTest import QTest

from napari_curvirl.gui.controller import Controller
from napari_curvirl.gui.launch import open_viewer

STEPS = 8


def main() -> None:
    viewer = open_viewer(None)
    viewer.window.set_geometry(0, 0, 1366, 768)
    controller = Controller.of(viewer)
    while controller.document is None or controller.document.annotation.position < STEPS:
        controller.player.go_to(STEPS)
        QTest.qWait(200)
    viewer.reset_view(margin=0)
    for notice in viewer.window._qt_window.findChildren(NapariQtNotification):
        notice.hide()
    QTest.qWait(500)
    viewer.window.screenshot(str(Path(__file__).parents[1] / "docs/images/window.png"), flash=False)
    viewer.close()


if __name__ == "__main__":
    main()
