"""What DKM and RoMa share: a warp at a fixed size, from which correspondences are sampled."""

from typing import Any, ClassVar

from PIL import Image as Picture

from matchbench.errors import UserError
from matchbench.matchers.interface import Image, Points, Shape, Size, Tensor, no_points, rescaled
from matchbench.matchers.parts import VISMATCH, ImageMatcher
from matchbench.matchers.settings import Setting

SAMPLES = Setting(5000, "correspondences drawn from the warp", 100, 20_000)
COARSE, FINE = "the width at which it first matches", "the width at which it refines"


class WarpMatcher(ImageMatcher):
    stack = VISMATCH
    aspect: ClassVar[float]  # the height at which it works, over the width
    model: Any

    def size(self, key: str) -> Size:
        return self.settings[key], round(self.aspect * self.settings[key])

    def network_size(self, shape: Shape) -> Size:
        return self.size("fine_size")

    def warp(self, picture0: Picture.Image, picture1: Picture.Image) -> tuple[Tensor, Tensor]:
        """H x W x 4 correspondences, in which each image spans -1 to 1, and their H x W certainty."""
        raise NotImplementedError

    def match(self, image0: Image, image1: Image) -> tuple[Points, Points]:
        warp, certainty = self.warp(Picture.fromarray(image0), Picture.fromarray(image1))
        with self.backend.computing(autocast=False):
            if not (certainty.isfinite().all() and warp.isfinite().all()):
                raise UserError(f"The network's output is not finite in {self.precision}.")
            if not certainty.any():
                return no_points()
            found = self.model.sample(warp.float(), certainty.float(), self.settings["samples"])[0]
        # From -1 to 1 is an image of 2 x 2 pixels whose first centre lies at -0.5.
        sampled = self.backend.points(found).astype("float64") + 0.5
        return rescaled(sampled[:, :2], (2, 2), image0.shape), rescaled(sampled[:, 2:], (2, 2), image1.shape)
