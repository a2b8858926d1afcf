"""ALIKED, exported."""

import numpy as np
from numpy.typing import NDArray

from matchbench.matchers.exported.keypoints import local_maxima, strongest, taps, window, xy_of
from matchbench.matchers.exported.part import ExportedExtractor
from matchbench.matchers.interface import Image, Points, no_points
from matchbench.matchers.parts import Features

TEMPERATURE = 0.1  # of the softmax that places a keypoint between pixels


class ExportedAliked(ExportedExtractor):
    exporter, multiple = "aliked", 32

    def extract(self, image: Image) -> Features:
        (height, width), (stride, rows) = image.shape[:2], self.network_size(image.shape)
        top, left = (rows - height) // 2, (stride - width) // 2
        padded = np.pad(image, ((top, rows - height - top), (left, stride - width - left), (0, 0)), "edge")
        scores, *maps = self.graphs["dense"].run(padded)
        xy = self._keypoints(np.ascontiguousarray(scores[top : top + height, left : left + width]))
        if not len(xy):
            return Features(*no_points())
        origin, last = top * stride + left, np.array([width - 1, height - 1], np.float32)

        centres = xy.clip(1, last - 2).astype(np.int32)
        x, y = centres.T[..., None] + window(1)[:, None]
        [offsets] = self.graphs["offsets"].run(np.ascontiguousarray(origin + y * stride + x), *maps)
        limit = max(height, width) / 4
        positions = xy[:, None] + offsets.clip(-limit, limit).reshape(len(xy), 2, -1).transpose(0, 2, 1)

        nearest = positions.clip(0, last)
        fade = (1 - np.abs(positions - nearest)).clip(0)  # a sample falls to zero within a pixel of the image
        indices, weights = taps(nearest, stride)
        samples = (indices + origin).clip(0, rows * stride - 1), weights * fade[..., :1] * fade[..., 1:]
        return Features(xy, self.described(64, samples, *maps), image.shape)

    def _keypoints(self, scores: NDArray[np.float32]) -> Points:
        radius, threshold, most = (self.settings[key] for key in ("nms_radius", "detection_threshold", "features"))
        found, flat = local_maxima(scores, radius, threshold or -1), scores.ravel()
        if not len(found):
            found = local_maxima(scores, radius, float(scores.mean()))
        if len(found) > most or not threshold:
            found = found[strongest(flat[found], most)]
        x, y = steps = window(radius)
        weights = np.exp((flat[found[:, None] + (y * scores.shape[1] + x)] - flat[found, None]) / TEMPERATURE)
        shifts = np.einsum("ij,kj->ik", weights, steps.astype(np.float32)) / weights.sum(axis=1, keepdims=True)
        return np.asarray(xy_of(found, scores.shape[1]) + shifts)
