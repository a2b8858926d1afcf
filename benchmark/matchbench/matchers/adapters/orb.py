"""OpenCV's ORB, on the GPU where OpenCV was built with CUDA."""

from pathlib import Path

from matchbench.matchers.interface import Image, no_points
from matchbench.matchers.parts import OPENCV, Extractor, Features, keypoint_limit
from matchbench.matchers.settings import Setting

SCALE = 1.2  # from one level of the pyramid to the next


class Orb(Extractor):
    title = "ORB"
    summary = "Corners with binary descriptors"
    licence, url, paper = "Apache-2.0", "https://opencv.org", "https://doi.org/10.1109/ICCV.2011.6126544"
    stack, memory_gib, call_s = OPENCV, 0.5, 0.03
    declared = {
        "features": keypoint_limit(2048),
        "levels": Setting(8, "levels of the image pyramid", 1, 12),
        "border": Setting(31, "pixels at each level's edge that get no keypoints", 4, 64),
        "fast_threshold": Setting(20, "the least contrast of a corner, in grey levels", 1, 100),
    }

    def set_up(self, *checkpoints: Path) -> None:
        import cv2

        s = self.settings
        options = {"nlevels": s["levels"], "edgeThreshold": s["border"], "fastThreshold": s["fast_threshold"]}
        if self.device == "cuda" and hasattr(cv2, "cuda_ORB") and cv2.cuda.getCudaEnabledDeviceCount() > 0:
            # The CPU version always blurs before it describes.
            self.detector = cv2.cuda_ORB.create(s["features"], SCALE, **options, blurForDescriptor=True)
        else:
            self.device, self.detector = "cpu", cv2.ORB_create(s["features"], SCALE, **options)

    def extract(self, image: Image) -> Features:
        import cv2

        grey, margin = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), 2 * self.settings["border"]
        if min(grey.shape) <= margin:  # all border; the thinnest make OpenCV raise
            return Features(*no_points())
        if self.device == "cuda":
            # The CUDA version raises on a level that is all border, where the CPU version finds nothing.
            sides = (round(min(grey.shape) / SCALE**level) for level in range(self.settings["levels"]))
            self.detector.setNLevels(sum(side > margin for side in sides))
            found, descriptors = self.detector.detectAndComputeAsync(cv2.cuda_GpuMat(grey), None)
            keypoints = self.detector.convert(found)
        else:
            keypoints, descriptors = self.detector.detectAndCompute(grey, None)
        return Features(cv2.KeyPoint_convert(keypoints), descriptors) if keypoints else Features(*no_points())
