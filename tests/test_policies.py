import numpy as np
import pytest
import torch
from pytest import approx

from napari_curvirl import Annotation, CurvirlError, segment
from napari_curvirl.agent.policies.walk import ACTIONS, Outlook, Walk
from tests.pictures import curves, disc, f1, load, read_table, rectangle, save

POLICIES = ["jump", "walk", "sweep", "uncertainty", "random"]
IMAGE, TRUTH = curves()


def patches(annotation):
    return [step for step in iter(annotation.step, None) if not step.is_cleanup]


@pytest.mark.parametrize("model", ["retina", "membrane"])
@pytest.mark.parametrize("policy", POLICIES)
def test_every_policy_runs_alike_everywhere(curvirl, tmp_path, crop, model, policy):
    annotation = Annotation(crop, model, policy=policy)
    steps = patches(annotation)
    assert steps
    for step in steps:
        assert sum(step.probabilities.values()) == approx(1, abs=1e-5)
        assert step.probabilities[step.action] > 0
        assert (step.value is None) == (policy not in ("jump", "walk"))
        assert step.reward is None
    assert np.array_equal(annotation.mask, segment(crop, model, policy=policy).mask)
    options = ("--model", model, "--policy", policy, "--out", tmp_path / "out")
    curvirl("segment", save(tmp_path / "a.png", crop), *options)
    assert np.array_equal(load(tmp_path / "out/a.png") > 0, annotation.mask)


@pytest.mark.parametrize("policy", POLICIES)
@pytest.mark.parametrize("shape", [(1, 1), (3, 900), (130, 40)])
def test_every_policy_copes_with_thin_and_blank_images(policy, shape):
    noise = np.random.default_rng(0).integers(0, 255, shape)
    assert segment(noise, policy=policy).mask.shape == shape
    assert Annotation(np.zeros(shape), policy=policy).step() is None


@pytest.mark.parametrize("policy", POLICIES)
def test_no_policy_makes_a_tensor_on_the_default_device(crop, policy):
    expected = segment(crop, policy=policy, device="cpu").mask
    with torch.device("meta"):  # such a tensor would now fail to mix
        assert np.array_equal(segment(crop, policy=policy, device="cpu").mask, expected)


def test_sweep_averages_overlapping_tiles():
    annotation = Annotation(curves((128, 192))[0], policy="sweep", scale=1)
    assert annotation.step().box == (0, 0, 128, 128)
    first = annotation.probability[:, 64:128]
    assert annotation.step().box == (0, 64, 128, 128)
    second = 2 * annotation.probability[:, 64:128] - first
    assert -0.01 < second.min() < second.max() < 1.01
    assert 0 < np.abs(second - first).mean() < 0.01


@pytest.mark.parametrize("policy", ["uncertainty", "random"])
def test_baselines_keep_to_the_field_and_to_jumps_sizes(policy):
    field = disc((560, 700), 268)
    steps = patches(Annotation(curves(field.shape, count=12)[0] * field, policy=policy))
    assert {step.action for step in steps} == {"48 px", "80 px", "112 px"}
    assert all((rectangle(field.shape, *step.box) & field).any() for step in steps)


def test_uncertainty_starts_where_the_mask_is_in_doubt():
    image = np.random.default_rng(0).normal(150, 2.5, (400, 480))
    image[200:, 240:] = IMAGE
    row, col, height, width = Annotation(image, policy="uncertainty", scale=1).step().box
    assert row + height > 200 and col + width > 240


def test_walks_window_obeys_its_nine_actions():
    walk, shape = Walk(1), (32, 32)
    memory, windows = walk.first_memory(1), []
    for name in ("left", "x0.25", "right", "down", "down", "up", "x0.375", "x0.5", "left", "x1"):
        action = torch.tensor([ACTIONS.index(name)])
        memory = walk.remember(Outlook(None, None, memory[:2]), action, memory, shape)
        row, col, size = memory[3][0].tolist()
        windows.append((16 * row, 16 * col, 16 * walk.sides(32)[size]))
    assert len(ACTIONS) == 9
    assert windows == [
        *[(0, 0, 512), (192, 192, 128), (192, 208, 128), (208, 208, 128), (224, 208, 128)],
        *[(208, 208, 128), (176, 176, 192), (144, 144, 256), (144, 128, 256), (0, 0, 512)],
    ]


def test_walk_reaches_every_part_of_a_large_image(crop):
    mosaic = np.pad(crop, ((0, 840), (0, 810), (0, 0)), mode="symmetric")
    steps = patches(Annotation(mosaic, policy="walk", scale=1))
    assert len({(step.box.row // 512, step.box.col // 512) for step in steps}) == 4
    assert set(np.unique(steps[0].attention)) <= {0, 1}


def test_a_reward_is_three_times_the_drop_in_l1_error(tmp_path):
    reference = TRUTH.copy()
    annotation = Annotation(IMAGE, reference=reference, scale=1)
    errors, steps = [np.abs(annotation.probability - TRUTH).sum()], []
    while step := annotation.step():
        errors.append(np.abs(annotation.probability - TRUTH).sum())
        steps.append(step)
    assert [step.reward for step in steps] == approx(-3 * np.diff(errors), abs=0.01)
    assert annotation.trajectory.l1 == approx(np.divide(errors, TRUTH.size))
    assert np.array_equal(reference, TRUTH)
    assert np.array_equal(annotation.mask, segment(IMAGE, scale=1).mask)
    assert f1(annotation.mask, TRUTH) < 1

    annotation.seek(2)
    annotation.trajectory.export(tmp_path / "steps.csv")
    coarse, _, second = read_table(tmp_path / "steps.csv")
    assert float(coarse["l1"]) == approx(errors[0] / TRUTH.size)
    assert (second["action"], int(second["width"])) == (steps[1].action, steps[1].box.width)
    exported = [float(second[name]) for name in ("reward", "value", "p(stop)")]
    assert exported == approx([steps[1].reward, steps[1].value, steps[1].probabilities["stop"]])


def test_a_reference_can_come_late_and_must_fit():
    early, late = Annotation(IMAGE, reference=TRUTH), Annotation(IMAGE)
    for annotation in (early, late):
        annotation.seek(3)
    late.paint(~TRUTH)
    late.trajectory.compare_with(TRUTH * 255)
    assert late.trajectory.rows() == early.trajectory.rows()
    with pytest.raises(CurvirlError, match="reference is 5 x 5 px"):
        Annotation(IMAGE, reference=np.ones((5, 5)))
