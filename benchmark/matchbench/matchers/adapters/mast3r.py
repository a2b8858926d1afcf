"""MASt3R, on the copy of its authors' package in vismatch. It sees each image at the size that it is given."""

from argparse import Namespace
from math import inf
from pathlib import Path
from typing import Any

import numpy as np

from matchbench.matchers.adapters.vendored import import_vendored
from matchbench.matchers.checkpoints import CheckpointSource
from matchbench.matchers.interface import Image, Points, Shape, Size, floored, no_points
from matchbench.matchers.parts import VISMATCH, ImageMatcher
from matchbench.matchers.settings import Setting

PATCH, HEAD_WIDTH = 16, 64
FILE = "MASt3R_ViTLarge_BaseDecoder_512_catmlpdpt_metric.pth"
# The checkpoint holds these as Python source, which the authors' loader evaluates.
ARCHITECTURE = {
    "pos_embed": "RoPE100",
    "patch_embed_cls": "PatchEmbedDust3R",
    "landscape_only": False,
    "img_size": (512, 512),
    "head_type": "catmlp+dpt",
    "output_mode": "pts3d+desc24",
    "depth_mode": ("exp", -inf, inf),
    "conf_mode": ("exp", 1, inf),
    "desc_conf_mode": ("exp", 0, inf),
    "two_confs": True,
}


class Mast3r(ImageMatcher):
    title = "MASt3R"
    summary = (
        "A large 3D reconstruction model, whose dense descriptors are matched reciprocally. "
        "It runs without its optional compiled RoPE kernel, which would make it faster on a GPU"
    )
    licence, commercial = "CC BY-NC-SA 4.0", False
    url, paper = "https://github.com/naver/mast3r", "https://arxiv.org/abs/2406.09756"
    published = (
        CheckpointSource(
            FILE,
            f"https://download.europe.naverlabs.com/ComputerVision/MASt3R/{FILE}",
            "e28f91b488554653e2b46ddae9c78c1143e0bcb2e27d3e26cdb0b717f1568eb2",
        ),
    )
    stack, memory_gib, call_s = VISMATCH, 9, 200
    declared = {
        "stride": Setting(8, "pixels between the points from which it searches", 2, 32),
        "border": Setting(3, "pixels at the edge that get no matches", 0, 32),
    }

    def set_up(self, *checkpoints: Path) -> None:
        import torch

        self.stride, self.border = self.settings["stride"], self.settings["border"]
        with torch.serialization.safe_globals([Namespace]):  # the training options: plain data
            weights = self.backend.read_weights(checkpoints[0], "model")
        sizes: dict[str, int] = {}
        for stage in ("enc", "dec"):  # 1,024 wide and 24 deep, then 768 and 12, in the published file
            width = len(weights[f"{stage}_norm.weight"])
            depth = len({name.split(".")[1] for name in weights if name.startswith(f"{stage}_blocks.")})
            sizes |= {f"{stage}_embed_dim": width, f"{stage}_depth": depth, f"{stage}_num_heads": width // HEAD_WIDTH}
        model = import_vendored("mast3r", "mast3r.model").AsymmetricMASt3R(**ARCHITECTURE, **sizes)
        model.load_state_dict(weights)
        self.model = self.backend.place(model)
        self.reciprocal = import_vendored("mast3r", "mast3r.fast_nn").fast_reciprocal_NNs

    def network_size(self, shape: Shape) -> Size:
        width, height = floored(shape, PATCH)
        if shape[0] == shape[1]:  # the authors crop a square to 4:3
            return floored((3 * width // 4, width), PATCH)
        return width, height

    def match(self, image0: Image, image1: Image) -> tuple[Points, Points]:
        if min(*image0.shape[:2], *image1.shape[:2]) < PATCH:
            return no_points()
        (view0, corner0), (view1, corner1) = self._view(image0, "0"), self._view(image1, "1")
        with self.backend.computing():
            maps = [found["desc"][0].float() for found in self.model(view0, view1)]
        with self.backend.computing(autocast=False):
            points0, points1 = self.reciprocal(
                *maps, self.stride, device=self.backend.device, dist="dot", block_size=2**13
            )
        keep = self._inner(points0, image0.shape) & self._inner(points1, image1.shape)
        return (points0[keep] + corner0).astype(np.float32), (points1[keep] + corner1).astype(np.float32)

    def _view(self, image: Image, instance: str) -> tuple[dict[str, Any], tuple[int, int]]:
        """The central crop as the network takes it, and where its corner lies."""
        width, height = self.network_size(image.shape)
        left, top = image.shape[1] // 2 - width // 2, image.shape[0] // 2 - height // 2
        pixels = self.backend.tensor(image)[:, :, top : top + height, left : left + width] * 2 - 1
        return {"img": pixels, "instance": [instance]}, (left, top)

    def _inner(self, points: Points, shape: Shape) -> Any:
        return ((points >= self.border) & (points < np.subtract(self.network_size(shape), self.border))).all(axis=1)
