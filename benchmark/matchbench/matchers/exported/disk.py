"""DISK, exported."""

import numpy as np

from matchbench.matchers.exported.keypoints import local_maxima, strongest, window, xy_of
from matchbench.matchers.exported.part import ExportedExtractor
from matchbench.matchers.interface import Image, no_points
from matchbench.matchers.parts import Features


class ExportedDisk(ExportedExtractor):
    exporter, multiple = "disk", 16

    def extract(self, image: Image) -> Features:
        (height, width), (stride, rows) = image.shape[:2], self.network_size(image.shape)
        scores, feature_map = self.graphs["dense"].run(np.pad(image, ((0, rows - height), (0, stride - width), (0, 0))))
        scores = np.ascontiguousarray(scores[:height, :width])
        found = local_maxima(scores, self.settings["nms_radius"], self.settings["detection_threshold"])
        if not len(found):
            return Features(*no_points())
        xy = xy_of(np.sort(found[strongest(scores.ravel()[found], self.settings["features"])]), width)
        x, y = xy.T.astype(np.int32)[..., None] + window(2)[:, None]  # what the last layer sees of each keypoint
        inside = (x >= 0) & (x < stride) & (y >= 0) & (y < rows)
        patches = np.ascontiguousarray((y * stride + x) * inside), np.ascontiguousarray(inside, np.float32)
        return Features(xy, self.described(256, patches, feature_map), image.shape)
