import dask.array
import numpy as np
import pytest
from qtpy.QtCore import Qt
from qtpy.QtTest import QTest

from napari_curvirl import Annotation, segment
from tests.pictures import rectangle


def solid(layer):
    return layer.data == 4


def test_a_step_shows_its_box_attention_and_changes(working, crop):
    layers, expected = working.viewer.layers, Annotation(crop)
    for _ in range(2):
        before, step = expected.mask, expected.step()
        working.press("N")
        working.settle()
        row, col, height, width = step.box
        corners = layers["Patch"].data[:, 0] + 0.5
        assert [*corners.min(axis=0), *np.ptp(corners, axis=0)] == [row, col, height, width]
        assert np.array_equal(layers["Attention"].data, expected.attention)
        assert np.array_equal(solid(layers["Added"]), expected.mask & ~before)
        assert np.array_equal(solid(layers["Removed"]), before & ~expected.mask)
        for name in ("Added", "Removed"):
            tinted = layers[name].data > 0
            assert tinted.sum() > solid(layers[name]).sum()
            assert not tinted[~rectangle(before.shape, *step.box)].any()


def test_the_colours_reach_the_screen_and_h_hides_them(working):
    def counts():
        r, g, b = np.moveaxis(working.viewer.screenshot(flash=False)[..., :3].astype(int), 2, 0)
        red, green, blue = (r - np.maximum(g, b) > 200), (g - np.maximum(r, b) > 150), (b - r > 200)
        return np.array([each.sum() for each in (red, green, blue, np.minimum(r, b) - g > 20)])

    working.press("N")
    working.settle()
    assert (counts() > 50).all()
    working.press("H")
    assert not counts().any()
    working.press("N")  # drawn while hidden
    working.press("H")
    assert (counts() > 50).all()


def test_changes_since_the_coarse_mask_follow_the_slider(working, crop):
    layers, coarse, slider = working.viewer.layers, working.shown, working.panel.playback.position
    working.pick(working.panel.overlays.since, "since the coarse mask")
    working.click(working.panel.playback.finish)
    working.settle()
    finished = segment(crop).mask
    assert np.array_equal(solid(layers["Added"]), finished & ~coarse)
    assert np.array_equal(solid(layers["Removed"]), coarse & ~finished)
    QTest.keyClick(slider, Qt.Key.Key_Home)
    working.settle()
    assert np.array_equal(working.shown, coarse) and not layers["Added"].data.any()
    QTest.keyClick(slider, Qt.Key.Key_End)
    working.settle()
    assert np.array_equal(working.shown, finished)
    working.press("Shift+N")
    working.settle()
    assert slider.value() == working.annotation.position == slider.maximum() - 1


@pytest.mark.parametrize("period", ["of the last step", "since the coarse mask"])
def test_a_corrected_pixel_is_no_longer_shown_as_the_agents_change(working, period):
    added = working.viewer.layers["Added"]
    working.pick(working.panel.overlays.since, period)
    working.press("N")
    working.settle()
    before = added.data.copy()
    pixel = tuple(np.argwhere(solid(added))[0])
    working.viewer.layers["Mask"].paint(pixel, 0)
    assert not added.data[pixel]
    working.press("Ctrl+Z")
    assert np.array_equal(added.data, before)


def test_play_pauses_and_ends_by_itself(working, crop):
    playback = working.panel.playback
    playback.speed.setValue(1)
    working.click(playback.play)
    working.click(playback.play)
    working.qtbot.wait(1200)
    assert working.annotation.position == 1
    playback.speed.setValue(30)
    working.click(playback.play)
    working.until(lambda: playback.play.text() == "Play")
    assert np.array_equal(working.shown, segment(crop).mask)
    assert "done" in playback.position_text.text() and not playback.step.isEnabled()


def test_probability_threshold_trail_and_camera(working):
    layers, overlays = working.viewer.layers, working.panel.overlays
    for name in ("probability", "trail", "follow"):
        working.click(overlays.boxes[name])
    working.paint()
    for _ in range(3):
        working.press("N")
    working.settle()
    overlays.threshold.setValue(90)
    painted = working.annotation.corrections > 0
    assert np.array_equal(working.shown, (layers["Probability"].data > 0.9) | painted)
    assert len(layers["Trail"].data) == 3 * 4
    centre = layers["Patch"].data[:, 0].mean(axis=0)
    assert np.allclose(working.viewer.scene.camera.center[-2:], centre, atol=0.01)


def test_overlays_line_up_with_a_placed_layer(user, retina):
    image = user.viewer.add_image(retina, scale=(0.5, 0.25), translate=(40, -7), rotate=20)
    user.open_segment()
    image.translate = (100, 3)
    user.settle()
    layers = user.viewer.layers
    for name in ("Enhanced", "Mask", "Added", "Removed", "Patch"):
        assert np.allclose(layers[name].data_to_world((30, 70)), image.data_to_world((30, 70)))
    assert np.allclose(layers["Attention"].data_to_world((1, 2)), image.data_to_world((23.5, 39.5)))


@pytest.mark.parametrize("form", [dask.array.from_array, lambda image: [image, image[::2, ::2]]])
def test_lazy_and_multiscale_layers(user, crop, form):
    user.viewer.add_image(form(crop))
    user.open_segment()
    assert np.array_equal(user.shown, Annotation(crop).mask)
