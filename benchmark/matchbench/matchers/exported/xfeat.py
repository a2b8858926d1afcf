"""XFeat, exported."""

import numpy as np

from matchbench.matchers.exported.keypoints import local_maxima, strongest, taps, xy_of
from matchbench.matchers.exported.part import ExportedExtractor
from matchbench.matchers.interface import Image, Shape, Size, floored, no_points, rescaled
from matchbench.matchers.parts import Features

MARGIN = 2  # cells of zeros around the coarse maps


class ExportedXfeat(ExportedExtractor):
    exporter, channels = "xfeat", 1

    def network_size(self, shape: Shape) -> Size:
        return floored(shape, 32)

    def extract(self, image: Image) -> Features:
        import cv2

        size = self.network_size(image.shape)
        red, green, blue = cv2.split(image)
        grey = cv2.resize((red.astype(np.uint16) + green + blue).astype(np.float32), size)
        mean, deviation = (value.item() for value in cv2.meanStdDev(grey))
        grey -= mean
        grey /= (deviation**2 + 1e-5 * 765**2) ** 0.5  # XFeat's normalisation, for a sum of three bytes
        scores, reliability, descriptor_map = self.graphs["dense"].run(grey[..., None])
        found = local_maxima(scores, 2, self.settings["detection_threshold"])
        if not len(found):
            return Features(*no_points())
        xy, width = xy_of(found, size[0]), reliability.shape[1]
        cells = xy * np.array([side / 8 / (side - 1) for side in size], np.float32) + (MARGIN - 0.5)
        indices, weights = taps(cells, width)
        strength = scores.ravel()[found] * np.einsum("ij,ij->i", reliability.ravel()[indices], weights)
        kept = strongest(strength, self.settings["features"])
        descriptors = self.described(1024, taps(cells[kept], width, cubic=True), descriptor_map)
        return Features(rescaled(xy[kept], size, image.shape), descriptors, image.shape)
