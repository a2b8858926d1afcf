"""Each class runs one ONNX graph, in as many threads as OpenCV uses."""

import os
from functools import cache
from importlib import import_module, util
from pathlib import Path
from typing import Any

from matchbench.errors import Unsupported, UserError
from matchbench.matchers.interface import Shape
from matchbench.telemetry import turn_telemetry_off

MOST_ROWS = {"points": 8192, "groups": 128, "pixels": 2048 * 2048}  # for which TensorRT builds its engines


class Runtime:
    def __init__(self, file: Path, device: str, precision: str) -> None:
        import cv2

        turn_telemetry_off()
        self.file, self.device, self.precision, self.threads = file, device, precision, cv2.getNumThreads()
        self.load()

    def load(self) -> None:
        raise NotImplementedError

    def expect(self, shapes: set[Shape]) -> None:
        """For a graph that takes an image: the shapes that its next calls have."""

    def run(self, *inputs: Any) -> list[Any]:
        """The next call may overwrite the outputs. One whose name ends in "map" is only for another graph."""
        raise NotImplementedError


@cache
def share_host_arena() -> None:
    """With an arena for each graph, LightGlue would hold three times the memory."""
    import onnxruntime as ort

    memory = ort.OrtMemoryInfo("Cpu", ort.OrtAllocatorType.ORT_ARENA_ALLOCATOR, 0, ort.OrtMemType.DEFAULT)
    ort.create_and_register_allocator(memory, None)


class OnnxRuntime(Runtime):
    def load(self, profile: str = "") -> None:
        import onnxruntime

        if [*map(int, onnxruntime.__version__.split(".")[:2])] < [1, 25]:  # it lacks kernels that the graphs need
            raise UserError(f"ONNX Runtime {onnxruntime.__version__} is too old. Install 1.25 or later.")
        onnxruntime.disable_telemetry_events()
        options, providers = onnxruntime.SessionOptions(), self.providers()
        if (name := providers[0][0]) not in onnxruntime.get_available_providers():
            raise UserError(f"This ONNX Runtime has no {name}. Install onnxruntime-gpu in its place, or use the CPU.")
        if self.device == "cuda":
            onnxruntime.preload_dlls()  # CUDA's libraries, where pip has installed them
        share_host_arena()
        options.add_session_config_entry("session.use_env_allocators", "1")
        options.log_severity_level = 3  # or it warns that it computes shapes on the processor
        options.intra_op_num_threads = self.threads
        options.add_session_config_entry("session.force_spinning_stop", "1")  # each graph has its own threads
        options.enable_mem_pattern = False  # it would plan memory anew for each number of points
        options.enable_profiling, options.profile_file_prefix = bool(profile), profile
        self.session = onnxruntime.InferenceSession(self.file, options, providers, enable_fallback=False)
        if self.session.get_providers()[0] != name:
            raise UserError(f"ONNX Runtime could not start its {name}. Check the versions of NVIDIA's libraries.")

    def providers(self) -> list[tuple[str, dict[str, Any]]]:
        if self.device == "cpu":
            return [("CPUExecutionProvider", {})]
        return [("CUDAExecutionProvider", {"use_tf32": 0, "arena_extend_strategy": "kSameAsRequested"})]

    def run(self, *inputs: Any) -> list[Any]:
        binding, names = self.session.io_binding(), [output.name for output in self.session.get_outputs()]
        for declared, value in zip(self.session.get_inputs(), inputs, strict=True):
            bind = binding.bind_ortvalue_input if declared.name.endswith("map") else binding.bind_cpu_input
            bind(declared.name, value)
        for name in names:
            binding.bind_output(name, self.device if name.endswith("map") else "cpu")
        self.session.run_with_iobinding(binding)
        values = zip(names, binding.get_outputs(), strict=True)
        return [value if name.endswith("map") else value.numpy() for name, value in values]


class TensorRt(OnnxRuntime):
    def providers(self) -> list[tuple[str, dict[str, Any]]]:
        import onnxruntime

        if util.find_spec("tensorrt"):
            import_module("tensorrt")  # loads its libraries, where pip has installed them
        os.environ["NVIDIA_TF32_OVERRIDE"] = "0"
        options: dict[str, Any] = {"trt_fp16_enable": self.precision == "fp16", "trt_engine_cache_enable": True}
        options["trt_engine_cache_path"] = str(self.file.parent / "engines" / self.file.stem)
        Path(options["trt_engine_cache_path"]).mkdir(parents=True, exist_ok=True)
        # Without ranges it would build a new engine for each number of points. It does for each size of image.
        inputs = onnxruntime.InferenceSession(self.file, providers=["CPUExecutionProvider"]).get_inputs()
        if self.file.stem != "dense":
            for bound, share in {"min": 0, "opt": 1 / 8, "max": 1}.items():
                sizes = {name: max(1, int(most * share)) for name, most in MOST_ROWS.items()}
                options[f"trt_profile_{bound}_shapes"] = ",".join(
                    f"{each.name}:" + "x".join(str(sizes.get(str(axis)[:6], axis)) for axis in each.shape)
                    for each in inputs
                )
        return [("TensorrtExecutionProvider", options), *super().providers()]


class OpenVino(Runtime):
    def load(self) -> None:
        import openvino

        self.core = openvino.Core()
        if self.precision == "bf16" and "BF16" not in self.core.get_property("CPU", "OPTIMIZATION_CAPABILITIES"):
            raise Unsupported("This processor has no BF16 instructions.")
        self.model = self.core.read_model(self.file)
        self.requests: dict[Shape | None, Any] = {} if self.file.stem == "dense" else {None: self.compiled(None)}

    def expect(self, shapes: set[Shape]) -> None:
        """A network that is compiled for one shape runs up to three times as fast."""
        self.requests = {shape: self.requests.get(shape) or self.compiled(shape) for shape in shapes}

    def compiled(self, shape: Shape | None) -> Any:
        model = self.model.clone()
        if shape:
            model.reshape(list(shape))
        options = {
            "INFERENCE_PRECISION_HINT": "bf16" if self.precision == "bf16" else "f32",  # or it picks one itself
            "INFERENCE_NUM_THREADS": self.threads,
            "ENABLE_CPU_PINNING": False,
        }
        return self.core.compile_model(model, "CPU", options).create_infer_request()

    def request_for(self, shape: Shape) -> Any:
        if None not in self.requests and shape not in self.requests:
            self.expect({shape, *list(filter(None, self.requests))[-1:]})
        return self.requests.get(None) or self.requests[shape]

    def run(self, *inputs: Any) -> list[Any]:
        return list(self.request_for(inputs[0].shape).infer(inputs, share_inputs=True, share_outputs=True).values())
