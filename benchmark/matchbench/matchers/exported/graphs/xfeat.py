"""XFeat: the dense network, and the interpolation of its descriptors."""

from typing import Any

import torch
from torch.nn import functional

from matchbench.matchers.exported.graphs.graph import Graph, gathered, rows_of, unit_length
from matchbench.matchers.exported.xfeat import MARGIN
from matchbench.matchers.interface import Tensor


def graphs(model: Any) -> list[Graph]:
    model.net.norm = torch.nn.Identity()  # done outside, in FP32
    model.net._unfold2d = lambda grey, ws: functional.pixel_unshuffle(grey, ws)
    return [
        Graph(
            _dense,
            {"grey": (torch.float32, ((32, "height"), (32, "width"), 1))},
            ("scores", "reliability", "descriptor_map"),
            {"dense": {}},
            model.net,
        ),
        Graph(
            _describe,
            {
                "indices": (torch.int32, ("points", 16)),
                "weights": (torch.float32, ("points", 16)),
                "descriptor_map": (torch.float32, ("pixels", 64)),
            },
            ("descriptors",),
            {"describe": {}},
        ),
    ]


def _dense(own: Any, grey: Tensor) -> tuple[Tensor, ...]:
    descriptors, logits, reliability = own.network(grey[None].permute(0, 3, 1, 2))
    cells = logits.permute(0, 2, 3, 1).softmax(-1)[0, :, :, :64]
    scores = cells.unflatten(-1, (8, 8)).transpose(1, 2).reshape(grey.shape[:2])
    reliability, descriptors = (functional.pad(planes, [MARGIN] * 4) for planes in (reliability, descriptors))
    return scores, reliability[0, 0], unit_length(rows_of(descriptors))


def _describe(own: Any, indices: Tensor, weights: Tensor, descriptor_map: Tensor) -> Tensor:
    return unit_length((weights[:, None] @ gathered(descriptor_map, indices))[:, 0])
