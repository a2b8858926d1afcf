"""Checks the meters against known loads on a real GPU. Each check has a fresh process, as a measurement does."""

import json
import time
from collections.abc import Callable, Iterator
from ctypes import byref, c_size_t, c_ubyte, c_uint64, c_void_p
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Literal, NamedTuple

from matchbench.errors import UserError
from matchbench.files import write_atomic
from matchbench.meters import cuda
from matchbench.meters.energy import Sampler
from matchbench.meters.errors import Unmeasurable
from matchbench.meters.gpu_memory import GpuMemory
from matchbench.meters.hardware import Hardware
from matchbench.meters.runtime import timed
from matchbench.runner.resources.findings import COUNTER_TOLERANCE
from matchbench.runner.resources.job import procedure
from matchbench.runner.resources.supervisor import worker_environment
from matchbench.workers.failures import WorkerFailure
from matchbench.workers.process import Worker

MIB = 2**20
KNOWN_BYTES = 512 * MIB
IMPOSSIBLE_BYTES = 2**42
MEMORY_TOLERANCE = 0.02
FP32_ERROR = 2e-5  # relative; FP32 stays well below this, and TF32 well above
STEPS = procedure("full", 1)


Result = Literal["passed", "warning", "failed", "skipped"]
Verdict = tuple[Result, str]


class Check(NamedTuple):
    name: str
    result: Result
    text: str


def check_gpu(device: str, records: Path) -> Iterator[Check]:
    """Hold the machine lock. The raw CUPTI records and the power trace go into the folder `records`."""
    checks: dict[str, Callable[[Worker], Verdict]] = {
        "Allocation outside torch": partial(_check_allocation, False, records / "cupti-driver.bin"),
        "Allocation in torch": partial(_check_allocation, True, records / "cupti-torch.bin"),
        "Synchronisation": partial(_verdict_of, _queue_and_wait),
        "Energy": partial(_check_energy, Hardware(device), records / "power.json"),
        "Out of memory outside torch": partial(_check_exhaustion, False),
        "Out of memory in torch": partial(_check_exhaustion, True),
        "Precision audit in torch": partial(_verdict_of, _audit_precisions),
    }
    for name, check in checks.items():
        if name.endswith(" in torch") and not find_spec("torch"):
            yield Check(name, "skipped", "torch is not installed.")
            continue
        try:
            with Worker(worker_environment(device), timeout_s=120) as worker:
                verdict = check(worker)
        except (WorkerFailure, Unmeasurable) as failure:
            verdict = "failed", str(failure)
        yield Check(name, *verdict)


def _result(passed: bool) -> Result:
    return "passed" if passed else "failed"


def _verdict_of(function: Callable[[], Iterator[Verdict]], worker: Worker) -> Verdict:
    (verdict,) = worker.stream(function)
    return verdict


def _check_allocation(in_torch: bool, file: Path, worker: Worker) -> Verdict:
    ((seen_bytes, raw),) = worker.stream(_allocate_known, in_torch)
    write_atomic(file, raw)
    passed = abs(seen_bytes / KNOWN_BYTES - 1) <= MEMORY_TOLERANCE
    return _result(passed), f"CUPTI saw {seen_bytes / MIB:.1f} MiB of {KNOWN_BYTES // MIB} MiB."


def _check_energy(machine: Hardware, file: Path, worker: Worker) -> Verdict:
    sampler = Sampler(machine.sensor("cuda"), STEPS.sample_period_s)
    try:
        moments = []
        for moment in worker.stream(_keep_busy, STEPS.energy_min_s):
            sampler.mark()
            moments.append(moment)
    finally:
        sampler.stop()
    window = sampler.window(0, moments[0], moments[1], calls=1)
    write_atomic(file, json.dumps(window.model_dump()).encode())
    text = f"{window.energy_j:.1f} J in {window.duration_s:.1f} s by {window.source}"
    if window.counter_ratio is None:
        return "skipped", f"{text}, with no counter to compare."
    # The two can differ widely on a healthy card, and neither is known to be the wrong one.
    agree = abs(window.counter_ratio - 1) <= COUNTER_TOLERANCE
    return (
        "passed" if agree else "warning",
        f"{text}, and {window.energy_j / window.counter_ratio:.1f} J by the counter.",
    )


