"""XFeat*, the semi-dense mode of kornia's XFeat."""

from pathlib import Path

from matchbench.matchers.adapters.neighbours import MutualNeighbours
from matchbench.matchers.adapters.xfeat import Xfeat
from matchbench.matchers.interface import Image, Points, Shape
from matchbench.matchers.parts import FeatureMatcher, Features, keypoint_limit
from matchbench.matchers.settings import Setting


class XfeatStar(Xfeat):
    title = "XFeat*"
    summary = "XFeat's most reliable cells at two scales"
    memory_gib, call_s = 1.2, 0.5
    declared = {"features": keypoint_limit(4096)}

    def network_size(self, shape: Shape) -> None:  # type: ignore[override]
        """It sees each image at 0.6 and at 1.3 times its size."""

    def extract(self, image: Image) -> Features:
        with self.backend.computing():
            found = self.model._detect_dense(self.backend.tensor(image), self.settings["features"], True)
        # The matcher needs XFeat's own refinement network.
        return Features(found["keypoints"][0], found["descriptors"][0], image.shape, (self.model, found))


class XfeatRefiner(FeatureMatcher):
    summary = "matched by mutual nearest neighbours and then refined"
    declared = {"filter_threshold": Setting(0.25, "the least confidence of a match", 0, 0.9)}

    def set_up(self, *checkpoints: Path) -> None:
        self.neighbours = MutualNeighbours(self.device, self.precision, {"ratio": 1})

    def match(self, features0: Features, features1: Features) -> tuple[Points, Points]:
        (model, found0), (_, found1) = features0.extra, features1.extra
        with self.backend.computing():
            pairs = self.neighbours.indices(features0, features1)
            points = self.backend.points(
                model._refine_matches(found0, found1, [pairs], 0, self.settings["filter_threshold"])
            )
        return points[:, :2], points[:, 2:]
