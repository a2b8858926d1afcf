"""Run by test_simulated_cuda.py, in a process of its own."""

import shutil

import numpy as np
import pytest
import torch

from matchbench.matchers.builtin import BUILTINS
from matchbench.matchers.catalogue import resolve, survey
from matchbench.matchers.loaded import load
from matchers.random_weights import with_random_weights


def test_the_simulation_shows_overflow_mixed_devices_and_mixed_dtypes():
    large = torch.full((2, 2), 300.0, device="cuda")
    with torch.autocast("cuda", torch.float16):
        assert (large @ large).isinf().all() and large.sum().dtype == torch.float32
    with pytest.raises(RuntimeError, match="same device"):
        large + torch.ones(2, 2)
    with pytest.raises(RuntimeError, match="one dtype"):
        large @ large.half()


@pytest.mark.parametrize("name", [name for name, b in BUILTINS.items() if b.parts[0].published and b.stack.installed])
def test_every_precision_runs_on_the_gpu_and_finds_matches(name, photo, tmp_path):
    trained = any(found.ready for found in survey() if found.name == name)
    ready = resolve(name) if trained else with_random_weights(name, tmp_path)
    images = photo[60:157, 100:215].copy(), photo[52:165, 108:205].copy()
    for precision in BUILTINS[name].stack.precisions:
        matcher = load(ready, "cuda", precision, threads=1)
        observed = matcher.observe(*images)
        assert (observed.device, "float16" in observed.dtypes) == ("cuda", precision != "fp32")
        points = matcher.match(*images).points
        assert len(points) > 0 and points.dtype == np.float32, precision
        if trained:
            assert np.median(points[:, :2] - points[:, 2:], axis=0) == pytest.approx((8, -8), abs=1), precision
    shutil.rmtree(tmp_path)  # RoMa's checkpoints take 1.6 GB


@pytest.mark.skipif(not BUILTINS["dkm"].stack.installed, reason="needs vismatch's networks")
def test_dkm_survives_features_whose_products_overflow_in_half_precision(photo, tmp_path):
    running = load(with_random_weights("dkm", tmp_path), "cuda", "mp", threads=1)
    for projection in running.matcher.model.decoder.proj.values():
        projection.register_forward_hook(lambda _, __, maps: (maps / maps.float().std() * 13).half())
    assert len(running.match(photo[:64, :96].copy(), photo[8:72, :96].copy()).points) > 0