def _check_exhaustion(in_torch: bool, worker: Worker) -> Verdict:
    try:
        list(worker.stream(_exhaust, in_torch))
    except WorkerFailure as failure:
        return _result(failure.status == "oom"), f"Recorded as {failure.status}: {str(failure)[:80]}"
    return "failed", "An impossible allocation succeeded."


# The rest runs in the worker.


def _allocate_known(in_torch: bool) -> Iterator[tuple[int, bytes]]:
    meter = GpuMemory(cuda.Contexts().synchronise, in_torch)
    _allocate_and_free(1, in_torch)  # so that the context and the first kernels are in the baseline
    peaks = []
    for size_bytes in (1, KNOWN_BYTES):
        meter.start()
        _allocate_and_free(size_bytes, in_torch)
        peak, reason, _ = meter.read()
        if not peak:
            raise UserError(reason)
        peaks.append(peak.total_bytes)
    assert meter.recorder
    raw = meter.recorder.last_records
    meter.stop()
    _allocate_and_free(1, in_torch)  # CUDA has to work after CUPTI has left, for the energy windows
    yield peaks[1] - peaks[0], raw


def _exhaust(in_torch: bool) -> Iterator[None]:
    _allocate_and_free(IMPOSSIBLE_BYTES, in_torch)
    yield


def _queue_and_wait() -> Iterator[Verdict]:
    """Work that returns before it is done, as a matcher without torch may."""
    address, library = _allocate(KNOWN_BYTES), cuda.driver()
    assert library

    def queue() -> bool:
        _fill(address, 200)
        return bool(library.cuStreamQuery(None))

    pending, ms = timed(queue, cuda.Contexts().synchronise)
    if library.cuStreamQuery(None):
        yield "failed", "The GPU was still working when the interval closed."
    elif pending:
        yield "passed", f"The interval waited for {ms:.0f} ms of queued work."
    else:
        yield "skipped", "The work finished too soon to tell."


def _keep_busy(seconds: float) -> Iterator[float]:
    address, contexts = _allocate(KNOWN_BYTES), cuda.Contexts()
    for duration_s in (seconds / 6, seconds):  # the first spell raises the clocks
        end_s = time.monotonic() + duration_s
        while time.monotonic() < end_s:
            _fill(address, 20)
            contexts.synchronise()
        yield time.monotonic()


def _audit_precisions() -> Iterator[Verdict]:
    import torch

    from matchbench.matchers.precision import audit

    layer, image = torch.nn.Conv2d(256, 64, 3).cuda(), torch.randn(1, 256, 64, 64, device="cuda")
    plain = audit(lambda: layer(image))
    with torch.autocast("cuda", torch.float16):
        mixed = audit(lambda: layer(image))
    single, double = layer(image), layer.double()(image.double())
    error = float((single - double).norm() / double.norm())
    passed = (plain.dtypes, mixed.dtypes) == (("float32",), ("float16",)) and "cuda" in plain.devices
    text = f"fp32 ran as {'+'.join(plain.dtypes)} with a relative error of {error:.0e}, mp as {'+'.join(mixed.dtypes)}."
    yield _result(passed and not plain.tf32 and error < FP32_ERROR), text


def _allocate_and_free(size_bytes: int, in_torch: bool) -> None:
    if in_torch:
        import torch

        torch.empty(size_bytes, dtype=torch.uint8, device="cuda")
    else:
        cuda.call("cuMemFree_v2", _allocate(size_bytes))


def _allocate(size_bytes: int) -> c_uint64:
    context, address = c_void_p(), c_uint64()
    cuda.call("cuInit", 0)
    cuda.call("cuDevicePrimaryCtxRetain", byref(context), 0)
    cuda.call("cuCtxSetCurrent", context)
    cuda.call("cuMemAlloc_v2", byref(address), c_size_t(size_bytes))
    return address


def _fill(address: c_uint64, times: int) -> None:
    for _ in range(times):
        cuda.call("cuMemsetD8Async", address, c_ubyte(1), c_size_t(KNOWN_BYTES), None)
