import numpy as np
import pytest
from superqt import QCollapsible

from napari_curvirl import Annotation, segment
from tests.pictures import read_table, save


@pytest.fixture
def unfolded(working):
    for fold in working.panel.findChildren(QCollapsible):
        working.click(fold.toggleButton())
    working.until(lambda: working.panel.study.export.isVisible())
    return working


def test_every_policy_plays_from_the_panel(unfolded, crop):
    unfolded.paint()
    painted = unfolded.annotation.corrections > 0
    for policy in ("walk", "sweep", "uncertainty", "random", "jump"):
        unfolded.pick(unfolded.panel.settings.policy, policy)
        unfolded.settle()
        unfolded.press("Shift+G")
        unfolded.settle()
        assert np.array_equal(unfolded.shown, segment(crop, policy=policy).mask | painted)


def test_a_reference_scores_the_steps_and_stays_as_it_is(unfolded, crop, tmp_path):
    user, study, reference = unfolded, unfolded.panel.study, segment(crop).mask
    file = save(tmp_path / "truth.png", reference)
    content, expected = file.read_bytes(), Annotation(crop, reference=reference)
    user.press("N")
    user.settle()
    step = expected.step()
    assert step.action in study.step.text() and f"{step.value:.1f}" in study.step.text()
    assert "stop:" in study.step.text() and "reward" not in study.step.text()

    with user.answering(file):
        user.menu(study.reference.menu(), "From a file")
    user.settle()
    assert f"reward {step.reward:.1f}" in study.step.text()
    assert np.array_equal(user.shown, expected.mask)
    user.paint()
    user.press("Shift+G")
    user.settle()
    expected.run()
    assert study.curve.isVisible() and study.curve.values == expected.trajectory.l1
    assert np.array_equal(user.viewer.layers["Reference"].data, reference)
    assert file.read_bytes() == content

    with user.answering(tmp_path / "steps.csv"):
        user.click(study.export)
    user.settle()
    assert len(read_table(tmp_path / "steps.csv")) == expected.position + 2
    assert "Action stop" in study.step.text()

    user.pick(user.panel.settings.policy, "random")
    user.settle()
    assert study.curve.values == expected.trajectory.l1[:1]
    user.menu(study.reference.menu(), "None")
    user.settle()
    assert not study.curve.isVisible() and "Reference" not in user.viewer.layers


def test_a_reference_of_another_size_is_refused(unfolded, tmp_path):
    with unfolded.answering(save(tmp_path / "small.png", np.ones((9, 9), bool))):
        unfolded.menu(unfolded.panel.study.reference.menu(), "From a file")
    unfolded.settle()
    assert "9 x 9 px" in unfolded.panel.status.text()


@pytest.mark.usefixtures("one_update_a_second")
def test_a_papers_model_plays_with_its_own_policy(unfolded, curvirl, dataset, crop, tmp_path):
    model = tmp_path / "slo"
    curvirl("train", dataset, "--out", model, "--recipe", "slo-unet", "--minutes", 0.1)
    unfolded.pick(unfolded.panel.settings.policy, "walk")
    unfolded.settle()
    with unfolded.answering(model):
        unfolded.pick(unfolded.panel.input.model, "Folder…")
    unfolded.settle()
    unfolded.press("Shift+G")
    unfolded.settle()
    assert unfolded.panel.settings.policy.currentText() == "sweep"
    assert np.array_equal(unfolded.shown, segment(crop, model).mask)
