"""kornia's XFeat."""

from pathlib import Path

from matchbench.matchers.checkpoints import CheckpointSource
from matchbench.matchers.interface import Image, Shape, Size, floored
from matchbench.matchers.parts import Extractor, Features, keypoint_limit
from matchbench.matchers.settings import Setting

REPOSITORY = "https://github.com/verlab/accelerated_features"
WEIGHTS = f"{REPOSITORY}/raw/e92685f57f8318b18725c5c8c0bd28c7fe188d9a/weights"
SHA256 = "0f5187fd7bedd26c7fe6acc9685444493a165a35ecc087b33c2db3627f3ea10b"


class Xfeat(Extractor):
    title = "XFeat"
    summary = "A small network for keypoints and descriptors"
    licence, url, paper = "Apache-2.0", REPOSITORY, "https://arxiv.org/abs/2404.19174"
    published = (CheckpointSource("xfeat.pt", f"{WEIGHTS}/xfeat.pt", SHA256),)
    memory_gib, call_s = 0.8, 0.2
    declared = {
        "features": keypoint_limit(4096),
        "detection_threshold": Setting(0.05, "the least score of a keypoint", 0, 0.9),
    }

    def set_up(self, *checkpoints: Path) -> None:
        from kornia.feature import XFeat

        model = XFeat(self.settings["features"])
        model.net.load_state_dict(self.backend.read_weights(checkpoints[0]))
        self.model = self.backend.place(model)
        self.backend.spare_from_bf16(model.net.keypoint_head[-1], model.net.fine_matcher[-1])

    def network_size(self, shape: Shape) -> Size:
        return floored(shape, 32)  # kornia resizes, and maps the points back

    def extract(self, image: Image) -> Features:
        with self.backend.computing():
            [found] = self.model.detectAndCompute(
                self.backend.tensor(image), None, self.settings["detection_threshold"]
            )
        return Features(found["keypoints"], found["descriptors"], image.shape)
