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
            ("group", "lane", "best", "rival", "column_best"),
            {"compare": {}},
        )
    ]


def _compare(own: Any, queries: Tensor, candidates: Tensor) -> tuple[Tensor, ...]:
    """Runtimes find a maximum several times as fast as its position, so only the best lane is searched for that."""
    similarity = queries @ candidates.flatten(0, 1).T
    folded = similarity.reshape(queries.shape[0], candidates.shape[0], LANES)
    lanes, lane = folded.amax(1).topk(2)
    groups, group = folded.gather(2, lane[:, None, :1].expand(-1, candidates.shape[0], 1))[..., 0].topk(2)
    return group[:, 0], lane[:, 0], groups[:, 0], torch.maximum(lanes, groups)[:, 1], similarity.amax(0)
