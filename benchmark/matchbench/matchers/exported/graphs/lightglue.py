"""LightGlue, with a graph for each layer, so that it can stop early and drop points between them."""

from functools import partial
from typing import Any

import torch
from torch.nn import functional

from matchbench.matchers.exported.graphs.graph import Graph
from matchbench.matchers.interface import Tensor


def graphs(model: Any) -> list[Graph]:
    width, heads = model.conf.descriptor_dim, model.conf.num_heads
    projections = [layer.final_proj for layer in model.log_assignment]

    def of_both(name: str, *axes: int) -> dict[str, Any]:
        return {f"{name}{side}": (torch.float32, (f"points{side}", *axes)) for side in "01"}

    return [
        Graph(
            _encode,
            {"descriptors": (torch.float32, ("points", model.conf.input_dim)), "xy": (torch.float32, ("points", 2))},
            ("state", "rotation"),
            {
                "encode": {
                    "weight": model.input_proj.weight,
                    "bias": model.input_proj.bias,
                    "xy_weight": model.posenc.Wr.weight,
                }
            },
        ),
        Graph(
            partial(_layer, heads=heads),
            of_both("state", width) | of_both("rotation", width // heads),
            ("next0", "next1", "logits0", "logits1"),
            {f"layer{index}": _layer_weights(model, index) for index in range(len(model.transformers))},
        ),
        Graph(
            _assign,
            of_both("state", width) | of_both("matchability") | {"layer": (torch.int32, (1,))},
            ("nearest", "best", "column_best"),
            {
                "assign": {
                    "weight": torch.stack([layer.weight.T for layer in projections]) / width**0.25,
                    "bias": torch.stack([layer.bias for layer in projections]) / width**0.25,
                }
            },
        ),
    ]


def _layer_weights(model: Any, index: int) -> dict[str, Tensor]:
    own, cross = model.transformers[index].self_attn, model.transformers[index].cross_attn
    width, heads = own.embed_dim, own.num_heads
    linear = {"cross_key": (cross.to_qk.weight, cross.to_qk.bias), "cross_value": (cross.to_v.weight, cross.to_v.bias)}
    rows = torch.arange(3 * width).view(heads, -1, 3)
    halves = rows.unflatten(1, (-1, 2)).transpose(1, 2).flatten(1, 2)  # the values that rotate together, apart
    for name, picked in {"query": halves[..., 0], "key": halves[..., 1], "value": rows[..., 2]}.items():
        linear[name] = own.Wqkv.weight[picked.flatten()], own.Wqkv.bias[picked.flatten()]
    for name, block, out in (("self", own, own.out_proj), ("cross", cross, cross.to_out)):
        first, norm, _, second = block.ffn
        of_state, of_message = first.weight.chunk(2, 1)  # the message's own projection is folded into this layer
        linear[f"{name}_in"] = torch.cat([of_state, of_message @ out.weight], 1), first.bias + of_message @ out.bias
        linear |= {f"{name}_norm": (norm.weight, norm.bias), f"{name}_out": (second.weight, second.bias)}
    matchability = model.log_assignment[index].matchability
    confidence = model.token_confidence[min(index, len(model.token_confidence) - 1)].token[0]  # unread in the last
    linear["heads"] = (
        torch.cat([confidence.weight, matchability.weight]),
        torch.cat([confidence.bias, matchability.bias]),
    )
    return {f"{name}_{part}": value for name, both in linear.items() for part, value in zip("wb", both, strict=True)}


def _encode(own: Any, descriptors: Tensor, xy: Tensor) -> tuple[Tensor, Tensor]:
    angles = xy[:, :1] * own.xy_weight[:, 0] + xy[:, 1:] * own.xy_weight[:, 1]
    return functional.linear(descriptors, own.weight, own.bias), torch.cat([angles.cos(), angles.sin()], 1)


def _layer(own: Any, x0: Tensor, x1: Tensor, rotation0: Tensor, rotation1: Tensor, heads: int) -> tuple[Tensor, ...]:
    def weights(name: str) -> tuple[Tensor, Tensor]:
        return getattr(own, f"{name}_w"), getattr(own, f"{name}_b")

    def linear(name: str, x: Tensor) -> Tensor:
        return functional.linear(x[None], *weights(name))[0]

    def per_head(name: str, x: Tensor) -> Tensor:
        return linear(name, x).reshape(1, x.shape[0], heads, -1).transpose(1, 2)

    def rotated(x: Tensor, rotation: Tensor) -> Tensor:
        half = rotation.shape[1] // 2
        cos, sin, a, b = rotation[:, :half], rotation[:, half:], x[..., :half], x[..., half:]
        return torch.cat([a * cos - b * sin, b * cos + a * sin], -1)

    def updated(name: str, x: Tensor, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        message = functional.scaled_dot_product_attention(query, key, value).transpose(1, 2).reshape(x.shape)
        hidden = linear(f"{name}_in", torch.cat([x, message], 1))
        hidden = functional.layer_norm(hidden, hidden.shape[1:], *weights(f"{name}_norm"))
        return x + linear(f"{name}_out", functional.gelu(hidden))

    x0, x1 = (
        updated("self", x, rotated(per_head("query", x), r), rotated(per_head("key", x), r), per_head("value", x))
        for x, r in ((x0, rotation0), (x1, rotation1))
    )
    key0, key1, value0, value1 = (per_head(name, x) for name in ("cross_key", "cross_value") for x in (x0, x1))
    x0, x1 = updated("cross", x0, key0, key1, value1), updated("cross", x1, key1, key0, value0)
    return x0, x1, linear("heads", x0), linear("heads", x1)


def _assign(own: Any, x0: Tensor, x1: Tensor, z0: Tensor, z1: Tensor, layer: Tensor) -> tuple[Tensor, ...]:
    weight, bias = own.weight.index_select(0, layer)[0], own.bias.index_select(0, layer)
    similarity = (x0 @ weight + bias) @ (x1 @ weight + bias).T
    scores = similarity.softmax(1) * similarity.softmax(0) * z0[:, None] * z1
    best, nearest = scores.topk(1)
    return nearest[:, 0], best[:, 0], scores.amax(0)
