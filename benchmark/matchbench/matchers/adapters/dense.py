"""What DKM and RoMa share: a warp at a fixed size, from which correspondences are sampled."""

from typing import Any

import torch
from PIL import Image as Picture

from matchbench.errors import UserError
from matchbench.matchers.adapters.network import Network, Size, Tensor, rescaled, to_points
from matchbench.matchers.interface import Image, Points, Settings, Shape, no_points


class Dense(Network):
    model: Any

    def __init__(self, device: str, precision: str, settings: Settings) -> None:
        super().__init__(device, precision)
        self.samples = settings["samples"]
        self.fine_size: Size = settings["fine_size"][0], settings["fine_size"][1]

    def network_size(self, shape: Shape) -> Size:
        return self.fine_size

    def warp(self, picture0: Picture.Image, picture1: Picture.Image) -> tuple[Tensor, Tensor]:
        """H x W x 4 correspondences, in which each image spans -1 to 1, and their H x W certainty."""
        raise NotImplementedError

    def match(self, image0: Image, image1: Image) -> tuple[Points, Points]:
        warp, certainty = self.warp(Picture.fromarray(image0), Picture.fromarray(image1))
        with torch.inference_mode():
            certainty = certainty.float()
            if not (certainty.isfinite().all() and warp.isfinite().all()):
                raise UserError(f"The network's output is not finite in {self.precision}.")
            if not certainty.any():
                return no_points()
            sampled = to_points(self.model.sample(warp.float(), certainty, self.samples)[0])
        # From -1 to 1 is an image of 2 x 2 pixels whose first centre lies at -0.5.
        sampled = sampled.astype("float64") + 0.5
        return rescaled(sampled[:, :2], (2, 2), image0.shape), rescaled(sampled[:, 2:], (2, 2), image1.shape)
