"""A piece of a network, and how it is written as ONNX."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch

from matchbench.matchers.interface import Tensor

OPSET = 19
Axis = int | str | tuple[int, str]  # a fixed size, the name of a free one, or a multiple of a free one
Weights = Mapping[str, Tensor]


@dataclass(frozen=True)
class Graph:
    compute: Callable[..., Any]  # takes the weights and then the inputs
    inputs: dict[str, tuple[torch.dtype, tuple[Axis, ...]]]
    outputs: tuple[str, ...]  # one whose name ends in "map" stays on the device, for the next graph
    files: dict[str, Weights]  # the graph is traced once, and written with each set of weights
    network: torch.nn.Module = field(default_factory=torch.nn.Module)  # whose layers `compute` calls

    def write(self, folder: Path) -> None:
        names = sorted({_free(axis) for _, axes in self.inputs.values() for axis in axes if not isinstance(axis, int)})
        dims = {name: torch.export.Dim(name, min=1, max=2**26) for name in names}
        sizes = {name: 7 + 2 * position for position, name in enumerate(names)}  # unequal, so that none are tied
        program = torch.onnx.export(
            _Module(self).eval(),
            tuple(torch.zeros([_size(a, sizes) for a in axes], dtype=dtype) for dtype, axes in self.inputs.values()),
            dynamic_shapes=(
                tuple(
                    {position: _size(axis, dims) for position, axis in enumerate(axes) if not isinstance(axis, int)}
                    for _, axes in self.inputs.values()
                ),
            ),
            input_names=list(self.inputs),
            output_names=list(self.outputs),
            opset_version=OPSET,
            dynamo=True,
            optimize=len(self.files) == 1,  # which would fold the first weights in
            verbose=False,
        )
        for node in program.model.graph.all_nodes():
            node.metadata_props.clear()  # stack traces, with this machine's paths
        for name, weights in self.files.items():
            if len(self.files) > 1:
                program.apply_weights({key: value.detach().contiguous() for key, value in weights.items()})
            program.save(folder / f"{name}.onnx", external_data=False)


class _Module(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, graph: Graph) -> None:
        super().__init__()
        self.compute, self.network = graph.compute, graph.network
        for name, value in next(iter(graph.files.values())).items():
            self.register_buffer(name, value.detach().contiguous())

    def forward(self, *inputs: Tensor) -> Any:
        return self.compute(self, *inputs)


def _free(axis: str | tuple[int, str]) -> str:
    return axis if isinstance(axis, str) else axis[1]


def _size(axis: Axis, free: Mapping[str, Any]) -> Any:
    if isinstance(axis, tuple):
        return axis[0] * free[axis[1]]
    return free[axis] if isinstance(axis, str) else axis


def rows_of(planes: Tensor) -> Tensor:
    """1 x C x H x W as HW x C, so that a pixel's values can be gathered at once."""
    return planes.permute(0, 2, 3, 1).reshape(-1, planes.shape[1])


def gathered(rows: Tensor, indices: Tensor) -> Tensor:
    return torch.nn.functional.embedding(indices, rows)  # ONNX's Gather; indexing would give the slower GatherND


def unit_length(vectors: Tensor, axis: int = -1) -> Tensor:
    return vectors * torch.rsqrt((vectors * vectors).sum(axis, keepdim=True).clamp(min=1e-24))
