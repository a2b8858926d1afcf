"""DISK. Its last layer is four fifths of its arithmetic, so descriptors are computed only at the keypoints."""

from typing import Any

import torch
from torch.nn import functional

from matchbench.matchers.exported.graphs.graph import Graph, gathered, rows_of, unit_length
from matchbench.matchers.interface import Tensor


def graphs(model: Any) -> list[Graph]:
    layers = model.unet.path_up[-1].conv
    last, layers[-1] = layers[-1], torch.nn.Identity()
    for layer in model.modules():
        if isinstance(layer, torch.nn.Conv2d):
            layer.padding = (2, 2)  # "same", which ONNX Runtime's fast layout does not take
    return [
        Graph(
            _dense,
            {"image": (torch.uint8, ((16, "height"), (16, "width"), 3))},
            ("scores", "feature_map"),
            {"dense": {"weight": last.weight[-1].permute(2, 0, 1)[..., None], "bias": last.bias[-1:]}},
            model.unet,
        ),
        Graph(
            _describe,
            {
                "indices": (torch.int32, ("points", 25)),
                "inside": (torch.float32, ("points", 25)),
                "feature_map": (torch.float32, ("pixels", last.in_channels)),
            },
            ("descriptors",),
            {"describe": {"weight": last.weight[:-1].permute(0, 2, 3, 1).flatten(1), "bias": last.bias[:-1]}},
        ),
    ]


def _dense(own: Any, image: Tensor) -> tuple[Tensor, Tensor]:
    features = own.network(image.float()[None].permute(0, 3, 1, 2) / 255)
    # A convolution with one output wastes the vector unit, so each column of the score's kernel gets its own.
    columns, width = functional.conv2d(features, own.weight, padding=2)[0], image.shape[1]
    return sum(columns[x, :, x : x + width] for x in range(5)) + own.bias, rows_of(features)


def _describe(own: Any, indices: Tensor, inside: Tensor, feature_map: Tensor) -> Tensor:
    patches = gathered(feature_map, indices) * inside[..., None]
    return unit_length(functional.linear(patches.flatten(1), own.weight, own.bias))
