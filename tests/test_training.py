import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
from skimage.morphology import skeletonize

from napari_curvirl import Annotation, segment
from napari_curvirl.agent.checkpoint import read_model
from napari_curvirl.agent.model import Model
from napari_curvirl.agent.settings import Settings
from napari_curvirl.files.datasets import open_dataset
from napari_curvirl.files.models import model_folder
from napari_curvirl.training import trainer
from napari_curvirl.training.augment import Augmentation, Source
from napari_curvirl.training.job import Job
from napari_curvirl.training.learner import Lesson
from napari_curvirl.training.recipes import RECIPES
from napari_curvirl.training.supervised import BothUNets
from tests.pictures import curves, f1, load, read_table, rectangle, save


@pytest.mark.usefixtures("one_update_a_second")
def test_training_from_nothing_learns_the_lines(curvirl, dataset, tmp_path):
    out = tmp_path / "new"
    result = curvirl("train", dataset, "--out", out, "--from", "none", "--minutes", 1.5)
    assert result.exit_code == 0
    assert "U-Nets" in result.stderr and "Policy" in result.stderr
    image, truth = curves(seed=9)
    assert f1(segment(image, out).mask, truth) > 0.7
    annotation = Annotation(image, out, mask=np.zeros_like(truth))
    annotation.trace([np.argwhere(skeletonize(truth))[300]])
    assert annotation.mask.sum() > 100 and truth[annotation.mask].mean() > 0.7
    annotation.accept(annotation.suggestions()[0])
    assert truth[annotation.mask].mean() > 0.7
    assert {path.name for path in out.iterdir()} == {
        "README.md",
        "model.json",
        "training-log.csv",
        "weights.safetensors",
    }
    assert str(tmp_path) not in (out / "README.md").read_text()
    last = [row for row in read_table(out / "training-log.csv") if row["stage"] == "Policy jump"][
        -1
    ]
    assert float(last["entropy"]) > 0 and float(last["TD error"]) > 0 and last["return"]


@pytest.mark.usefixtures("one_update_a_second")
def test_a_seed_fixes_the_result_and_every_network_learns(dataset, tmp_path, monkeypatch):
    recipe = RECIPES["retina"]
    evenly = tuple(replace(stage, adapting=1 / 5) for stage in recipe.stages)
    monkeypatch.setitem(RECIPES, "retina", replace(recipe, stages=evenly))

    def weights(name, seed):
        list(trainer.train(Job((dataset,), tmp_path / name, 0.5, seed=seed, device="cpu")))
        return read_model(tmp_path / name).state_dict()

    first, again, other = weights("a", 1), weights("b", 1), weights("c", 2)
    start = read_model(model_folder("retina")).state_dict()
    assert all(torch.equal(first[name], again[name]) for name in first)
    for changed_from in (start, other):
        changed = {name for name in first if not torch.equal(first[name], changed_from[name])}
        parts = {name.split(".")[0] for name in changed}
        assert parts == {"global_unet", "local_unet", "tracer", "jump", "walk", "ranker"}


@pytest.mark.usefixtures("one_update_a_second")
@pytest.mark.parametrize("stop_after", [0.85, 0.95])
def test_an_interrupted_run_resumes(curvirl, dataset, tmp_path, stop_after):
    job = Job((dataset,), tmp_path / "new", minutes=0.9, start="none")
    reports = trainer.train(job)
    reached = next(report.fraction for report in reports if report.fraction > stop_after)
    reports.close()
    other = curvirl("train", dataset, "--out", job.out, "--minutes", 3)
    assert other.exit_code == 1 and "another run" in other.stderr
    fractions = [report.fraction for report in trainer.train(job) if report.fraction]
    assert min(fractions) > reached and fractions[-1] == 1
    image, truth = curves(seed=9)
    assert f1(Annotation(image, job.out).mask, truth) > 0.6  # out of reach after the stop alone


@pytest.mark.usefixtures("one_update_a_second")
def test_a_model_adapted_to_other_pictures_assumes_no_tree(curvirl, dataset, tmp_path):
    curvirl("train", dataset, "--out", tmp_path / "new", "--minutes", 0.05)
    settings = read_model(tmp_path / "new").settings
    assert not settings.clean_up.bridge_cost and not settings.probes_scale


def test_unreviewed_pixels_teach_nothing(dataset):
    def first_losses():
        torch.manual_seed(0)
        sources = [Source.of(each, Settings()) for each in open_dataset(dataset)]
        lesson = Lesson(Model(Settings()), [sources], 0, lambda: 0)
        return BothUNets(lesson, Augmentation()).update(np.random.default_rng(0))

    reviewed = rectangle((200, 240), 0, 0, 200, 120)
    for mask in (dataset / "masks").iterdir():
        save(dataset / "reviewed" / mask.name, reviewed)
    before = first_losses()
    for mask in (dataset / "masks").iterdir():
        save(mask, (load(mask) > 0) | rectangle((200, 240), 0, 123, 200, 117))
    assert first_losses() == before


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
