"""Tells out-of-memory and unsupported modes from other failures, and words the reason for publication."""

import re
import signal
import traceback
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from matchbench.errors import TooSlow, Unsupported, UserError
from matchbench.meters.sysfs import field, read
from matchbench.records.base import Status

OUT_OF_MEMORY = re.compile(
    "|".join(
        [
            r"out[ _]?of[ _]?memory",  # torch, CUDA, MPS, TensorRT
            r"can(?:'|no)t allocate memory(?! in static TLS)",  # torch on a CPU, and ENOMEM; the other is a linker's
            r"(?:insufficient|not enough) (?:GPU )?memory",  # OpenCV, COLMAP; torch on Windows
            r"(?:failed|unable) to allocate (?:memory|\d)",  # ONNX Runtime, OpenCV, NumPy
            r"ALLOC(?:ATION)?_FAILED|cudaErrorMemoryAllocation",  # cuBLAS, cuDNN, cuFFT, cuSOLVER
            r"bad_alloc|bad allocation|memory allocation of \d+ bytes failed|\bMemoryError",  # C++, Rust, Python
            r"RESOURCE_EXHAUSTED|OOM when allocating",  # JAX, TensorFlow
            r"NVML_SUCCESS == r INTERNAL ASSERT FAILED.*CUDACachingAllocator",  # torch on a Jetson
        ]
    ),
    re.IGNORECASE,
)
JETSON_REFUSAL = re.compile(r"NvMapMem\w+.*error 12")  # sometimes harmless, so it counts only beside a failure
FROM_CUDA = re.compile(r"cuda|cudnn|cublas", re.IGNORECASE)
COLMAP_REFUSAL = re.compile("Not enough GPU memory")  # it is logged, and the call then fails without a cause
CHILD_KILLED = re.compile(r"SIGKILL|(?:status|code) (?:137|-9)\b|BrokenProcessPool")
LAST_WORDS = 12  # lines of output; an earlier message was survived
STACK_FRAME = re.compile(r"\s+@ |\s+File |frame #")
MAX_MESSAGE, MAX_TRACE = 400, 20_000  # characters
PACKAGE = Path(__file__).parents[1]


@dataclass(eq=False)
class WorkerFailure(Exception):
    status: Status
    reason: str  # the kind of failure in our own words, which is stored and published
    message: str = ""  # the text of another program's exception, which may hold secrets and stays on this machine
    details: str = ""  # the traceback and the end of the worker's output, which stay here too

    def __post_init__(self) -> None:
        self.args = self.status, self.reason, self.message, self.details  # for pickle

    def __str__(self) -> str:
        return self.message or self.reason


def kernel_kills() -> int:
    """How many processes Linux has ended for want of memory, whether the machine's or a container's."""
    return int(field(read(Path("/proc/vmstat")), "oom_kill") or 0)


def describe_exception(error: BaseException) -> WorkerFailure:
    text = str(error) if isinstance(error, UserError) else f"{type(error).__name__}: {error}"
    message, trace = " ".join(text.split())[:MAX_MESSAGE], "".join(traceback.format_exception(error))[-MAX_TRACE:]
    status: Status = "failed"
    if isinstance(error, Unsupported):
        status = "unsupported"
    elif isinstance(error, TooSlow):
        status = "not_measured"
    elif any(isinstance(e, MemoryError) or OUT_OF_MEMORY.search(f"{type(e).__name__}: {e}") for e in _causes(error)):
        status = "oom"
    kind = f"The matcher {'ran out of memory and ' * (status == 'oom')}raised {type(error).__name__}."
    return WorkerFailure(status, message if _in_our_words(error) else kind, message, trace)


def describe_exit(code: int | None, output: str, kernel_killed: bool = False) -> WorkerFailure:
    """For a worker that ended without an answer. `output` is the end of what it printed."""
    if kernel_killed and code in (-9, 137):
        return WorkerFailure("oom", "The kernel ended the worker because memory ran out.")
    last_words = "\n".join([line for line in output.splitlines() if not STACK_FRAME.match(line)][-LAST_WORDS:])
    if OUT_OF_MEMORY.search(last_words) or JETSON_REFUSAL.search(last_words):
        return WorkerFailure("oom", "The worker ran out of memory and ended.")
    if code is not None and code < 0:
        return WorkerFailure("failed", f"The worker was ended by a signal: {signal.strsignal(-code)}.")
    return WorkerFailure("failed", f"The worker ended with exit status {code}.")


def with_output(failure: WorkerFailure, output: str, kernel_killed: bool) -> WorkerFailure:
    """Adds what only the parent can see. `kernel_killed`: `kernel_kills` has grown meanwhile."""
    refused = COLMAP_REFUSAL.search(output) or (JETSON_REFUSAL.search(output) and FROM_CUDA.search(failure.message))
    short = failure.status == "failed" and (refused or (kernel_killed and CHILD_KILLED.search(failure.message)))
    return replace(failure, status="oom" if short else failure.status, details=output + failure.details)


def _in_our_words(error: BaseException) -> bool:
    """Whether matchbench raised it, and quotes no other exception."""
    frames = traceback.extract_tb(error.__traceback__)
    ours = bool(frames) and Path(frames[-1].filename).is_relative_to(PACKAGE)
    return isinstance(error, UserError) and ours and not any(str(e) in str(error) for e in [error.__cause__] if e)


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ or error.__context__
