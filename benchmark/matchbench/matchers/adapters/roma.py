"""RoMa, on the copy of its authors' package in vismatch."""

from functools import partial
from pathlib import Path
from types import SimpleNamespace

from PIL import Image as Picture

from matchbench.matchers.adapters.vendored import import_vendored
from matchbench.matchers.adapters.warp import COARSE, FINE, SAMPLES, WarpMatcher
from matchbench.matchers.checkpoints import CheckpointSource
from matchbench.matchers.interface import Tensor
from matchbench.matchers.settings import Setting


class Roma(WarpMatcher):
    title = "RoMa"
    summary = "DKM's successor, with DINOv2 features. It works at a fixed size"
    licence = "MIT (RoMa), Apache-2.0 (DINOv2)"
    url, paper = "https://github.com/Parskatt/RoMa", "https://arxiv.org/abs/2305.15404"
    published = (
        CheckpointSource(
            "roma_outdoor.pth",
            "https://github.com/Parskatt/storage/releases/download/roma/roma_outdoor.pth",
            "c7a45c80d41ad788a63c641d1b686d7cb3f297f40097c6f4e75039889e5cc8ba",
        ),
        CheckpointSource(
            "dinov2_vitl14_pretrain.pth",
            "https://dl.fbaipublicfiles.com/dinov2/dinov2_vitl14/dinov2_vitl14_pretrain.pth",
            "d5383ea8f4877b2472eb973e0fd72d557c7da5d3611bd527ceeb1d7162cbf428",
        ),
    )
    memory_gib, call_s, aspect = 10, 120, 1
    declared = {
        "coarse_size": Setting(560, f"{COARSE}, as a square", 56, 1120, step=14),
        "fine_size": Setting(864, FINE, 64, 2048, step=8),
        "samples": SAMPLES,
    }

    def set_up(self, *checkpoints: Path) -> None:
        import torch

        self.model = import_vendored("RoMa", "romatch").roma_outdoor(
            self.backend.device,
            *map(self.backend.read_weights, checkpoints),
            coarse_res=self.size("coarse_size"),
            upsample_res=self.size("fine_size"),
            amp_dtype=torch.float32,  # of DINOv2's weights
        )
        # RoMa picks its own regions for autocast, but turns it on for any GPU and off for any CPU.
        mixed, half = self.backend.mixed, self.backend.half
        for name in ("encoders", "transformer", "matcher"):
            module = import_vendored("RoMa", f"romatch.models.{name}")
            module.get_autocast_params = lambda *_, **__: (self.device, mixed, half)
        encoder = self.model.encoder
        encoder.forward = torch.autocast(self.device, half, enabled=mixed)(encoder.forward)
        matcher = import_vendored("RoMa", "romatch.models.matcher")
        matcher.kde = partial(matcher.kde, half=self.precision == "mp" and self.device == "cuda")
        matcher.Image = SimpleNamespace(open=lambda picture: picture)  # its second pass expects files

    def warp(self, picture0: Picture.Image, picture1: Picture.Image) -> tuple[Tensor, Tensor]:
        with self.backend.computing(autocast=False):
            warp, certainty = self.model.match(picture0, picture1, device=self.backend.device)
        return warp, certainty
