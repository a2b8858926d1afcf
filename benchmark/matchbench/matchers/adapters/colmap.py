"""COLMAP's SIFT and its matcher, on the GPU where pycolmap was built with CUDA."""

from math import ceil
from pathlib import Path
from typing import Any

import numpy as np

from matchbench.matchers.adapters.neighbours import RATIO
from matchbench.matchers.interface import Image, Points, no_points
from matchbench.matchers.parts import COLMAP, Extractor, FeatureMatcher, Features, keypoint_limit
from matchbench.matchers.settings import Setting

CAPACITY_STEP = 512  # keypoints; pairs of like size share a matcher


class ColmapSift(Extractor):
    title = "SIFT (COLMAP)"
    summary = "RootSIFT as COLMAP runs it by default"
    licence, commercial = "BSD-3-Clause; its CUDA SIFT is non-commercial", None
    url, paper = "https://colmap.github.io", "https://doi.org/10.1109/CVPR.2016.445"
    stack, revision, memory_gib, call_s = COLMAP, 2, 0.5, 2
    declared = {
        "features": keypoint_limit(8192),
        "first_octave": Setting(-1, "-1 first doubles the image", -1, 1),
        "peak_threshold": Setting(0.02 / 3, "the least contrast of a keypoint", 0.0001, 0.1),
    }

    def set_up(self, *checkpoints: Path) -> None:
        import pycolmap

        self.device = self.device if pycolmap.has_cuda else "cpu"
        sift = {"max_num_features": self.settings["features"]}
        sift |= {key: self.settings[key] for key in ("first_octave", "peak_threshold")}
        options = pycolmap.FeatureExtractionOptions(use_gpu=self.device == "cuda", gpu_index="0", sift=sift)
        self.detector = pycolmap.FeatureExtractor.create(options, getattr(pycolmap.Device, self.device))

    def extract(self, image: Image) -> Features:
        import cv2

        keypoints, descriptors = self.detector.extract_from_uint8_array(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY))
        points = np.array([(k.x, k.y) for k in keypoints], np.float32).reshape(-1, 2)
        return Features(points - 0.5, descriptors, extra=keypoints)  # COLMAP's first pixel centre is (0.5, 0.5)


class ColmapMatcher(FeatureMatcher):
    summary = "matched by its mutual ratio test"
    declared = {"ratio": Setting(0.8, RATIO, 0.5, 1)}

    def set_up(self, *checkpoints: Path) -> None:
        import pycolmap

        sift = {"max_ratio": self.settings["ratio"], "max_distance": 0.7, "cross_check": True}
        self._options = pycolmap.FeatureMatchingOptions(use_gpu=self.device == "cuda", gpu_index="0", sift=sift)
        self._matcher: Any = None

    def match(self, features0: Features, features1: Features) -> tuple[Points, Points]:
        counts = len(features0.points), len(features1.points)
        if min(counts) < 2:
            return no_points()
        matcher = self.matcher_for(max(counts))
        pairs = matcher.match(features0.extra, features0.descriptors, features1.extra, features1.descriptors)
        return features0.points[pairs[:, 0]], features1.points[pairs[:, 1]]

    def matcher_for(self, keypoints: int) -> Any:
        """The GPU matcher allocates for the square of its capacity, and ignores keypoints beyond that capacity."""
        import pycolmap

        capacity = ceil(keypoints / CAPACITY_STEP) * CAPACITY_STEP
        if self._matcher is None or (self.device == "cuda" and capacity != self._options.max_num_matches):
            self._matcher, self._options.max_num_matches = None, capacity  # frees the old one first
            self._matcher = pycolmap.FeatureMatcher.create(self._options, getattr(pycolmap.Device, self.device))
            if self._matcher is None:  # COLMAP has logged why
                raise RuntimeError(f"COLMAP could not start its CUDA matcher for {capacity} keypoints.")
        return self._matcher
