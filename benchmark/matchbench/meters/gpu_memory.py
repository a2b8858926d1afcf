"""Peak GPU memory over an interval: CUPTI's figure, checked against torch's own."""

import sys
from collections.abc import Callable
from importlib import import_module
from typing import Any, NamedTuple

from matchbench.meters import cupti
from matchbench.meters.errors import Unmeasurable

# torch's default allocator: CUPTI is not known to see what the others take.
ENVIRONMENT = dict.fromkeys(("PYTORCH_CUDA_ALLOC_CONF", "PYTORCH_ALLOC_CONF", "PYTORCH_NO_CUDA_MEMORY_CACHING"))
_recorders: list[cupti.Recorder] = []  # CUPTI may call back until the process ends


class GpuReading(NamedTuple):
    peak: cupti.GpuPeak | None
    reason: str  # why there is no peak
    torch_bytes: int | None  # of live tensors


class GpuMemory:
    """Make it before the model loads. Once CUPTI has failed, every later reading is empty with that reason."""

    def __init__(self, synchronise: Callable[[], None], with_torch: bool) -> None:
        self._synchronise = synchronise
        self.recorder: cupti.Recorder | None = None
        self.problem: Unmeasurable | None = None
        if with_torch:
            import_module("torch")  # it loads its own CUPTI, and does not start CUDA
        try:
            self.recorder = cupti.Recorder(cupti.load_library())
            _recorders.append(self.recorder)
        except Unmeasurable as problem:
            self.problem = problem

    def empty_cache(self) -> None:
        """Makes torch return the blocks that it keeps from earlier, perhaps larger, images."""
        self._synchronise()
        if torch_cuda := _torch_cuda():
            sys.modules["torch"]._C._cuda_clearCublasWorkspaces()  # one may lie in a large block, and hold on to it
            torch_cuda.empty_cache()

    def start(self) -> None:
        self._close_interval()
        if torch_cuda := _torch_cuda():
            torch_cuda.reset_peak_memory_stats()

    def read(self) -> GpuReading:
        """Since `start`."""
        peak, torch_cuda = self._close_interval(), _torch_cuda()
        reason = self.problem.reason if self.problem else ""
        if peak and torch_cuda and peak.total_bytes < torch_cuda.max_memory_reserved():
            peak, reason = None, "CUPTI saw less memory than torch had reserved, so it missed allocations."
        return GpuReading(peak, reason, (torch_cuda.max_memory_allocated() or None) if torch_cuda else None)

    def stop(self) -> None:
        self._synchronise()
        if self.recorder:
            self.recorder.stop()

    def _close_interval(self) -> cupti.GpuPeak | None:
        self._synchronise()
        if self.recorder and not self.problem:
            try:
                return self.recorder.close_interval()
            except Unmeasurable as problem:
                self.problem = problem
        return None


def _torch_cuda() -> Any:
    torch = sys.modules.get("torch")
    return torch.cuda if torch and torch.cuda.is_initialized() else None
