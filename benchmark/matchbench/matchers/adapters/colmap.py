"""COLMAP's SIFT and its matcher, on the GPU where pycolmap was built with CUDA."""

from math import ceil
from typing import Any, NamedTuple

import cv2
import numpy as np
import pycolmap

from matchbench.matchers.interface import Image, Points, Settings, no_points

CAPACITY_STEP = 512  # keypoints; pairs of like size share a matcher


class Features(NamedTuple):
    points: Points
    keypoints: Any
    descriptors: Any


class SiftColmap:
    def __init__(self, device: str, precision: str, settings: Settings) -> None:
        self.device = "cuda" if device.startswith("cuda") and pycolmap.has_cuda else "cpu"
        common = {"use_gpu": self.device == "cuda", "gpu_index": "0"}
        extraction = pycolmap.FeatureExtractionOptions(**common, sift=settings["extraction"])
        self.extractor = pycolmap.FeatureExtractor.create(extraction, getattr(pycolmap.Device, self.device))
        self._matching = pycolmap.FeatureMatchingOptions(**common, sift=settings["matching"])
        self._matcher: Any = None

    def extract(self, image: Image) -> Features:
        keypoints, descriptors = self.extractor.extract_from_uint8_array(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY))
        points = np.array([(k.x, k.y) for k in keypoints], np.float32).reshape(-1, 2)
        return Features(points - 0.5, keypoints, descriptors)  # COLMAP's first pixel centre is (0.5, 0.5)

    def match_features(self, features0: Features, features1: Features) -> tuple[Points, Points]:
        counts = len(features0.points), len(features1.points)
        if min(counts) < 2:
            return no_points()
        pairs = self._matcher_for(max(counts)).match(
            features0.keypoints, features0.descriptors, features1.keypoints, features1.descriptors
        )
        return features0.points[pairs[:, 0]], features1.points[pairs[:, 1]]

    def _matcher_for(self, keypoints: int) -> Any:
        """The GPU matcher allocates for the square of its capacity, and ignores keypoints beyond that capacity."""
        capacity = ceil(keypoints / CAPACITY_STEP) * CAPACITY_STEP
        if self._matcher is None or (self.device == "cuda" and capacity != self._matching.max_num_matches):
            self._matcher, self._matching.max_num_matches = None, capacity  # frees the old one first
            self._matcher = pycolmap.FeatureMatcher.create(self._matching, getattr(pycolmap.Device, self.device))
            if self._matcher is None:  # COLMAP has logged why
                raise RuntimeError(f"COLMAP could not start its CUDA matcher for {capacity} keypoints.")
        return self._matcher
