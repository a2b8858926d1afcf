"""XFeat: the dense network, and the interpolation of its descriptors."""

from typing import Any

import torch
from torch.nn import functional

from matchbench.matchers.exported.graphs.graph import Graph, gathered, rows_of, unit_length
from matchbench.matchers.exported.xfeat import MARGIN
from matchbench.matchers.interface import Tensor


def graphs(model: Any) -> list[Graph]:
    _pack_pixels(model.net.block1[0].layer, model.net.block1[1].layer)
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


def _pack_pixels(first: Any, second: Any) -> None:
    """Four channels leave most of a vector unit idle, so the first layer gives 2 x 2 pixels at once, as sixteen."""
    shifted = [functional.pad(first[0].weight, (x, 1 - x, y, 1 - y)) for y in (0, 1) for x in (0, 1)]
    packed = functional.pixel_unshuffle(functional.pad(second[0].weight, (1, 0, 1, 0)), 2)
    first[0], norm = torch.nn.Conv2d(1, 16, 4, stride=2, padding=1, bias=False), first[1]
    first[0].weight.copy_(torch.stack(shifted, 1).flatten(0, 1))
    norm.running_mean, norm.running_var = norm.running_mean.repeat_interleave(4), norm.running_var.repeat_interleave(4)
    second[0] = torch.nn.Sequential(torch.nn.ZeroPad2d((1, 0, 1, 0)), torch.nn.Conv2d(16, 8, 2, bias=False))
    second[0][1].weight.copy_(packed)


def _dense(own: Any, grey: Tensor) -> tuple[Tensor, ...]:
    """`grey` is already normalised."""
    net, plane = own.network, grey.reshape(1, 1, *grey.shape[:2])
    eighth = net.block3(net.block2(net.block1(plane) + net.skip1(plane)))
    sixteenth = net.block4(eighth)
    coarse = (functional.interpolate(x, eighth.shape[2:], mode="bilinear") for x in (sixteenth, net.block5(sixteenth)))
    descriptors = net.block_fusion(sum(coarse, eighth))
    reliability, logits = net.heatmap_head(descriptors), net.keypoint_head(functional.pixel_unshuffle(plane, 8))
    cells = logits.permute(0, 2, 3, 1).softmax(-1)[0, :, :, :64]
    scores = cells.unflatten(-1, (8, 8)).transpose(1, 2).reshape(grey.shape[:2])
    reliability, descriptors = (functional.pad(planes, [MARGIN] * 4) for planes in (reliability, descriptors))
    return scores, reliability[0, 0], unit_length(rows_of(descriptors))


def _describe(own: Any, indices: Tensor, weights: Tensor, descriptor_map: Tensor) -> Tensor:
    return unit_length((weights[:, None] @ gathered(descriptor_map, indices))[:, 0])
