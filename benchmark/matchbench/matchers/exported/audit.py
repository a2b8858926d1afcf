"""Makes an exported matcher's label true, by reading the precision and the device of its layers from the runtime."""

import copy
import json
import re
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

from matchbench.errors import Unsupported, UserError
from matchbench.matchers.exported.runtimes import OnnxRuntime, OpenVino, Runtime, TensorRt
from matchbench.matchers.exported.watch import watching

DTYPES = {"fp32": "float32", "fp16": "float16", "bf16": "bfloat16", "int8": "int8"}
SPELLINGS = {"f32": "float32", "float": "float32", "f16": "float16", "bf16": "bfloat16"}
SPELLINGS |= dict.fromkeys(("u8", "i8", "uint8"), "int8")
LAYER = re.compile("Conv(?!ert)|MatMul|Gemm|FullyConnected")
SHAPE_BYTES = 1024  # a larger output is more than the arithmetic on shapes, which belongs on the processor

_seen: WeakKeyDictionary[Runtime, Counter[str]] = WeakKeyDictionary()


def audit(graphs: Sequence[Runtime], call: Callable[[], object]) -> tuple[str, ...]:
    """The types in which layers computed, the most frequent first. There are none where TensorRT hides them."""
    counts: dict[Runtime, Counter[str]] = {}

    def see(graph: Runtime, inputs: tuple[Any, ...]) -> None:
        if graph not in _seen:
            read = _in_openvino if isinstance(graph, OpenVino) else _in_onnxruntime
            _seen[graph] = Counter(SPELLINGS.get(name, name) for name in read(graph, inputs))
        counts[graph] = _seen[graph]

    with watching(graphs, see):
        call()
    for graph, found in counts.items():
        wanted = DTYPES[graph.precision]
        if found and (wanted not in found or found.keys() - {wanted, "float32"}):
            raise Unsupported(f"The runtime was asked for {graph.precision}, but computed in {' and '.join(found)}.")
    return tuple(dtype for dtype, _ in sum(counts.values(), Counter[str]()).most_common())


def _in_openvino(graph: Any, inputs: tuple[Any, ...]) -> Iterator[str]:
    for node in graph.request_for(inputs[0].shape).get_compiled_model().get_runtime_model().get_ops():
        if LAYER.search(node.rt_info["layerType"].astype(str)):
            yield node.rt_info["runtimePrecision"].astype(str).lower()


def _in_onnxruntime(graph: Any, inputs: tuple[Any, ...]) -> Iterator[str]:
    """From the profile of a second session, since only that names what ran where."""
    twin: OnnxRuntime = copy.copy(graph)
    with tempfile.TemporaryDirectory() as scratch:
        twin.load(profile=f"{scratch}/profile")
        type(twin).run(twin, *inputs)
        events = json.loads(Path(twin.session.end_profiling()).read_bytes())
    for node in (event["args"] for event in events if event["cat"] == "Node"):
        is_layer, on_cpu = LAYER.search(node["op_name"]), node.get("provider") == "CPUExecutionProvider"
        if graph.device == "cuda" and on_cpu and (is_layer or int(node.get("output_size", 0)) > SHAPE_BYTES):
            raise UserError(f"ONNX Runtime ran {node['op_name']} on the processor, not on the GPU. Update it.")
        if is_layer and isinstance(graph, TensorRt):
            raise UserError(f"ONNX Runtime ran {node['op_name']} outside TensorRT. Update both.")
        if is_layer and node.get("input_type_shape"):
            yield next(iter(node["input_type_shape"][0]))
