"""The back ends other than torch: what each needs, and what it can do."""

from dataclasses import dataclass

from matchbench.extras import install_advice
from matchbench.matchers.exported.runtimes import OnnxRuntime, OpenVino, Runtime, TensorRt
from matchbench.matchers.parts import Stack
from matchbench.matchers.settings import Setting

TORCH = "torch"
REVISION = 1  # raise it whenever a change in this package can change results


@dataclass(frozen=True)
class Backend:
    runtime: type[Runtime]
    module: str
    advice: str
    precisions: dict[str, tuple[str, ...]]  # on each device that it can use

    @property
    def stack(self) -> Stack:
        precisions = dict.fromkeys(precision for listed in self.precisions.values() for precision in listed)
        return Stack({self.module: (), "cv2": ()}, self.advice, tuple(precisions))

    def device_for(self, asked: str) -> str:
        """One that cannot use a GPU runs on the processor, as SIFT does."""
        return asked if "cuda" in self.precisions else "cpu"


BACKENDS = {
    "onnxruntime": Backend(
        OnnxRuntime,
        "onnxruntime",
        f"{install_advice('onnx')}, or onnxruntime-gpu",
        {"cpu": ("fp32", "int8"), "cuda": ("fp32", "fp16")},
    ),
    "openvino": Backend(OpenVino, "openvino", install_advice("openvino"), {"cpu": ("fp32", "bf16", "int8")}),
    "tensorrt": Backend(TensorRt, "onnxruntime", "onnxruntime-gpu and TensorRT", {"cuda": ("fp32", "fp16")}),
}
SETTING = Setting(TORCH, "the library that runs the networks", choices=(TORCH, *BACKENDS))


def backends_for(precision: str, device: str) -> list[str]:
    return [name for name, backend in BACKENDS.items() if precision in backend.precisions.get(device, ())]
