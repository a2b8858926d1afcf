"""kornia's CLIDD, with its own matcher."""

from pathlib import Path

from matchbench.matchers.checkpoints import CheckpointSource
from matchbench.matchers.interface import Image, Points, Settings, Shape, Size, floored
from matchbench.matchers.parts import Extractor, FeatureMatcher, Features, keypoint_limit
from matchbench.matchers.settings import Setting

REPOSITORY = "https://github.com/HITCSC/CLIDD"
MODELS = {
    model: CheckpointSource(f"clidd_{model}.pth", f"{REPOSITORY}/releases/download/v1.0/{model}.pth", None)
    for model in ("A48", "N64", "T64", "S64", "M64", "L64", "G128", "E128", "U128")
}


class Clidd(Extractor):
    title = "CLIDD"
    summary = "Small networks whose descriptors sample several layers"
    licence, url, paper = "MIT", REPOSITORY, "https://arxiv.org/abs/2601.09230"
    published = (MODELS["L64"],)
    memory_gib, call_s = 1.0, 0.5
    declared = {
        "features": keypoint_limit(4096),
        "model": Setting("L64", "from the smallest to the largest", choices=tuple(MODELS)),
        "nms_radius": Setting(2, "pixels around a keypoint in which it is the strongest", 1, 8),
    }

    @classmethod
    def sources(cls, settings: Settings) -> tuple[CheckpointSource, ...]:
        return (MODELS[settings["model"]],)

    def set_up(self, *checkpoints: Path) -> None:
        from kornia.feature import CLIDD

        # The precision audit cannot see inside its Triton kernel.
        model = CLIDD(self.settings["model"], self.settings["features"], self.settings["nms_radius"], use_triton=False)
        model.net.load_state_dict(self.backend.read_weights(checkpoints[0]))
        self.model = self.backend.place(model)

    def network_size(self, shape: Shape) -> Size:
        return floored(shape, 32)  # kornia resizes, and maps the points back

    def extract(self, image: Image) -> Features:
        with self.backend.computing():
            [found] = self.model(self.backend.tensor(image))
        return Features(found["keypoints"], found["descriptors"], image.shape)


class DualSoftmax(FeatureMatcher):
    summary = "matched by a dual softmax"
    declared = {"filter_threshold": Setting(0.01, "the least confidence of a match", 0, 0.9)}

    def match(self, features0: Features, features1: Features) -> tuple[Points, Points]:
        from kornia.feature import CLIDD

        with self.backend.computing():
            _, pairs = CLIDD.match(
                features0.descriptors, features1.descriptors, min_score=self.settings["filter_threshold"]
            )
            return self.backend.points(features0.points[pairs[:, 0]]), self.backend.points(
                features1.points[pairs[:, 1]]
            )
