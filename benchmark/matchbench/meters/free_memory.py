"""How much memory a new process could take now."""

import sys
from pathlib import Path

import psutil

from matchbench.meters.hardware import Hardware
from matchbench.meters.sysfs import control_groups, field, read

GIB = 2**30


def free_memory_gib(machine: Hardware) -> dict[str, float]:
    """For "host", and for "gpu" where that has memory of its own."""
    free = {"host": min(psutil.virtual_memory().available, *_limits_bytes(machine.root), sys.maxsize) / GIB}
    if machine.monitor and (gpu_bytes := machine.monitor.free_bytes()) is not None:
        free["gpu"] = gpu_bytes / GIB
    return free


def _limits_bytes(root: Path) -> list[int]:
    """Those of `ulimit`, and what a container has left."""
    limits = []
    if sys.platform != "win32":
        import resource

        soft = (resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA))
        limits += [limit for limit in soft if limit != resource.RLIM_INFINITY]
    for group in control_groups("memory", root):
        if (limit := read(group / "memory.max") or read(group / "memory.limit_in_bytes")).isdecimal():
            usage = read(group / "memory.stat")
            limits.append(max(0, int(limit) - int(field(usage, "anon") or field(usage, "total_rss") or 0)))
    return limits
