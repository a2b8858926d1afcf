"""Lowers a graph's precision, with each back end's own tools."""

from collections import defaultdict
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import onnx
import onnxscript.optimizer

from matchbench.errors import UserError
from matchbench.matchers.exported.part import REDUCED
from matchbench.matchers.exported.runtimes import Runtime
from matchbench.matchers.exported.samples import PHOTOGRAPHS, sample_pair
from matchbench.matchers.exported.watch import graphs_of, watching
from matchbench.matchers.family import Family
from matchbench.matchers.interface import Settings
from matchbench.matchers.libraries import has
from matchbench.matchers.parts import PartCache
from matchbench.telemetry import turn_telemetry_off

Inputs = list[list[Any]]


def calibration_inputs(family: Family, settings: Settings, folders: list[Path]) -> dict[Path, Inputs]:
    """What each graph is given in FP32 on the sample pairs, with every layer running."""
    settings = {**settings, "features": 512, "depth_confidence": -1, "width_confidence": -1}
    matcher, given = family.build_exported("cpu", "fp32", settings, folders, PartCache()), defaultdict(list)

    def see(graph: Runtime, inputs: tuple[Any, ...]) -> None:
        if graph.file.stem.startswith(REDUCED):
            given[graph.file].append([value.copy() for value in inputs])

    with watching(graphs_of(matcher), see):
        for name in PHOTOGRAPHS:
            matcher.match_features(*map(matcher.extract, sample_pair(name, shrink=2)))
    return dict(given)


def convert(file: Path, folder: Path, backend: str, precision: str, inputs: Inputs) -> None:
    turn_telemetry_off()
    model = onnxscript.optimizer.optimize(onnx.load(file), input_size_limit=2**22, output_size_limit=2**22)
    if backend == "openvino":
        return _quantise_with_nncf(model, folder / f"{file.stem}.xml", inputs)
    if precision == "int8":
        return _quantise_with_onnxruntime(model, folder / file.name, inputs)
    from onnxruntime.transformers.float16 import convert_float_to_float16

    onnx.save(convert_float_to_float16(model, keep_io_types=True), folder / file.name)


def _quantise_with_onnxruntime(model: Any, out: Path, inputs: Inputs) -> None:
    from onnxruntime import quantization

    weights = {tensor.name for tensor in model.graph.initializer}
    layers = [node for node in model.graph.node if node.op_type in ("Conv", "MatMul") and node.input[1] in weights]
    feeds = (dict(zip((value.name for value in model.graph.input), given, strict=True)) for given in inputs)
    quantization.quantize_static(
        model,
        out,
        SimpleNamespace(get_next=lambda: next(feeds, None)),
        nodes_to_quantize=[node.name for node in layers],
        per_channel=True,
        activation_type=quantization.QuantType.QUInt8,
    )


def _quantise_with_nncf(model: Any, out: Path, inputs: Inputs) -> None:
    if not has("nncf"):
        raise UserError("int8 in OpenVINO needs NNCF: `pip install nncf`.")
    import nncf
    import openvino

    kind = nncf.ModelType.TRANSFORMER if out.stem.startswith("layer") else None
    model = nncf.quantize(
        openvino.Core().read_model(model.SerializeToString()),
        nncf.Dataset(inputs),
        preset=nncf.QuantizationPreset.MIXED,
        subset_size=len(inputs),
        model_type=kind,
        # A vector's length does not survive eight bits, and the rest would gain nothing.
        ignored_scope=nncf.IgnoredScope(
            types=["Multiply", "ReduceSum", "Divide", "Sqrt", "Interpolate"], validate=False
        ),
    )
    openvino.save_model(model, out, compress_to_fp16=False)
