"""Any model of vismatch, as vismatch runs it but without its RANSAC."""

from pathlib import Path

from matchbench.matchers.interface import Image, Points
from matchbench.matchers.parts import ImageMatcher, keypoint_limit


class Zoo(ImageMatcher):
    declared = {"features": keypoint_limit(2048)}

    def set_up(self, *checkpoints: Path) -> None:
        import vismatch

        self.model = vismatch.get_matcher(self.settings["model"], self.backend.device.type, self.settings["features"])
        self.model.skip_ransac = True

    def match(self, image0: Image, image1: Image) -> tuple[Points, Points]:
        import torch

        with torch.inference_mode():
            found = self.model(*(self.backend.tensor(image)[0].contiguous() for image in (image0, image1)))
        return found["matched_kpts0"], found["matched_kpts1"]
