"""The mapping between images and networks, with stand-in networks whose answers are exact."""

from types import SimpleNamespace

import numpy as np
import pytest

from matchbench.errors import UserError

torch = pytest.importorskip("torch")
from matchbench.matchers.adapters.mast3r import Mast3r  # noqa: E402
from matchbench.matchers.adapters.warp import WarpMatcher  # noqa: E402

IMAGES = np.zeros((313, 1471, 3), np.uint8), np.zeros((339, 257, 3), np.uint8)
CORNERS = [[[-0.5, -0.5], [1470.5, 312.5]], [[-0.5, -0.5], [256.5, 338.5]]]


def without_network(adapter, precision, **attributes):
    matcher = object.__new__(adapter)
    vars(matcher).update(attributes, device="cpu", precision=precision)
    return matcher


@pytest.mark.parametrize("precision", ["fp32", "fp16"])
@pytest.mark.parametrize(("name", "width"), [("Loftr", 1464), ("Eloftr", 1440)])
def test_the_corners_of_a_resized_image_map_to_the_corners(name, width, precision):
    pytest.importorskip("kornia", minversion="0.10")
    from matchbench.matchers.adapters import loftr

    def corners(data):
        assert data["image0"].shape[-1] == width
        sizes = [data[f"image{side}"].shape[:1:-1] for side in (0, 1)]
        return {f"keypoints{side}": torch.tensor([(0, 0), size]) - 0.5 for side, size in enumerate(sizes)}

    points = loftr.SemiDense.match(without_network(getattr(loftr, name), precision, model=corners), *IMAGES)
    np.testing.assert_array_equal(points, CORNERS)


def test_a_warp_in_half_precision_is_scaled_in_a_wider_one():
    warp = torch.tensor([[-1, -1, -1, -1], [1, 1, 1, 1]], dtype=torch.float16)
    model = SimpleNamespace(sample=lambda warp, certainty, count: (warp, certainty))
    matcher = without_network(
        WarpMatcher, "mp", model=model, settings={"samples": 2}, warp=lambda *_: (warp, torch.ones(2))
    )
    np.testing.assert_array_equal(matcher.match(*IMAGES), CORNERS)
    matcher.warp = lambda *_: (warp, torch.zeros(2))
    assert len(matcher.match(*IMAGES)[0]) == 0
    matcher.warp = lambda *_: (warp, torch.tensor([1, torch.nan]))
    with pytest.raises(UserError, match="not finite in mp"):
        matcher.match(*IMAGES)


@pytest.mark.parametrize("shape", [(313, 471, 3), (339, 257, 3), (160, 160, 3)])
def test_a_point_of_a_central_crop_maps_to_the_same_pixel(shape):
    def brightest(*maps, **_):
        return [torch.nonzero(found[..., 0] == 1).flip(1).numpy() for found in maps[:2]]

    image = np.zeros(shape, np.uint8)
    image[70, 101] = 255
    matcher = without_network(Mast3r, "fp32", stride=8, border=3, reciprocal=brightest)
    matcher.model = lambda *views: [{"desc": view["img"].permute(0, 2, 3, 1)} for view in views]
    np.testing.assert_array_equal(matcher.match(image, image[5:, 9:].copy()), [[[101, 70]], [[92, 65]]])


def test_dkm_gets_normalised_pictures_where_its_copy_would_not_normalise():
    from PIL import Image

    from matchbench.matchers.adapters.dkm import IMAGENET, Dkm

    mean, deviation = torch.tensor(IMAGENET)[..., None, None]
    pictures = Image.new("RGB", (30, 20), "white"), Image.new("RGB", (9, 40), "black")
    matcher = without_network(Dkm, "fp32", _mean=mean, _deviation=deviation, _pictures=pictures, _forward=lambda b: b)
    batch = matcher._forward_on_pictures({"query": torch.zeros(1, 3, 6, 8)})
    assert batch["query"].shape == batch["support"].shape == (1, 3, 6, 8)
    assert batch["query"][0, :, 0, 0].tolist() == pytest.approx([2.2489, 2.4286, 2.64], abs=1e-4)
    assert batch["support"][0, :, 0, 0].tolist() == pytest.approx([-2.1179, -2.0357, -1.8044], abs=1e-4)


@pytest.mark.parametrize(
    ("published", "ours"),
    [
        ("efficientloftr.backbone.stages.0.blocks.0.conv1.norm.bias", "backbone.layer0.rbr_dense.bn.bias"),
        ("efficientloftr.backbone.stages.3.blocks.13.conv2.conv.weight", "backbone.layer3.13.rbr_1x1.conv.weight"),
        (
            "efficientloftr.local_feature_transformer.layers.3.cross_attention.attention.o_proj.weight",
            "loftr_coarse.layers.7.merge.weight",
        ),
        (
            "efficientloftr.local_feature_transformer.layers.1.self_attention.aggregation.norm.bias",
            "loftr_coarse.layers.2.norm1.bias",
        ),
        ("refinement_layer.out_conv_layers.0.batch_norm.bias", "fine_preprocess.layer2_outconv2.1.bias"),
    ],
)
def test_matchanythings_published_names_become_kornias(published, ours):
    pytest.importorskip("kornia", minversion="0.10")
    from matchbench.matchers.adapters.matchanything import MatchAnything

    assert without_network(MatchAnything, "fp32").renamed(published) == ours
