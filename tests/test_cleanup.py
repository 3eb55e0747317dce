import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter
from skimage.measure import label

from napari_curvirl.agent import cleanup
from napari_curvirl.agent.settings import CleanUp, Settings


def cleaned(probability, **wanted):
    probability = probability.astype(np.float16)
    settings = Settings(clean_up=CleanUp(**wanted))
    where, values = cleanup.clean_up(probability, settings, resampled=False)
    probability[where] = values
    return probability > 0.5


@pytest.fixture
def broken():
    """A line with a gap of 8 px."""
    probability = np.zeros((60, 200))
    probability[29:32, 5:96] = probability[29:32, 104:160] = 0.9
    return probability


@pytest.mark.parametrize("tile", [1024, 100])
def test_a_bridge_takes_the_likeliest_way(broken, monkeypatch, tile):
    monkeypatch.setattr(cleanup, "TILE", tile)
    broken[25:40, 90:110] = np.maximum(broken[25:40, 90:110], 0.02)
    broken[32, 96:104] = 0.3
    added = cleaned(broken, bridge_cost=8) & (broken < 0.5)
    assert np.array_equal(added, broken == 0.3)


def test_what_is_separate_in_the_image_stays_separate(broken):
    assert np.array_equal(cleaned(broken, bridge_cost=8, faint_threshold=0.15), broken > 0.5)


def test_faint_lines_are_followed_and_specks_dropped(broken):
    broken[32:55, 50] = 0.2
    broken[5:8, 5:8] = 0.9
    mask = cleaned(broken, faint_threshold=0.15, smallest_piece=20)
    assert mask[33:54, 50].all() and not mask[:10].any() and mask[broken > 0.5][9:].all()


@given(st.integers(0, 1000))
def test_bridges_only_join(seed):
    noise = gaussian_filter(np.random.default_rng(seed).normal(size=(80, 90)), 2)
    probability = 1 / (1 + np.exp(3 - 15 * noise))
    before, after = cleaned(probability), cleaned(probability, bridge_cost=8)
    pieces = label(after)
    assert after[before].all() and set(pieces[after]) == set(pieces[before])
    assert pieces.max() < label(before).max()
