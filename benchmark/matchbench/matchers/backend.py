"""Runs a part's network in torch, on a device and in a precision."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import torch

from matchbench.errors import Unsupported, UserError
from matchbench.matchers.interface import Image, Points, Tensor


class TorchBackend:
    def __init__(self, device: str, precision: str) -> None:
        if device.startswith("cuda") and not torch.cuda.is_available():
            raise UserError(f"This build of torch ({torch.__version__}) sees no CUDA device. Use --device cpu.")
        if precision == "bf16" and not _has_bf16(device):
            raise Unsupported(f"This {'processor' if device == 'cpu' else 'GPU'} has no BF16 instructions.")
        self.device = torch.device(device)
        self.mixed, self.half = precision in ("mp", "bf16"), torch.bfloat16 if precision == "bf16" else torch.float16
        self.precision = precision
        self.dtype = torch.float16 if precision == "fp16" else torch.float32

    def place(self, module: Any) -> Any:
        module.eval().to(self.device, self.dtype)
        # A CPU convolves in this layout up to twice as fast.
        return module.to(memory_format=torch.channels_last) if self.device.type == "cpu" else module

    def tensor(self, pixels: Image) -> Tensor:
        """1 x C x H x W in float32, from 0 to 1. The transfer is of bytes, which are four times fewer."""
        planes = torch.from_numpy(pixels).to(self.device).reshape(1, *pixels.shape[:2], -1).permute(0, 3, 1, 2)
        return (planes if self.device.type == "cpu" else planes.contiguous()) / 255  # laid out as `place` lays weights

    def input(self, pixels: Image) -> Tensor:
        """The same in the weights' own type."""
        return self.tensor(pixels).to(self.dtype)

    @contextmanager
    def computing(self, autocast: bool = True) -> Iterator[None]:
        half_on_cpu = self.device.type == "cpu" and self.precision != "fp32"
        with (
            torch.inference_mode(),
            torch.autocast(self.device.type, self.half, enabled=autocast and self.mixed),
            _SampleInFloat32() if half_on_cpu else nullcontext(),
        ):
            yield

    def in_float32(self, function: Callable[..., Tensor]) -> Callable[..., Tensor]:
        """Keeps a step that would overflow out of autocast."""

        def widened(value: Any) -> Any:
            return value.float() if torch.is_tensor(value) else value

        def call(*arguments: Any, **options: Any) -> Tensor:
            with torch.autocast(self.device.type, enabled=False):
                return function(*map(widened, arguments), **{name: widened(value) for name, value in options.items()})

        return call

    def spare_from_bf16(self, *modules: Any) -> None:
        """For layers that give positions or close scores, for which BF16's eight bits are too few."""
        for module in modules if self.precision == "bf16" else ():
            module.forward = self.in_float32(module.forward)

    @staticmethod
    def read_weights(path: Path, entry: str | None = None) -> Mapping[str, Tensor]:
        """The tensors of a checkpoint, or of one entry in it. No code in the file is run."""
        if path.suffix == ".safetensors":
            from safetensors.torch import load_file

            weights = load_file(path)
        else:
            try:
                weights = torch.load(path, map_location="cpu", weights_only=True)
            except UnpicklingError as error:  # torch's own message advises running the code
                raise UserError(f"{path.name} is not a checkpoint of plain tensors, so it was not loaded.") from error
        return {name.removeprefix("matcher."): tensor for name, tensor in weights.get(entry, weights).items()}

    @staticmethod
    def points(tensor: Tensor) -> Points:
        points: Points = tensor.float().cpu().numpy()
        return points


def _has_bf16(device: str) -> bool:
    """Without the instructions torch would emulate them."""
    if device != "cpu":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    cpuinfo = Path("/proc/cpuinfo")
    return cpuinfo.is_file() and bool({"avx512_bf16", "amx_bf16", "bf16"} & {*cpuinfo.read_text().split()})


class _SampleInFloat32(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
    """On a CPU, grid_sample in half precision returns wrong values or crashes (torch 2.13)."""

    def __torch_function__(self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is torch.nn.functional.grid_sample:
            return func(args[0].float(), args[1].float(), *args[2:], **(kwargs or {})).to(args[0].dtype)
        return func(*args, **(kwargs or {}))
