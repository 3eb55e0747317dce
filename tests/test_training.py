import itertools
import shutil
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from napari_curvirl import Annotation, segment
from napari_curvirl.agent.checkpoint import read_model
from napari_curvirl.agent.model import Model, Settings
from napari_curvirl.agent.policies import STOP
from napari_curvirl.files.datasets import read_dataset
from napari_curvirl.files.models import model_folder
from napari_curvirl.training import actor_critic, simulator, trainer
from napari_curvirl.training.augment import Source
from napari_curvirl.training.job import Job
from napari_curvirl.training.supervised import Supervised
from tests.pictures import curves, f1, load, rectangle, save


@pytest.fixture
def one_update_a_second(monkeypatch):
    """A clock by which a budget buys the same training on any machine."""
    ticks = itertools.count()
    monkeypatch.setattr(trainer, "time", SimpleNamespace(monotonic=lambda: next(ticks)))


@pytest.mark.usefixtures("one_update_a_second")
def test_training_from_nothing_learns_the_lines(curvirl, dataset, tmp_path):
    out = tmp_path / "new"
    result = curvirl("train", dataset, "--out", out, "--from", "none", "--minutes", 1.5)
    assert result.exit_code == 0
    assert "U-Nets" in result.stderr and "Policy" in result.stderr
    image, truth = curves(seed=9)
    assert f1(segment(image, out).mask, truth) > 0.7
    assert {path.name for path in out.iterdir()} == {
        "README.md",
        "model.json",
        "weights.safetensors",
    }
    assert str(tmp_path) not in (out / "README.md").read_text()


@pytest.mark.usefixtures("one_update_a_second")
def test_a_seed_fixes_the_result_and_every_network_learns(dataset, tmp_path):
    def weights(name, seed):
        list(trainer.train(Job((dataset,), tmp_path / name, 0.6, seed=seed, device="cpu")))
        return read_model(tmp_path / name).state_dict()

    first, again, other = weights("a", 1), weights("b", 1), weights("c", 2)
    start = read_model(model_folder("retina")).state_dict()
    assert all(torch.equal(first[name], again[name]) for name in first)
    for changed_from in (start, other):
        changed = {name for name in first if not torch.equal(first[name], changed_from[name])}
        parts = {name.split(".")[0] for name in changed}
        assert parts == {"global_unet", "local_unet", "attention", "jump"}


@pytest.mark.usefixtures("one_update_a_second")
@pytest.mark.parametrize("stop_after", [0.4, 0.89])
def test_an_interrupted_run_resumes(curvirl, dataset, tmp_path, stop_after):
    job = Job((dataset,), tmp_path / "new", minutes=0.4)
    reports = trainer.train(job)
    reached = next(report.fraction for report in reports if report.fraction > stop_after)
    reports.close()
    other = curvirl("train", dataset, "--out", job.out, "--minutes", 3)
    assert other.exit_code == 1 and "another run" in other.stderr
    fractions = [report.fraction for report in trainer.train(job) if report.fraction]
    assert min(fractions) > reached and fractions[-1] == 1
    assert Annotation(curves()[0], job.out).mask.any()


def test_unreviewed_pixels_teach_nothing(dataset):
    def first_losses():
        torch.manual_seed(0)
        sources = [Source.of(each, None) for each in read_dataset(dataset)]
        return Supervised(Model(Settings()), sources).update(np.random.default_rng(0))

    reviewed = rectangle((200, 240), 0, 0, 200, 120)
    for mask in (dataset / "masks").iterdir():
        save(dataset / "reviewed" / mask.name, reviewed)
    before = first_losses()
    for mask in (dataset / "masks").iterdir():
        save(mask, (load(mask) > 0) | rectangle((200, 240), 0, 123, 200, 117))
    assert first_losses() == before


def test_the_policy_learns_where_the_gain_is_and_when_to_stop(monkeypatch):
    """In each scene one block of cells gains from refining, and only its features say so."""

    def scene(_frozen, _sources, rng):
        corner = rng.integers(0, simulator.GRID - 7, 2)
        gain = torch.from_numpy(rectangle((simulator.GRID,) * 2, *corner, 7, 7)).float()[None]
        return simulator.Tables(
            holistic=gain[..., None].expand(-1, -1, -1, 48) - 0.5,
            field=torch.ones_like(gain),
            summaries=torch.zeros(*gain.shape, 4, 3),
            errors=gain[..., None] * torch.tensor([1.0, 0, 0, 0]),
        )

    def decide(tables, unrefined, memory=None):
        features = model.attention.embed(tables.holistic)
        attention = model.attention(features, tables.summaries[..., 0, :], unrefined)
        return model.jump(model.jump.patch_means(attention), attention, features, memory)

    monkeypatch.setattr(actor_critic, "tabulate", scene)
    monkeypatch.setattr(simulator, "PRICE", 1.0)
    monkeypatch.setattr(actor_critic, "MAX_SCENES", 20)
    torch.manual_seed(0)
    model, rng = Model(Settings()), np.random.default_rng(0)
    learner = actor_critic.ActorCritic(model, [], enough=lambda: False)
    learner.optimiser.param_groups[0]["lr"] = learner.learning_rate
    for _ in range(200):
        learner.update(rng)
    tables = scene(None, None, rng)
    gain = tables.errors[..., 0]
    before = decide(tables, tables.field)
    after = decide(tables, 1 - 0.9 * gain, before.memory)
    assert gain.flatten()[before.best_cells].all()
    assert before.kind_logits.softmax(1)[0, STOP] < 0.5 < after.kind_logits.softmax(1)[0, STOP]
    assert before.value > after.value


@pytest.mark.parametrize(
    ("spoil", "named"),
    [
        (lambda folder: shutil.rmtree(folder), "dataset is not a dataset"),
        (lambda folder: (folder / "images/1.png").unlink(), "1.png"),
        (lambda folder: (folder / "masks/1.png").write_text("text"), "1.png"),
        (lambda folder: save(folder / "masks/1.png", np.ones((9, 9), bool)), "1.png is 9 x 9 px"),
        (lambda folder: save(folder / "masks/1.tif", curves()[1]), "1.tif"),
        (lambda folder: save(folder / "masks/1.png", ~curves()[1]), "1.png looks inverted"),
        (lambda folder: [save(p, load(p) * 0) for p in (folder / "masks").iterdir()], "empty"),
    ],
)
def test_bad_data_is_named_before_training(curvirl, dataset, tmp_path, spoil, named):
    spoil(dataset)
    result = curvirl("train", dataset, "--out", tmp_path / "new")
    assert result.exit_code == 1 and named in result.stderr
    assert not (tmp_path / "new").exists()


def test_a_model_is_never_replaced(curvirl, dataset, model_copy):
    before = (model_copy / "weights.safetensors").read_bytes()
    assert "holds a model" in curvirl("train", dataset, "--out", model_copy).stderr
    assert (model_copy / "weights.safetensors").read_bytes() == before
