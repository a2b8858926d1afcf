"""kornia's ALIKED."""

from pathlib import Path

from matchbench.matchers.checkpoints import CheckpointSource
from matchbench.matchers.interface import Image, Settings
from matchbench.matchers.parts import Extractor, Features, keypoint_limit
from matchbench.matchers.settings import Setting

REPOSITORY = "https://github.com/Shiaoming/ALIKED"
MODELS = {
    model: CheckpointSource(
        f"{model}.pth", f"{REPOSITORY}/raw/683d7c65197395c0b3f01ebe76e1084a27e73a65/models/{model}.pth", sha256
    )
    for model, sha256 in {
        "aliked-t16": "56782336919db220144a884e710e2b6af13b3b8f8da15b915a239078ab471085",
        "aliked-n16": "5be8704840ed662d9d8c561bf7279c222092674e7eb05fd0feab94899e9d82f2",
        "aliked-n16rot": "ddf3abbf38e86f6a74540d214e1a9712c54b2d8551abc864542199f2347d7332",
        "aliked-n32": "055283fd1624d3ab46a05c3b617b1a79a3f28d1f551737eef2d653e8c8232890",
    }.items()
}


class Aliked(Extractor):
    title = "ALIKED"
    summary = "Sub-pixel keypoints with deformable descriptors"
    licence, url, paper = "BSD-3-Clause", REPOSITORY, "https://arxiv.org/abs/2304.03608"
    published = (MODELS["aliked-n16"],)
    memory_gib, call_s = 2.5, 1.2
    declared = {
        "features": keypoint_limit(2048),
        "model": Setting("aliked-n16", "tiny, normal, trained with rotations, or wider", choices=tuple(MODELS)),
        "detection_threshold": Setting(0.2, "the least score of a keypoint", 0, 0.9),
        "nms_radius": Setting(2, "pixels around a keypoint in which it is the strongest", 1, 8),
    }

    @classmethod
    def sources(cls, settings: Settings) -> tuple[CheckpointSource, ...]:
        return (MODELS[settings["model"]],)

    def set_up(self, *checkpoints: Path) -> None:
        from kornia.feature import ALIKED

        s = self.settings
        model = ALIKED(s["model"], s["features"], s["detection_threshold"], s["nms_radius"])
        model.load_state_dict(self.backend.read_weights(checkpoints[0]))
        self.model = self.backend.place(model)
        self.backend.spare_from_bf16(model.score_head[-1], model.dkd, model.desc_head)

    def extract(self, image: Image) -> Features:
        with self.backend.computing():
            [found] = self.model(self.backend.input(image))
        return Features(found.keypoints, found.descriptors, image.shape)
