"""A pytest plugin under which a CPU build of torch behaves as if it had a GPU. It changes torch for good.

Tensors report a CUDA device, so that torch applies its CUDA rules for autocast, and a CPU computes their values.
Mixed devices, mixed dtypes and overflow in half precision show as on a GPU. Speed and memory mean nothing.
"""

import ctypes
import subprocess
import tempfile
from pathlib import Path

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

# torch enters a device guard for every CUDA tensor, and a CPU build has none. Python cannot register one.
REGISTER_GUARD = """
#include <c10/core/impl/DeviceGuardImplInterface.h>
static c10::impl::NoOpDeviceGuardImpl<c10::DeviceType::CUDA> guard;
static c10::impl::DeviceGuardImplRegistrar registrar(c10::DeviceType::CUDA, &guard);
"""
ACCUMULATING = {"addmm", "baddbmm", "bmm", "convolution", "grid_sampler_2d", "mm"}  # a GPU sums these in FP32
STRICT_ABOUT_DTYPES = ACCUMULATING | {"native_group_norm", "native_layer_norm"}
TRANSFERS = {"_to_copy", "copy_", "_has_compatible_shallow_copy_type"}


class GpuTensor(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, values):
        layout = {"strides": values.stride(), "storage_offset": values.storage_offset(), "dtype": values.dtype}
        tensor = cls._make_wrapper_subclass(cls, values.shape, device="cuda:0", **layout)
        tensor.on_cpu = values
        return tensor

    def tolist(self):
        return self.on_cpu.tolist()

    def __repr__(self, **options):
        return f"GpuTensor({self.on_cpu!r})"

    @classmethod
    def __torch_dispatch__(cls, operator, types, args=(), kwargs=None):
        return dispatch(operator, args, dict(kwargs or {}))


class Simulation(TorchDispatchMode):
    """Also sees the operators that make a CUDA tensor from nothing, or from a CPU's."""

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        return dispatch(operator, args, dict(kwargs or {}))


def dispatch(operator, args, kwargs):
    name = operator.overloadpacket.__name__
    tensors = [leaf for leaf in tree_leaves((args, kwargs)) if torch.is_tensor(leaf)]
    on_gpu = any(isinstance(tensor, GpuTensor) for tensor in tensors)
    floats = {tensor.dtype for tensor in tensors if tensor.is_floating_point()}
    if on_gpu and name not in TRANSFERS:
        operands = [a for a in args if torch.is_tensor(a)] if name.lstrip("_").startswith("index") else tensors
        if any(tensor.dim() and not isinstance(tensor, GpuTensor) for tensor in operands):
            raise RuntimeError(f"Expected all tensors to be on the same device, in {name}")
        if name in STRICT_ABOUT_DTYPES and len(floats) > 1:
            raise RuntimeError(f"Expected one dtype and found {floats}, in {name}")
    if kwargs.get("device"):
        on_gpu, kwargs["device"] = kwargs["device"].type == "cuda", torch.device("cpu")
    kwargs.pop("pin_memory", None)

    values, options = tree_map_only(GpuTensor, lambda tensor: tensor.on_cpu, (args, kwargs))
    if on_gpu and name in ACCUMULATING and floats == {torch.float16}:
        result = operator(*tree_map_only(torch.Tensor, torch.Tensor.float, values), **options).half()
    elif name.endswith("_softmax") and values[2:] == (True,):  # half in and float out, which only a GPU has
        result = operator(values[0].float(), values[1], False)
    else:
        result = operator(*values, **options)
    if name.endswith("_") and operator._schema.is_mutable:
        return args[0]
    return tree_map_only(torch.Tensor, GpuTensor, result) if on_gpu else result


def pytest_configure():
    folder = Path(torch.__file__).parent
    with tempfile.NamedTemporaryFile(suffix=".so") as library:
        compiler = ["g++", "-std=c++20", "-shared", "-fPIC", "-I", folder / "include", "-o", library.name, "-xc++", "-"]
        subprocess.run([*compiler, "-L", folder / "lib", "-lc10"], input=REGISTER_GUARD.encode(), check=True)
        ctypes.CDLL(library.name)
    for name in ("nms", "qnms"):  # torchvision's import expects these, and its CUDA build cannot load to define them
        torch.library.define(f"torchvision::{name}", "(Tensor boxes, Tensor scores, float threshold) -> Tensor")
    torch._C._set_only_lift_cpu_tensors(True)  # torch.tensor(..., device="cuda") becomes a transfer
    torch.__future__.set_overwrite_module_params_on_conversion(True)
    answers = {"_lazy_init": None, "is_available": True, "is_bf16_supported": True, "current_device": 0}
    for function, answer in (answers | {"is_current_stream_capturing": False}).items():
        setattr(torch.cuda, function, lambda *_, answer=answer, **__: answer)
    torch.Tensor.pin_memory = lambda self, *_: self
    torch.inference_mode = lambda *_, **__: torch.no_grad()  # a tensor subclass cannot have views in that mode


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol():
    with Simulation():
        return (yield)
