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
        columns, best, rival, column_best = self._nearest(descriptors0, descriptors1)
        rows = mutual_rows(columns, best, column_best)
        rows = rows[columns[rows] < len(descriptors1)]

        def clear(rival: NDArray[Any]) -> Any:
            return (1 - best[rows]).clip(0) < ratio**2 * (1 - rival)  # half the squared distances

        if ratio < 1 and len(rows := rows[clear(rival[rows])]):
            rows = rows[clear(self._nearest(descriptors1[columns[rows]], descriptors0)[2])]
        return features0.points[rows], features1.points[columns[rows]]

    def _nearest(self, queries: NDArray[Any], candidates: NDArray[Any]) -> tuple[NDArray[Any], ...]:
        """Each query's nearest candidate, its similarity and the next one's; then each candidate's best similarity."""
        padded = np.pad(candidates, ((0, max(-len(candidates) % LANES, 2 * LANES - len(candidates))), (0, 0)))
        blocks = self.in_blocks("compare", 512, [queries], padded.reshape(-1, LANES, padded.shape[1]))
        *of_queries, column_best = zip(*blocks, strict=True)
        group, lane, best, rival = map(np.concatenate, of_queries)
        return group * LANES + lane, best, rival, np.max(column_best, axis=0)
