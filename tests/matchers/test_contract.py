"""What every built-in matcher must do: with its real weights where they are here, and otherwise with random ones.

With MATCHBENCH_TEST_DEVICE=cuda it runs on the GPU, and every test in every precision.
"""

import os

import numpy as np
import pytest
from PIL import Image

from matchbench.errors import Unsupported
from matchbench.matchers.builtin import BUILTINS
from matchbench.matchers.catalogue import resolve, survey, usable_precisions
from matchbench.matchers.loaded import load
from matchbench.matchers.settings import split_variant
from matchers.backends import exported

DEVICE = os.environ.get("MATCHBENCH_TEST_DEVICE", "cpu")
REAL = {found.name for found in survey() if found.ready}
LEARNED = [name for name, builtin in BUILTINS.items() if builtin.parts[0].published]


EXPORTED = ["xfeat[backend=openvino]", "aliked-lightglue[backend=onnxruntime]", "disk[backend=onnxruntime]"]


def runs_in(matcher):
    return usable_precisions(matcher, DEVICE)[: 1 if DEVICE == "cpu" else None]


@pytest.fixture(scope="module", params=[*BUILTINS, *EXPORTED])
def ready(request, tmp_path_factory):
    name = split_variant(request.param)[0]
    builtin = BUILTINS[name]
    if request.param in EXPORTED:
        yield exported(request.param, DEVICE)
        return
    if not builtin.stack.installed:
        pytest.skip(f"needs {builtin.stack.advice}")
    if name in REAL:
        yield resolve(name)
        return
    from matchers.random_weights import with_random_weights

    made = with_random_weights(name, tmp_path_factory.mktemp("random"))
    yield made
    for path in made.weights:
        path.unlink()


@pytest.fixture(scope="module", params=[0] if DEVICE == "cpu" else [0, 1, 2, 3], ids="precision{}".format)
def matcher(ready, request):
    if request.param >= len(runs_in(ready)):
        pytest.skip("has no further precision")
    return load(ready, DEVICE, runs_in(ready)[request.param], threads=1)


@pytest.fixture
def trained(matcher):
    if matcher.resolved.spec not in REAL:
        pytest.skip("needs its real weights in MATCHBENCH_WEIGHTS")
    return matcher


def crop(photo, left, top, width, height):
    return photo[top : top + height, left : left + width].copy()


def tolerance_px(matcher):
    """XFeat* refines cells 6 and 13 px wide. In BF16, the median of XFeat's whole pixels can be the next one."""
    return 1 if matcher.name == "xfeat-star" or (matcher.name, matcher.precision) == ("xfeat", "bf16") else 0.25


def seeded(matcher, *images):
    matcher.seed(1)
    return matcher.match(*images)


def test_odd_unequal_and_portrait_sizes_give_the_same_matches_each_time(matcher, photo):
    images = crop(photo, 100, 60, 151, 113), crop(photo, 108, 44, 117, 145)
    points, dropped, _ = seeded(matcher, *images)
    assert len(points) > 0
    assert points.dtype == np.float32
    assert dropped <= len(points) // 4
    seeded(matcher, images[1], images[0])
    np.testing.assert_array_equal(seeded(matcher, *images).points, points)
    np.testing.assert_array_equal(images[0], crop(photo, 100, 60, 151, 113))
    if matcher.resolved.sparse:
        features = [matcher.extract(image) for image in images]
        for _ in range(2):
            np.testing.assert_array_equal(matcher.match_features(*features, *(i.shape for i in images)).points, points)


@pytest.mark.parametrize("kind", ["flat", "noise", "sliver"])
def test_images_with_nothing_to_match_do_no_harm(matcher, photo, kind):
    image = {
        "flat": np.full((64, 96, 3), 128, np.uint8),
        "noise": np.random.default_rng(0).integers(0, 256, (56, 128, 3), np.uint8),
        "sliver": crop(photo, 0, 0, 128, 9),
    }[kind]
    for other in (image, crop(photo, 100, 60, 96, 64)):
        points = matcher.match(image, other).points
        assert points.shape[1] == 4
        if kind == "flat" and matcher.resolved.spec not in LEARNED:
            assert len(points) == 0


@pytest.mark.parametrize("precision", ["native", "fp32", "mp", "fp16", "bf16"])
def test_each_precision_is_what_it_says_or_is_unsupported(ready, photo, precision):
    if ready.backend != "torch":
        pytest.skip("has its own test")
    if precision not in ready.info.precisions:
        with pytest.raises(Unsupported, match=precision):
            load(ready, DEVICE, precision, threads=1)
        return
    try:
        running = load(ready, DEVICE, precision, threads=1)
    except Unsupported as error:
        assert precision == "bf16"
        pytest.skip(str(error))
    image = crop(photo, 180, 60, 64, 64)
    observed = running.observe(image, image)
    assert observed.device == (DEVICE if ready.info.name in LEARNED else running.matcher.device)
    if precision == "native":
        assert observed.dtypes is None
    elif precision == "fp32":
        assert observed.dtypes == ("float32",)
    else:
        assert observed.dtypes[0] == ("bfloat16" if precision == "bf16" else "float16")
        assert observed.half_share > (0.5 if precision == "bf16" else 0.8)
    if precision != "native":
        points = seeded(running, image, image).points
        assert points.dtype == np.float32
        if ready.info.name in REAL and ready.sparse:
            assert len(points) >= 5
            assert np.median(np.abs(points[:, :2] - points[:, 2:])) < 0.25


def test_the_network_sees_the_resolution_that_was_asked_for(matcher):
    if not matcher.matcher.network_size((96, 128, 3)):
        pytest.skip("has no network, or sees several sizes")
    sizes = [matcher.matcher.network_size((3 * side // 4, side, 3)) for side in (128, 256, 512, 1024)]
    fixed = {"dkm": (128, 96), "roma": (64, 64)}.get(matcher.resolved.info.name)
    assert sizes == ([fixed] * 4 if fixed else [(128, 96), (256, 192), (512, 384), (1024, 768)])


@pytest.mark.parametrize(
    ("size0", "size1", "shift"),
    [((471, 313), (339, 257), (37, 21)), ((128, 72), (128, 72), (13, 2))],
    ids=["odd", "wide"],
)
def test_a_shift_is_recovered(trained, photo, size0, size1, shift):
    points = seeded(trained, crop(photo, 60, 90, *size0), crop(photo, 60 + shift[0], 90 + shift[1], *size1)).points
    assert len(points) >= 2  # ORB's border leaves it ten rows of the wide pair
    assert np.median(points[:, :2] - points[:, 2:], axis=0) == pytest.approx(shift, abs=tolerance_px(trained))


def test_a_doubling_of_scale_is_recovered(trained, photo):
    large = crop(photo, 100, 40, 320, 256)
    small = np.array(Image.fromarray(large).reduce(2))
    points = seeded(trained, small, large).points
    errors = points[:, 2:] - ((points[:, :2] + 0.5) * 2 - 0.5)
    right = errors[np.abs(errors).max(axis=1) < 6]
    assert len(right) >= 15
    assert np.abs(np.median(right, axis=0)).max() < 1
