"""Mutual nearest neighbours behind an exported extractor."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from matchbench.matchers.exported.part import ExportedPart, mutual_rows
from matchbench.matchers.interface import Points, no_points
from matchbench.matchers.parts import FeatureMatcher, Features

LANES = 64  # candidates are searched as rows of this length


class ExportedNeighbours(ExportedPart, FeatureMatcher):
    exporter = "neighbours"

    def match(self, features0: Features, features1: Features) -> tuple[Points, Points]:
        ratio, descriptors0, descriptors1 = self.settings["ratio"], features0.descriptors, features1.descriptors
        if ratio < 1 and min(len(descriptors0), len(descriptors1)) < 2:
            return no_points()
        lanes, in_best_lane, column_best = self._similarities(descriptors0, descriptors1)
        group = in_best_lane.argmax(axis=1)
        columns, best = group * LANES + lanes.argmax(axis=1), in_best_lane[np.arange(len(group)), group]
        rows = mutual_rows(columns, best, column_best)
        rows = rows[columns[rows] < len(descriptors1)]

        def clear(*searched: NDArray[Any]) -> Any:
            rival = np.maximum(*(np.sort(values)[:, -2] for values in searched))
            return (1 - best[rows]).clip(0) < ratio**2 * (1 - rival)  # half the squared distances

        if ratio < 1 and len(rows := rows[clear(lanes[rows], in_best_lane[rows])]):
            rows = rows[clear(*self._similarities(descriptors1[columns[rows]], descriptors0)[:2])]
        return features0.points[rows], features1.points[columns[rows]]

    def _similarities(self, queries: NDArray[Any], candidates: NDArray[Any]) -> tuple[NDArray[Any], ...]:
        """For each query, the best of every lane and all of its best lane; then the best for each candidate."""
        padded = np.pad(candidates, ((0, max(-len(candidates) % LANES, 2 * LANES - len(candidates))), (0, 0)))
        blocks = self.in_blocks("compare", 512, [queries], padded.reshape(-1, LANES, padded.shape[1]))
        lanes, in_best_lane, column_best = zip(*blocks, strict=True)
        return np.concatenate(lanes), np.concatenate(in_best_lane), np.max(column_best, axis=0)
