"""DKM: its authors' checkpoint and preprocessing, on the copy of the network in vismatch."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image as Picture

from matchbench.matchers.adapters.dense import Dense
from matchbench.matchers.adapters.network import Tensor, in_float32, read_weights
from matchbench.matchers.adapters.vendored import import_vendored
from matchbench.matchers.interface import Settings, Shape

IMAGENET = ((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))  # mean and deviation


class Dkm(Dense):
    def __init__(self, device: str, precision: str, settings: Settings, weights: Path) -> None:
        super().__init__(device, precision, settings)
        width, height = settings["coarse_size"]
        model = import_vendored("gim", "dkm.models.model_zoo.DKMv3").DKMv3(None, height, width, upsample_preds=True)
        model.upsample_res = self.fine_size[::-1]
        # The copy drops ResNet's unused classifier.
        model.load_state_dict({k: v for k, v in read_weights(weights).items() if not k.startswith("encoder.net.fc.")})
        self.model = self.place(model)
        # These two overflow in half precision. RoMa's authors keep their Gaussian process in FP32 too.
        for process in model.decoder.gps.values():
            process.forward = in_float32(process.forward, self.device)
        correlation = import_vendored("gim", "dkm.utils.local_correlation").local_correlation
        import_vendored("gim", "dkm.models.dkm").local_correlation = in_float32(correlation, self.device)
        self._mean, self._deviation = torch.tensor(IMAGENET, device=self.device)[..., None, None]
        self._forward, model.forward_symmetric = model.forward_symmetric, self._forward_on_pictures

    def warp(self, picture0: Picture.Image, picture1: Picture.Image) -> tuple[Tensor, Tensor]:
        self._pictures = picture0, picture1
        blank = torch.zeros(1, 3, 1, 1, device=self.device)
        with self.computing():
            warp, certainty = self.model.match(blank, blank, device=self.device)
        return warp, certainty

    def _forward_on_pictures(self, batch: dict[str, Any], **options: bool) -> Any:
        """The copy resizes bilinearly and does not normalise, so each pass gets the authors' input in place of its."""
        query, support = (self.normalised(picture, batch["query"].shape[2:]) for picture in self._pictures)
        return self._forward(batch | {"query": query, "support": support}, **options)

    def normalised(self, picture: Picture.Image, shape: Shape) -> Tensor:
        resized = np.array(picture.resize((shape[1], shape[0]), Picture.Resampling.BICUBIC))
        return (self.tensor(resized) - self._mean) / self._deviation
