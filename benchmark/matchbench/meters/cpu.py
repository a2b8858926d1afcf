"""The processor: what it is, how it is set, and what else it is doing."""

import os
import platform
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from matchbench.errors import UserError
from matchbench.meters.sysfs import ROOT, control_groups, field, read

# By implementer and part. Arm processors do not spell out their names.
ARM_CORES = {
    ("0x41", "0xd08"): "Cortex-A72",
    ("0x41", "0xd0b"): "Cortex-A76",
    ("0x41", "0xd0c"): "Neoverse N1",
    ("0x41", "0xd40"): "Neoverse V1",
    ("0x41", "0xd42"): "Cortex-A78AE",
    ("0x41", "0xd49"): "Neoverse N2",
    ("0x41", "0xd4f"): "Neoverse V2",
    ("0x41", "0xd83"): "Neoverse V3AE",
}
THREAD_VARIABLES = (
    *("OMP_NUM_THREADS", "OMP_THREAD_LIMIT", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "GOTO_NUM_THREADS"),
    *("VECLIB_MAXIMUM_THREADS", "OPENCV_FOR_THREADS_NUM"),
)
ORNAMENTS = re.compile(r"\((R|TM)\)|\d+th Gen|\S+-Core\b|\b(CPU|Processor)\b|(@|w/|with) .*", re.IGNORECASE)


def describe(root: Path = ROOT) -> dict[str, str]:
    """All that makes two processors differ, as far as this process may use them."""
    text = read(root / "proc/cpuinfo")
    found = {"CPU": _model(text), "Architecture": platform.machine(), "Cores": f"{usable_cores(root):g}"}
    if family := field(text, "cpu family"):  # virtual machines give many generations one name
        found["CPU generation"] = f"family {family}, model {field(text, 'model')}"
    if limits := thread_limits(root):
        found["Thread limits"] = limits
    return found


def governors(root: Path = ROOT) -> str:
    files = root.glob("sys/devices/system/cpu/cpufreq/policy*/scaling_governor")
    return ", ".join(sorted({read(file) for file in files} - {""}))


def throttle_events(root: Path = ROOT) -> int:
    """A count that grows when heat or too much current slows the processor (Intel and Jetson)."""
    patterns = ("sys/devices/system/cpu/cpu*/thermal_throttle/*_throttle_count", "sys/class/hwmon/*/oc?_event_cnt")
    return sum(int(read(file) or 0) for pattern in patterns for file in root.glob(pattern))


def is_held_back(root: Path = ROOT) -> bool:
    """Whether the kernel is now capping a CPU's or an integrated GPU's clock to cool it."""
    return any(
        re.search("cpufreq|devfreq|Processor", read(device / "type")) and int(read(device / "cur_state") or 0) > 0
        for device in root.glob("sys/class/thermal/cooling_device*")
    )


def allowed_cores() -> list[int]:
    return sorted(os.sched_getaffinity(0)) if sys.platform == "linux" else list(range(os.cpu_count() or 1))


@contextmanager
def confined(cores: int | None) -> Iterator[None]:
    """Keeps this thread, and the threads and processes that it starts meanwhile, on so many cores."""
    if cores is None:
        yield
        return
    if sys.platform != "linux":
        raise UserError("--cores needs Linux.")
    if cores > usable_cores():
        raise UserError(f"--cores {cores} is more than the {usable_cores():g} that this machine allows.")
    allowed = allowed_cores()
    os.sched_setaffinity(0, allowed[:cores])
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


def confine_threads() -> None:
    """In a worker: brings back to its cores the threads and children that a library has pinned to others.

    ONNX Runtime does that. The worker's guard process still has the cores that the run gave it.
    """
    if sys.platform == "linux":
        allowed, own = os.sched_getaffinity(os.getppid()), psutil.Process()
        for process in (own, *own.children(recursive=True)) if len(allowed) < (os.cpu_count() or 1) else ():
            with suppress(psutil.Error, OSError):  # it has just ended
                for thread in process.threads():
                    if not os.sched_getaffinity(thread.id) <= allowed:
                        os.sched_setaffinity(thread.id, allowed)


def thread_variables() -> dict[str, str]:
    """For a worker that may use only some cores, since not every library asks which."""
    cores, limited = len(allowed_cores()), thread_limits()
    unlimited = [name for name in THREAD_VARIABLES if name not in limited and name != "OMP_THREAD_LIMIT"]
    return dict.fromkeys(unlimited, str(cores)) if cores < (os.cpu_count() or 1) else {}


def thread_limits(root: Path = ROOT) -> str:
    """The user's variables that keep libraries from using every core."""
    cores, names = usable_cores(root), [name for name in THREAD_VARIABLES if name not in dask_variables()]
    values = {name: os.getenv(name, "").partition(",")[0].strip() for name in names}
    return ", ".join(f"{name}={n}" for name, n in values.items() if n.isdecimal() and 0 < int(n) < cores)


def dask_variables() -> list[str]:
    """Those that Dask's nanny exports, which would hold a matcher to one thread. None outside a Dask worker."""
    if "distributed" not in sys.modules:
        return []
    import dask
    import distributed

    try:
        distributed.get_worker()
    except ValueError:
        return []
    exported = dask.config.get("distributed.nanny.pre-spawn-environ")
    return [name for name, value in exported.items() if os.environ.get(name) == str(value)]


class OtherLoad:
    """What other programs, and other guests of a hypervisor, take of our cores from now on."""

    NOISE_S = 0.05  # the kernel counts in ticks

    def __init__(self) -> None:
        self._start_s, self._others_s = time.monotonic(), self._busy_elsewhere_s()

    def cores(self) -> float:
        busy_s = self._busy_elsewhere_s() - self._others_s - self.NOISE_S
        return max(0.0, busy_s / max(time.monotonic() - self._start_s, self.NOISE_S))

    @staticmethod
    def _busy_elsewhere_s() -> float:
        allowed, kinds = allowed_cores(), ("user", "nice", "system", "steal")
        cores = [times for core, times in enumerate(psutil.cpu_times(percpu=True)) if core in allowed]
        busy_s: float = sum(getattr(times, kind, 0.0) for times in cores for kind in kinds)
        own = psutil.Process()
        for process in (own, *own.children(recursive=True)):
            try:
                busy_s -= sum(process.cpu_times()[:4])  # its own time, and that of its finished children
            except psutil.Error:
                continue
        return busy_s


def _model(cpuinfo: str) -> str:
    if parts := sorted(set(re.findall(r"^CPU part\s*: (\S+)", cpuinfo, re.MULTILINE))):
        maker = field(cpuinfo, "CPU implementer")
        return " + ".join(ARM_CORES.get((maker, part), f"Arm {maker}/{part}") for part in parts)
    if sys.platform == "darwin":
        name = subprocess.check_output(["/usr/sbin/sysctl", "-n", "machdep.cpu.brand_string"], text=True)
    else:
        name = field(cpuinfo, "model name") or platform.processor() or platform.machine()
    return " ".join(ORNAMENTS.sub("", name).split())


def usable_cores(root: Path = ROOT) -> float:
    """Logical cores, or a container's smaller share of their time."""
    cores = float(len(allowed_cores()))
    for group in control_groups("cpu", root):
        limit = read(group / "cpu.max") or f"{read(group / 'cpu.cfs_quota_us')} {read(group / 'cpu.cfs_period_us')}"
        if share := re.fullmatch(r"(\d+) (\d+)", limit):
            cores = min(cores, int(share[1]) / int(share[2]))
    return cores
