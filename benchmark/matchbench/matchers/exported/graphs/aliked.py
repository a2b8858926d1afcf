"""ALIKED: the dense network, and the two steps of its descriptor head."""

from functools import partial
from typing import Any

import torch
from torch.nn import functional

from matchbench.matchers.exported.graphs.graph import Graph, gathered, rows_of, unit_length
from matchbench.matchers.interface import Tensor

LEVELS = 4


def graphs(model: Any) -> list[Graph]:
    for layer in model.modules():
        if hasattr(layer, "regular_conv"):
            layer.forward = partial(_deformable_convolution, layer)
    head = model.desc_head
    names = [f"level{level}_map" for level in range(LEVELS)]
    maps: dict[str, Any] = dict.fromkeys(names, (torch.float32, ("pixels", model.conv1.out_channels)))
    first, _, second = head.offset_conv
    offsets = {"weight0": first.weight.permute(0, 2, 3, 1).flatten(1), "bias0": first.bias}
    offsets |= {"weight1": second.weight.flatten(1), "bias1": second.bias}
    corners = ("points", head.n_pos, 4)
    return [
        Graph(
            _dense,
            {"image": (torch.uint8, ((32, "height"), (32, "width"), 3))},
            ("scores", *names),
            {"dense": {}},
            model,
        ),
        Graph(_offsets, {"indices": (torch.int32, ("points", 9))} | maps, ("offsets",), {"offsets": offsets}),
        Graph(
            _describe,
            {"indices": (torch.int32, corners), "weights": (torch.float32, corners)} | maps,
            ("descriptors",),
            {"describe": {"weight0": head.sf_conv.weight.flatten(1), "weight1": head.agg_weights.flatten(0, 1).T}},
        ),
    ]


def _deformable_convolution(layer: Any, planes: Tensor) -> Tensor:
    """ONNX's own operator takes offsets, which BF16 can hold, where sampling would take positions."""
    limit = torch.sym_max(*planes.shape[2:]) / 4
    offsets, weight = layer.offset_conv(planes).clamp(-limit, limit), layer.regular_conv.weight
    return torch.onnx.ops.symbolic(
        "DeformConv",
        (planes, weight, offsets),
        {"kernel_shape": [3, 3], "pads": [1, 1, 1, 1]},
        dtype=planes.dtype,
        shape=(1, len(weight), *planes.shape[2:]),
    )


def _dense(own: Any, image: Tensor) -> tuple[Tensor, ...]:
    model = own.network
    levels = [model.block1(image.float()[None].permute(0, 3, 1, 2) / 255)]
    for block, pool in ((model.block2, model.pool2), (model.block3, model.pool4), (model.block4, model.pool4)):
        levels.append(block(pool(levels[-1])))
    levels = [model.gate(getattr(model, f"conv{number}")(level)) for number, level in enumerate(levels, 1)]

    def enlarged(planes: Tensor, scale: int) -> Tensor:
        return functional.interpolate(planes, None, scale, "bilinear", align_corners=True) if scale > 1 else planes

    # The score head's first layer is linear, so it can come before the enlargement.
    weights, scales = model.score_head[0].weight.unflatten(1, (LEVELS, -1)).unbind(1), (1, 2, 8, 32)
    parts = [enlarged(functional.conv2d(x, w), scale) for x, w, scale in zip(levels, weights, scales, strict=True)]
    scores = model.score_head[1:](parts[0] + parts[1] + parts[2] + parts[3]).sigmoid()
    return scores[0, 0], *map(rows_of, map(enlarged, levels, scales))


def _pixels(indices: Tensor, maps: tuple[Tensor, ...]) -> Tensor:
    return torch.cat([gathered(rows, indices) for rows in maps], -1)


def _offsets(own: Any, indices: Tensor, *maps: Tensor) -> Tensor:
    patches = unit_length(_pixels(indices, maps))
    hidden = functional.selu(functional.linear(patches.flatten(1), own.weight0, own.bias0))
    return functional.linear(hidden, own.weight1, own.bias1)


def _describe(own: Any, indices: Tensor, weights: Tensor, *maps: Tensor) -> Tensor:
    corners = _pixels(indices, maps)
    scaled = weights * torch.rsqrt((corners * corners).sum(-1).clamp(min=1e-24))
    samples = (scaled.flatten(0, 1)[:, None] @ corners.flatten(0, 1)).reshape(*indices.shape[:2], -1)
    samples = functional.selu(functional.linear(samples, own.weight0))
    return unit_length(functional.linear(samples.flatten(1), own.weight1))
