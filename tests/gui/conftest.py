import napari
import pytest
from qtpy.QtCore import QCoreApplication, QEvent, Qt
from qtpy.QtWidgets import QApplication

from tests.gui.user import User, our_threads


@pytest.fixture
def user(qtbot):
    """At an empty viewer on a laptop's screen."""
    QApplication.setAttribute(Qt.ApplicationAttribute.AA_DontUseNativeDialogs)
    viewer = napari.Viewer()
    viewer.window.set_geometry(0, 0, 1366, 768)
    person = User(viewer, qtbot)
    qtbot.waitExposed(person.window)
    yield person
    viewer.close()
    QCoreApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    person.until(lambda: not our_threads())


@pytest.fixture
def working(user, crop):
    """With the Segment panel open on a small image."""
    user.viewer.add_image(crop, name="crop")
    user.open_segment()
    user.viewer.reset_view()
    return user
