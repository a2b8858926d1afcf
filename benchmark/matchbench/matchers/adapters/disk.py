"""kornia's DISK."""

from pathlib import Path

from matchbench.matchers.checkpoints import CheckpointSource
from matchbench.matchers.interface import Image
from matchbench.matchers.parts import Extractor, Features, keypoint_limit
from matchbench.matchers.settings import Setting

REPOSITORY = "https://github.com/cvlab-epfl/disk"


class Disk(Extractor):
    title = "DISK"
    summary = "Keypoints and descriptors from a U-Net"
    licence, url, paper = "Apache-2.0", REPOSITORY, "https://arxiv.org/abs/2006.13566"
    published = (
        CheckpointSource(
            "depth-save.pth",
            f"{REPOSITORY}/raw/8dc6d4d65b47210f629e21ad1fbfb56944b11696/depth-save.pth",
            "9c2ee4ded238892dfa51569941372601e35e4a74aa6f84ea80053d2ab1c07abe",
            other_names=("disk-depth-save.pth",),
        ),
    )
    memory_gib, call_s = 2.5, 7
    declared = {
        "features": keypoint_limit(2048),
        "detection_threshold": Setting(0.0, "the least score of a keypoint", -100, 100),
        "nms_radius": Setting(2, "pixels around a keypoint in which it is the strongest", 1, 8),
    }

    def set_up(self, *checkpoints: Path) -> None:
        from kornia.feature import DISK

        model = DISK()
        model.load_state_dict(self.backend.read_weights(checkpoints[0], "extractor"))
        self.model = self.backend.place(model)

    def extract(self, image: Image) -> Features:
        s = self.settings
        detection = s["features"], 2 * s["nms_radius"] + 1, s["detection_threshold"]
        with self.backend.computing():
            [found] = self.model(self.backend.input(image), *detection, pad_if_not_divisible=True)
        return Features(found.keypoints.float(), found.descriptors, image.shape)
