"""The back ends other than torch."""

import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from matchbench.errors import Unsupported, UserError
from matchbench.matchers.catalogue import precisions_for, resolve
from matchbench.matchers.exported import cache, runtimes
from matchbench.matchers.exported.backends import BACKENDS
from matchbench.matchers.exported.keypoints import local_maxima
from matchbench.matchers.exported.samples import sample_pair
from matchbench.matchers.loaded import load
from matchbench.matchers.parts import Stack
from matchers.backends import exported

_first, _second = sample_pair(shrink=2)
IMAGES = _first[3:200, :251].copy(), _second[:, 10:183].copy()


def agreement(found, expected):
    same = sum((np.abs(found - row).max(axis=1) < 0.1).any() for row in expected)
    return same / max(len(found), len(expected))


@pytest.mark.parametrize(
    ("family", "settings"),
    [
        ("xfeat", "features=4096"),
        ("xfeat", "ratio=0.9,features=300"),
        ("xfeat-lighterglue", "depth_confidence=0.9"),
        ("aliked", "detection_threshold=0,features=200,nms_radius=3"),
        ("aliked-lightglue", "features=2048"),
        ("aliked-lightglue", "layers=3,depth_confidence=-1,width_confidence=0.5,nms_radius=1"),
        ("disk", "features=200,ratio=0.95"),
        ("disk-lightglue", "features=2048"),
    ],
)
def test_fp32_gives_torchs_matches_on_odd_and_unequal_sizes(family, settings):
    variants = [exported(f"{family}[{settings},backend={backend}]") for backend in ("onnxruntime", "openvino")]
    expected = load(resolve(f"{family}[{settings}]"), "cpu", "fp32", 1).match(*IMAGES).points
    assert len(expected) > 30
    for variant in variants:
        matcher = load(variant, "cpu", "fp32", 1)
        assert matcher.observe(*IMAGES).dtypes == ("float32",)
        assert agreement(matcher.match(*IMAGES).points, expected) >= 0.99
        for blank in (np.zeros((90, 70, 3), np.uint8), np.full((33, 47, 3), 255, np.uint8)):
            assert matcher.match(blank, IMAGES[0]).points.shape[1] == matcher.match(blank, blank).points.shape[1] == 4


@pytest.mark.parametrize(
    ("backend", "precision", "dtype"),
    [("openvino", "bf16", "bfloat16"), ("openvino", "int8", "int8"), ("onnxruntime", "int8", "int8")],
)
def test_a_lower_precision_is_read_back_and_still_matches(backend, precision, dtype):
    variant = exported(f"xfeat[backend={backend}]")
    try:
        matcher = load(variant, "cpu", precision, 1)
    except Unsupported as error:
        pytest.skip(str(error))
    assert matcher.observe(*IMAGES).dtypes[0] == dtype
    points = matcher.match(_first, _first[8:, 16:].copy()).points
    assert np.median(points[:, :2] - points[:, 2:], axis=0) == pytest.approx((16, 8), abs=0.5)


@pytest.mark.parametrize("backend", ["onnxruntime", "openvino"])
def test_a_label_that_the_runtime_does_not_bear_out_is_refused(backend):
    matcher = load(exported(f"xfeat[backend={backend}]"), "cpu", "fp32", 1)
    matcher.matcher.extractor.graphs["dense"].precision = "int8"
    with pytest.raises(Unsupported, match="asked for int8, but computed in float32"):
        matcher.observe(*IMAGES)


@pytest.mark.parametrize(
    ("backend", "device", "precision"),
    [
        ("onnxruntime", "cpu", "bf16"),
        ("onnxruntime", "cuda", "int8"),
        ("openvino", "cpu", "mp"),
        ("tensorrt", "cpu", "fp32"),
    ],
)
def test_what_a_back_end_cannot_do_is_unsupported(backend, device, precision):
    exported("xfeat[backend=onnxruntime]")
    with pytest.raises(Unsupported):
        load(resolve(f"xfeat[backend={backend}]"), device, precision)


def test_bf16_and_int8_get_rows_only_on_request():
    variant = exported("xfeat[backend=onnxruntime]")
    assert (precisions_for(variant, None, "cpu"), precisions_for(variant, None, "cuda:1")) == (
        ["fp32"],
        ["fp32", "fp16"],
    )
    assert precisions_for(resolve("xfeat"), ["bf16", "int8"], "cpu") == ["bf16", "int8"]


