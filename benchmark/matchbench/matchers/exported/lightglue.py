"""LightGlue, exported, with its early stopping and its pruning of points."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from matchbench.matchers.exported.part import ExportedPart, mutual_rows
from matchbench.matchers.interface import Points, no_points
from matchbench.matchers.parts import FeatureMatcher, Features


class Side(NamedTuple):
    """What is known of each point of one image."""

    points: Points
    state: NDArray[np.float32]
    rotation: NDArray[np.float32]  # the encoding of its position


class ExportedLightGlue(ExportedPart, FeatureMatcher):
    exporter = "lightglue"

    def match(self, features0: Features, features1: Features) -> tuple[Points, Points]:
        depth, width = self.settings["depth_confidence"], self.settings["width_confidence"]
        a, b = self._encoded(features0), self._encoded(features1)
        total, trained_layers = len(a.points) + len(b.points), sum(name.startswith("layer") for name in self.graphs)
        for layer in range(self.settings["layers"]):
            state0, state1, *heads = self.graphs[f"layer{layer}"].run(a.state, b.state, a.rotation, b.rotation)
            a, b = a._replace(state=state0), b._replace(state=state1)
            (sure0, matchable0), (sure1, matchable1) = (1 / (1 + np.exp(-each.T.copy().clip(-80))) for each in heads)
            enough = 0.8 + 0.1 * math.exp(-4 * layer / trained_layers) if depth > 0 else 0
            unsure0, unsure1 = sure0 < enough, sure1 < enough
            if layer == self.settings["layers"] - 1 or 0 < depth < 1 - (unsure0.sum() + unsure1.sum()) / total:
                break
            if width > 0:
                a = Side(*(values[unsure0 | (matchable0 > 1 - width)] for values in a))
                b = Side(*(values[unsure1 | (matchable1 > 1 - width)] for values in b))
                if not len(a.points) or not len(b.points):
                    return no_points()
        given = a.state, b.state, matchable0, matchable1, np.array([layer], np.int32)
        columns, best, column_best = self.graphs["assign"].run(*given)
        rows = mutual_rows(columns, best, column_best)
        rows = rows[best[rows] > self.settings["filter_threshold"]]
        return a.points[rows], b.points[columns[rows]]

    def _encoded(self, features: Features) -> Side:
        size = np.array(features.shape[1::-1], np.float32)
        state, rotation = self.graphs["encode"].run(features.descriptors, (features.points - size / 2) / size.max() * 2)
        return Side(features.points, state.copy(), rotation.copy())
