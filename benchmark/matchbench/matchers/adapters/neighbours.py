"""Matches descriptors to their mutual nearest neighbours, with or without a ratio test."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

from matchbench.matchers.interface import Points, Tensor, no_points
from matchbench.matchers.parts import FeatureMatcher, Features
from matchbench.matchers.ratio_test import match_mutual
from matchbench.matchers.settings import Setting

RATIO = "the most distance to the nearest descriptor, over that to the next"


class RatioTest(FeatureMatcher):
    """For OpenCV's descriptors."""

    summary = "matched by a mutual ratio test"
    declared = {"ratio": Setting(0.8, RATIO, 0.5, 1)}

    def set_up(self, *checkpoints: Path) -> None:
        if self.device == "cuda":  # only ORB runs there
            import cv2

            self._on_gpu = cv2.cuda_DescriptorMatcher.createBFMatcher(cv2.NORM_HAMMING)

    @classmethod
    def match_all(
        cls, variants: Sequence[Self], features0: Features, features1: Features
    ) -> list[tuple[Points, Points]]:
        if variants[0].device == "cuda":
            return [variant._match_on_gpu(features0, features1) for variant in variants]
        return match_mutual(features0, features1, [variant.settings["ratio"] for variant in variants])

    def _match_on_gpu(self, features0: Features, features1: Features) -> tuple[Points, Points]:
        if min(len(features0.points), len(features1.points)) < 2:
            return no_points()
        forward = self._clear_nearest(features0.descriptors, features1.descriptors)
        backward = self._clear_nearest(features1.descriptors, features0.descriptors)
        rows = [row for row, column in forward.items() if backward.get(column) == row]
        return features0.points[rows], features1.points[[forward[row] for row in rows]]

    def _clear_nearest(self, queries: Any, candidates: Any) -> dict[int, int]:
        found, ratio = self._on_gpu.knnMatch(queries, candidates, k=2), self.settings["ratio"]
        return {a.queryIdx: a.trainIdx for a, b in found if a.distance < ratio * b.distance}


class MutualNeighbours(FeatureMatcher):
    """For a network's descriptors, which have length 1."""

    summary = "matched by mutual nearest neighbours"
    declared = {"ratio": Setting(1.0, f"{RATIO}; 1 makes no test", 0.5, 1)}

    @classmethod
    def match_all(
        cls, variants: Sequence[Self], features0: Features, features1: Features
    ) -> list[tuple[Points, Points]]:
        ratios = [variant.settings["ratio"] for variant in variants]
        shared = {}
        if (variants[0].device, variants[0].precision) == ("cpu", "fp32") and (tests := [r for r in ratios if r < 1]):
            arrays = [Features(each.points.numpy(), each.descriptors.numpy()) for each in (features0, features1)]
            shared = dict(zip(tests, match_mutual(arrays[0], arrays[1], tests), strict=True))
        return [
            shared.get(r) or variant.match(features0, features1) for r, variant in zip(ratios, variants, strict=True)
        ]

    def match(self, features0: Features, features1: Features) -> tuple[Points, Points]:
        with self.backend.computing():
            rows, columns = self.indices(features0, features1)
            return self.backend.points(features0.points[rows]), self.backend.points(features1.points[columns])

    def indices(self, features0: Features, features1: Features) -> tuple[Tensor, Tensor]:
        import torch

        nearest = self.backend.in_float32(self._nearest) if self.precision == "bf16" else self._nearest
        forward = nearest(features0.descriptors, features1.descriptors)
        backward = nearest(features1.descriptors, features0.descriptors)
        mutual = backward[forward] == torch.arange(len(forward), device=forward.device)
        rows = (mutual & (forward >= 0)).nonzero()[:, 0]
        return rows, forward[rows]

    def _nearest(self, queries: Tensor, candidates: Tensor) -> Tensor:
        """The index of each query's nearest candidate, or -1 where that fails the ratio test."""
        import torch

        if (ratio := self.settings["ratio"]) < 1:
            if len(candidates) < 2:
                return torch.full((len(queries),), -1, device=queries.device)
            similarities, indices = (queries @ candidates.T).topk(2, dim=1)
            squared = (2 - 2 * similarities.float()).clamp(min=0)
            return indices[:, 0].where(squared[:, 0] < ratio**2 * squared[:, 1], -1)
        if self.device != "cpu":
            return (queries @ candidates.T).argmax(dim=1)
        # NumPy's argmax is several times as fast as torch's, the more so on blocks that stay in cache.
        blocks = (block @ candidates.T for block in queries.split(256))
        return torch.cat([torch.from_numpy(block.numpy().argmax(axis=1)) for block in blocks])
