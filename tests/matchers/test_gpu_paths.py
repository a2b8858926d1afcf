"""What adapters do for the sake of a GPU, a large image or half precision, checked without a GPU."""

from types import SimpleNamespace

import numpy as np
import pytest

from matchbench.matchers.catalogue import resolve
from matchbench.matchers.loaded import load
from matchbench.matchers.parts import Features


@pytest.fixture(params=["eloftr", "matchanything"])
def eloftr(request, tmp_path):
    pytest.importorskip("kornia", minversion="0.10")
    from matchers.random_weights import with_random_weights

    return with_random_weights(request.param, tmp_path)


def test_positions_in_an_image_above_832_px_are_scaled_to_that_range(eloftr):
    running = load(eloftr, "cpu", "fp32", threads=1)
    for width, scale in ((832, 1), (1664, 0.5), (64, 1)):
        running.match(*np.zeros((2, 32, width, 3), np.uint8))
        for layer in running.matcher.model.loftr_coarse.layers[::2]:
            assert layer.rope_pos_enc.sin[0, 0, 0, 0].item() == pytest.approx(np.sin(scale), abs=1e-3)


def test_features_that_overflow_in_half_precision_are_zeroed(eloftr, photo):
    def overflow(layer, inputs, features):
        features[0, :, 0, 0] = np.nan

    running = load(eloftr, "cpu", "mp", threads=1)
    running.matcher.model.loftr_coarse.layers[-1].register_forward_hook(overflow)
    assert len(running.match(photo[:64, :64].copy(), photo[:64, :64].copy()).points) > 0


def test_colmaps_gpu_matcher_is_sized_to_the_keypoints(monkeypatch):
    pycolmap = pytest.importorskip("pycolmap")
    capacities = []

    def create(options, device):
        capacities.append(options.max_num_matches)
        return SimpleNamespace(match=lambda *_: np.zeros((0, 2), int))

    monkeypatch.setattr(pycolmap, "has_cuda", True)
    monkeypatch.setattr(pycolmap, "FeatureExtractor", SimpleNamespace(create=lambda *_: None))
    monkeypatch.setattr(pycolmap, "FeatureMatcher", SimpleNamespace(create=create))
    matcher = load(resolve("sift-colmap"), "cuda", "native").matcher
    for counts in ((300, 900), (1000, 20), (9000, 5), (300, 300)):
        matcher.match_features(*(Features(np.zeros((count, 2)), None) for count in counts))
    assert capacities == [1024, 9216, 512]
