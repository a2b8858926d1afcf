"""The search for nearest descriptors, in the runtime's threads: NumPy's would compete with those."""

from typing import Any

import torch

from matchbench.matchers.exported.graphs.graph import Graph
from matchbench.matchers.exported.neighbours import LANES
from matchbench.matchers.interface import Tensor


def graphs(length: int) -> list[Graph]:
    return [
        Graph(
            _compare,
            {"queries": (torch.float32, ("points", length)), "candidates": (torch.float32, ("groups", LANES, length))},
            ("lanes", "in_best_lane", "column_best"),
            {"compare": {}},
        )
    ]


def _compare(own: Any, queries: Tensor, candidates: Tensor) -> tuple[Tensor, ...]:
    """Runtimes find a maximum several times as fast as its position, so positions are left to a short search."""
    similarity = queries @ candidates.flatten(0, 1).T
    folded = similarity.reshape(queries.shape[0], candidates.shape[0], LANES)
    lanes = folded.amax(1)
    lane = lanes.argmax(1)
    return lanes, folded.gather(2, lane[:, None, None].expand(-1, candidates.shape[0], 1))[..., 0], similarity.amax(0)
