"""Makes a precision label true: turns TF32 off, and audits the arithmetic of one call. Needs torch."""

from collections import Counter
from collections.abc import Callable
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from matchbench.errors import UserError

# An operator's name depends on whether inference mode has kept it whole.
PRODUCTS = {"mm", "bmm", "addmm", "baddbmm", "matmul", "linear", "einsum", "_addmm_activation"}
CONVOLUTIONS = {"convolution", "_convolution", "conv1d", "conv2d", "conv3d", "conv_transpose2d"}
HALVES = {"float16", "bfloat16"}
# Autocast has no rule for these on some device, only for the operators that they call.
CAST_BY_PARTS = {"conv1d.padding", "conv2d.padding", "conv3d.padding", "_convolution_mode", "inner", "tensordot"}


def turn_tf32_off() -> None:
    """Both of torch's interfaces are set, since it raises when it finds them to disagree."""
    if hasattr(torch.backends, "fp32_precision"):
        torch.backends.fp32_precision = "ieee"
    torch.set_float32_matmul_precision("highest")
    torch.backends.cuda.matmul.allow_tf32 = False
    torch.backends.cudnn.allow_tf32 = False


def tf32_is_on() -> bool:
    if hasattr(torch.backends, "fp32_precision"):
        return "tf32" in (torch.backends.cuda.matmul.fp32_precision, torch.backends.cudnn.conv.fp32_precision)
    return bool(torch.backends.cuda.matmul.allow_tf32 or torch.backends.cudnn.allow_tf32)


class Audit(TorchDispatchMode):  # type: ignore[misc]
    """Sees every operator after autocast, so also what a library switches on inside itself."""

    def __init__(self) -> None:
        super().__init__()
        self.work: Counter[str] = Counter()  # rough multiplications in layers, by dtype
        self.devices: Counter[str] = Counter()
        self.tf32 = False

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name = func.overloadpacket.__name__
        if (
            name in CAST_BY_PARTS or func.__name__ in CAST_BY_PARTS
        ):  # autocast is off in here, and has to see those parts
            with torch.overrides.enable_reentrant_dispatch(), self:
                return func._op_dk(torch._C.DispatchKey.CompositeImplicitAutograd, *args, **(kwargs or {}))
        result = func(*args, **(kwargs or {}))
        if (
            name in PRODUCTS
            or name in CONVOLUTIONS
            or "scaled_dot_product" in name
            or name == "_native_multi_head_attention"
        ):
            output = result[0] if isinstance(result, tuple) else result
            if output.is_floating_point():
                work = output.numel() * _terms(name, args)
                self.work[str(output.dtype).removeprefix("torch.")] += work
                self.devices[output.device.type] += work
                self.tf32 |= output.dtype == torch.float32 and tf32_is_on()
        return result

    @property
    def dtypes(self) -> tuple[str, ...]:
        """Those in which layers computed, the most used first."""
        return tuple(dtype for dtype, _ in self.work.most_common())

    @property
    def half_share(self) -> float:
        return sum(self.work[dtype] for dtype in HALVES) / max(1, self.work.total())

    def require(self, precision: str) -> None:
        """Raises unless what was seen may carry this label."""
        seen = " and ".join(self.dtypes)
        if precision == "fp32" and HALVES & self.work.keys():
            raise UserError(f"The matcher was asked for fp32, but computed in {seen}. Look for autocast or half().")
        if precision in ("mp", "fp16") and ("float16" not in self.work or "bfloat16" in self.work):
            raise UserError(f"The matcher was asked for {precision}, which means float16, but computed in {seen}.")
        if precision == "bf16" and ("bfloat16" not in self.work or "float16" in self.work):
            raise UserError(f"The matcher was asked for bf16, but computed in {seen}.")
        if precision in ("fp32", "mp", "fp16", "bf16") and self.tf32:
            raise UserError(f"The matcher turns TF32 on in every call, so it does not compute in {precision}.")


def audit(call: Callable[[], object]) -> Audit:
    for _ in range(2):  # a library that is imported in the first call may turn TF32 on, but only once
        turn_tf32_off()
        seen = Audit()
        with seen:
            call()
        if not seen.tf32:
            break
    turn_tf32_off()
    return seen


def _terms(name: str, args: Any) -> int:
    """How many products are summed for each value of the output."""
    if name in CONVOLUTIONS:
        return int(args[1][0].numel())
    if "scaled_dot_product" in name:
        return 2 * int(args[1].shape[-2])
    left = args[1][0] if name == "einsum" else args[1] if "add" in name else args[0]
    return int(left.shape[-1]) if left.dim() else 1
