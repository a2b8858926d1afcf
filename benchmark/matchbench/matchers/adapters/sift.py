"""OpenCV's SIFT, with RootSIFT descriptors."""

from pathlib import Path

import numpy as np

from matchbench.matchers.interface import Image, no_points
from matchbench.matchers.parts import OPENCV, Extractor, Features, keypoint_limit
from matchbench.matchers.settings import Setting


class Sift(Extractor):
    title = "SIFT"
    summary = "OpenCV's SIFT with RootSIFT descriptors"
    licence, url, paper = "Apache-2.0", "https://opencv.org", "https://doi.org/10.1023/B:VISI.0000029664.99615.94"
    stack, gpu, memory_gib, call_s = OPENCV, False, 0.5, 0.4
    declared = {
        "features": keypoint_limit(4096),
        "octave_layers": Setting(4, "layers in each octave", 1, 6),
        "contrast_threshold": Setting(0.0067, "the least contrast of a keypoint", 0, 0.2),
    }

    def set_up(self, *checkpoints: Path) -> None:
        import cv2

        s = self.settings
        self.device, self.detector = "cpu", cv2.SIFT_create(s["features"], s["octave_layers"], s["contrast_threshold"])

    def extract(self, image: Image) -> Features:
        import cv2

        keypoints, descriptors = self.detector.detectAndCompute(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), None)
        if not keypoints:
            return Features(*no_points())
        descriptors /= np.maximum(descriptors.sum(axis=1, keepdims=True), 1)  # whole numbers, so only 0 is raised
        return Features(cv2.KeyPoint_convert(keypoints), np.sqrt(descriptors, out=descriptors))
