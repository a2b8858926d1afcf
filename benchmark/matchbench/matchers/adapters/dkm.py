"""DKM: its authors' checkpoint and preprocessing, on the copy of the network in vismatch."""

from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image as Picture

from matchbench.matchers.adapters.vendored import import_vendored
from matchbench.matchers.adapters.warp import COARSE, FINE, SAMPLES, WarpMatcher
from matchbench.matchers.checkpoints import CheckpointSource
from matchbench.matchers.interface import Shape, Tensor
from matchbench.matchers.settings import Setting

IMAGENET = ((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))  # mean and deviation
WEIGHTS = "https://github.com/Parskatt/storage/releases/download/dkmv3/DKMv3_outdoor.pth"


class Dkm(WarpMatcher):
    title = "DKM"
    summary = "A dense warp, from which correspondences are sampled. It works at a fixed size"
    licence, url, paper = "MIT", "https://github.com/Parskatt/DKM", "https://arxiv.org/abs/2202.00667"
    published = (CheckpointSource("DKMv3_outdoor.pth", WEIGHTS, None),)
    revision, memory_gib, call_s, aspect = 2, 9, 90, 3 / 4
    declared = {
        "coarse_size": Setting(720, f"{COARSE}, in 4:3", 96, 1280, step=4),
        "fine_size": Setting(1152, FINE, 96, 2048, step=4),
        "samples": SAMPLES,
    }

    def set_up(self, *checkpoints: Path) -> None:
        import torch

        width, height = self.size("coarse_size")
        model = import_vendored("gim", "dkm.models.model_zoo.DKMv3").DKMv3(None, height, width, upsample_preds=True)
        model.upsample_res = self.size("fine_size")[::-1]
        weights = self.backend.read_weights(checkpoints[0])
        # The copy drops ResNet's unused classifier.
        model.load_state_dict({k: v for k, v in weights.items() if not k.startswith("encoder.net.fc.")})
        self.model = self.backend.place(model)
        # These two overflow in half precision. RoMa's authors keep their Gaussian process in FP32 too.
        for process in model.decoder.gps.values():
            process.forward = self.backend.in_float32(process.forward)
        correlation = import_vendored("gim", "dkm.utils.local_correlation").local_correlation
        import_vendored("gim", "dkm.models.dkm").local_correlation = self.backend.in_float32(correlation)
        self._mean, self._deviation = torch.tensor(IMAGENET, device=self.backend.device)[..., None, None]
        self._forward, model.forward_symmetric = model.forward_symmetric, self._forward_on_pictures

    def warp(self, picture0: Picture.Image, picture1: Picture.Image) -> tuple[Tensor, Tensor]:
        self._pictures = picture0, picture1
        blank = self._mean.new_zeros(1, 3, 1, 1)
        with self.backend.computing():
            warp, certainty = self.model.match(blank, blank, device=self.backend.device)
        return warp, certainty

    def _forward_on_pictures(self, batch: dict[str, Any], **options: bool) -> Any:
        """The copy resizes bilinearly and does not normalise, so its input is replaced by the authors'."""
        query, support = (self._normalised(picture, batch["query"].shape[2:]) for picture in self._pictures)
        return self._forward(batch | {"query": query, "support": support}, **options)

    def _normalised(self, picture: Picture.Image, shape: Shape) -> Tensor:
        resized = np.array(picture.resize((shape[1], shape[0]), Picture.Resampling.BICUBIC))
        return (self.backend.tensor(resized) - self._mean) / self._deviation