@pytest.mark.parametrize("backend", ["onnxruntime", "tensorrt"])
@pytest.mark.filterwarnings("ignore:Specified provider")
def test_a_provider_that_does_not_start_is_a_failure_and_no_cpu_row(backend, monkeypatch):
    variant = exported("xfeat[backend=onnxruntime]")
    onnxruntime = pytest.importorskip("onnxruntime")
    if onnxruntime.get_device() == "GPU":
        pytest.skip("needs a build without CUDA")
    file = cache.graph_folders(variant, "cpu", "fp32")[1] / "compare.onnx"
    with pytest.raises(UserError, match=r"has no \w+ExecutionProvider"):
        BACKENDS[backend].runtime(file, "cuda", "fp32")
    listed = [*onnxruntime.get_available_providers(), "CUDAExecutionProvider", "TensorrtExecutionProvider"]
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: listed)
    with pytest.raises(UserError, match="could not start"):
        BACKENDS[backend].runtime(file, "cuda", "fp32")


def test_tensorrt_is_given_a_range_for_every_free_axis(monkeypatch):
    monkeypatch.setattr(runtimes.TensorRt, "load", lambda self: None)
    folders = [
        f
        for name in ("xfeat", "aliked-lightglue")
        for f in cache.graph_folders(exported(f"{name}[backend=onnxruntime]"), "cpu", "fp32")
    ]
    files = [
        file
        for folder in folders
        for file in folder.glob("*.onnx")
        if file.stem != "dense" and file.stem[-1] not in "12345678"
    ]
    assert len(files) == 7
    for file in files:
        (name, options), _ = runtimes.TensorRt(file, "cuda", "fp32").providers()
        shapes = [each.partition(":")[2] for each in options["trt_profile_max_shapes"].split(",")]
        assert name == "TensorrtExecutionProvider" and all(axis.isdecimal() for s in shapes for axis in s.split("x"))


def test_the_measuring_process_has_neither_torch_nor_telemetry():
    cache.graph_folders(exported("xfeat[backend=openvino]"), "cpu", "fp32")
    script = """
import os, sys, numpy, matchbench
del os.environ["ORT_DISABLE_TELEMETRY"]
image = numpy.random.default_rng(0).integers(0, 255, (64, 64, 3), "uint8")
for backend in ("openvino", "onnxruntime"):
    matchbench.load(f"xfeat[backend={backend}]", device="cpu").observe(image, image)
print([name for name, module in sys.modules.items() if module and name.startswith(("torch", "openvino_telemetry"))])
print(os.environ["ORT_DISABLE_TELEMETRY"])
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "[]\n1\n"


def test_lightglues_layers_share_their_memory():
    cache.graph_folders(exported("xfeat-lighterglue[backend=onnxruntime]"), "cpu", "fp32")
    script = """
import matchbench, psutil
from matchbench.matchers.exported.samples import sample_pair
matchbench.load("xfeat-lighterglue[backend=onnxruntime]", device="cpu").match(*sample_pair())
print(psutil.Process().memory_info().rss / 2**30)
"""
    assert float(subprocess.run([sys.executable, "-c", script], capture_output=True).stdout) < 0.55


def test_a_missing_extra_or_a_failed_export_is_one_paragraph(tmp_path, monkeypatch):
    exported("xfeat[backend=openvino]")
    import torch

    torch.save({"other": torch.zeros(1)}, tmp_path / "wrong.pt")
    with pytest.raises(UserError, match=r"^xfeat could not be exported for fp32\. [^\n]*Missing key[^\n]*$"):
        load(resolve(f"xfeat[backend=openvino,checkpoint={tmp_path / 'wrong.pt'}]"), "cpu", "fp32")
    monkeypatch.setattr(Stack, "installed", False)
    with pytest.raises(UserError, match=r"xfeat\[backend=openvino\] needs the openvino extra"):
        load(resolve("xfeat[backend=openvino]"), "cpu", "fp32")


def test_graphs_are_shared_by_variants_but_not_by_checkpoints():
    def where(spec, precision="fp32"):
        return cache.locations(exported(spec), precision)

    plain = where("aliked-lightglue[backend=openvino]")
    assert plain == where("aliked-lightglue[backend=onnxruntime,features=100,layers=2]", "bf16")
    assert plain[0] == where("aliked[backend=openvino]")[0] != where("aliked[backend=openvino,model=aliked-n32]")[0]
    assert plain[0] != where("aliked[backend=openvino]", "int8")[0] != where("aliked[backend=onnxruntime]", "int8")[0]


@given(st.integers(0, 10**6), st.integers(1, 3), st.integers(1, 14), st.integers(1, 14), st.sampled_from([3, 10**6]))
def test_local_maxima_are_those_of_a_plain_search(seed, radius, height, width, levels):
    scores = np.random.default_rng(seed).integers(0, levels, (height, width)).astype(np.float32)
    expected = [
        y * width + x
        for y in range(radius, height - radius)
        for x in range(radius, width - radius)
        if scores[y - radius : y + radius + 1, x - radius : x + radius + 1].argmax() == (2 * radius + 1) ** 2 // 2
        and scores[y, x] > 1
    ]
    assert local_maxima(scores, radius, 1).tolist() == expected
