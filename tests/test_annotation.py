import gc
import weakref
from unittest.mock import Mock

import numpy as np
import pytest
from scipy.ndimage import uniform_filter

from napari_curvirl import Annotation, CurvirlError, segment
from napari_curvirl.agent.agent import Agent
from napari_curvirl.agent.model import Model
from tests.pictures import rectangle


@pytest.mark.parametrize("scale", [None, 0.7, 1.5])
def test_steps_account_for_every_change_and_end_at_segments_result(crop, scale):
    annotation = Annotation(crop, scale=scale)
    mask, probability, steps = annotation.mask, annotation.probability, 0
    while step := annotation.step():
        row, col, height, width = step.box
        box = np.s_[row : row + height, col : col + width]
        assert not (mask[box] & step.added).any() and mask[box][step.removed].all()
        mask[box] ^= step.added | step.removed
        probability[box] += step.probability_change
        assert np.array_equal(mask, annotation.mask)
        assert np.allclose(probability, annotation.probability, atol=1e-5)
        assert step.probability_change.any()
        steps += 1
    assert steps > 3
    assert annotation.step() is None
    assert np.array_equal(mask, segment(crop, scale=scale).mask)


def test_each_patch_is_where_its_attention_is_highest(retina):
    annotation = Annotation(retina)
    while (step := annotation.step()) and not step.is_cleanup:
        row, col, height, width = (value // 16 for value in step.box)
        side = max(height, width) | 1
        best = uniform_filter(step.attention, side, mode="constant").max() * side**2
        chosen = step.attention[row : row + height, col : col + width].sum()
        assert chosen == pytest.approx(best, rel=1e-3)
        assert annotation.attention.sum() < step.attention.sum()
    assert annotation.position > 10


def test_back_restores_everything_and_step_repeats(crop):
    annotation = Annotation(crop)
    states = [(annotation.mask, annotation.probability, annotation.attention)]
    boxes = []
    while step := annotation.step():
        states.append((annotation.mask, annotation.probability, annotation.attention))
        boxes.append(step.box)
    for state in reversed(states[:-1]):
        assert annotation.back()
        now = (annotation.mask, annotation.probability, annotation.attention)
        assert all(map(np.array_equal, now, state))
    assert not annotation.back()
    assert [step.box for step in iter(annotation.step, None)] == boxes


def test_painting_pins_pixels_that_had_the_value_already(crop):
    annotation = Annotation(crop)
    coarse = annotation.mask
    annotation.paint(coarse, True)
    annotation.paint(~coarse, False)
    annotation.run()
    assert np.array_equal(annotation.mask, coarse)
    assert not np.array_equal(segment(crop).mask, coarse)


def test_a_given_mask_changes_only_where_the_agent_steps(crop):
    given = rectangle(crop.shape[:2], 20, 20, 170, 230)
    annotation = Annotation(crop, mask=given * 255)
    annotation.threshold = 0.3
    assert np.array_equal(annotation.mask, given)
    stepped = rectangle(given.shape, *annotation.step().box)
    assert np.array_equal(annotation.mask, np.where(stepped, annotation.probability > 0.3, given))
    annotation.run()
    annotation.seek(0)
    assert np.array_equal(annotation.mask, given)


def test_a_mask_of_another_size_is_refused_with_both_sizes(crop):
    with pytest.raises(CurvirlError, match=r"210 x 270 px.*270 x 210 px"):
        Annotation(crop, mask=np.zeros((270, 210)))
    with pytest.raises(CurvirlError, match="5 x 5 px"):
        Annotation(crop).paint(np.ones((5, 5), bool), True)


def test_an_interrupted_run_does_not_pass_for_a_finished_one(crop, monkeypatch):
    annotation = Annotation(crop)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Model, "local_logits", Mock(side_effect=KeyboardInterrupt))
        annotation.run()
    with pytest.raises(CurvirlError, match="interrupted"):
        annotation.run()


def test_a_finished_run_frees_the_agent_and_keeps_its_stop(crop, monkeypatch):
    agents = weakref.WeakSet()
    moves = Agent.moves
    monkeypatch.setattr(Agent, "moves", lambda agent: agents.add(agent) or moves(agent))
    annotation = Annotation(crop)
    assert len(agents) == 1
    annotation.run()
    annotation.run()
    gc.collect()
    assert not agents and annotation.trajectory.stop.action == "stop"


def test_returned_arrays_are_the_callers_own(crop):
    annotation = Annotation(crop)
    annotation.mask[:] = True
    assert not annotation.mask.all()
