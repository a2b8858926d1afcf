"""Describes the machine, without importing torch or creating a CUDA context."""

import os
import platform
import sys
from importlib import metadata
from pathlib import Path

import psutil

from matchbench.errors import UserError
from matchbench.meters import builds, cpu, cuda, jetson
from matchbench.meters.errors import Unmeasurable
from matchbench.meters.hardware import Hardware
from matchbench.meters.host_memory import has_peak_counter
from matchbench.meters.sysfs import ROOT
from matchbench.records.platform import Platform

GIB = 2**30
LIBRARIES = {"numpy", "torch", "kornia", "poselib", "tensorrt"}
LIBRARY_FAMILIES = ("opencv", "pycolmap", "onnxruntime", "nvidia_cudnn", "nvidia_cuda_cupti")


def detect_platform(device: str | None, name: str | None, root: Path = ROOT) -> tuple[Platform, str]:
    """The record, and the device to use. None picks CUDA where there is a GPU."""
    device = device or ("cuda" if cuda.gpus()[0] else "cpu")
    machine = Hardware(device, root)
    hardware = cpu.describe(root) | (jetson.describe(root) if machine.is_jetson else {})
    if gpu := machine.gpu:
        hardware |= {"GPU": gpu.name, "Compute capability": gpu.capability}
        if not machine.shared_memory:
            hardware["GPU memory"] = f"{gpu.memory_bytes / GIB:.0f} GiB"
    name = _default_name(hardware) if name is None else name.strip()
    if not 0 < len(name) <= 200 or any(c < " " or c == "\x7f" for c in name):
        raise UserError("A platform's name must be one line of 1 to 200 characters.")
    record = Platform(
        name=name,
        device="cuda" if gpu else "cpu",
        hardware=hardware,
        software=_known(_software(machine)),
        settings=_known(_settings(machine)),
        sensors=_sensors(machine),
        shared_memory=machine.shared_memory,
    )
    return record, device


def _default_name(hardware: dict[str, str]) -> str:
    cores = f"{hardware['Cores']} core{'s' * (hardware['Cores'] != '1')}"
    cores += f", {hardware['Thread limits']}" if "Thread limits" in hardware else ""
    if "Board" in hardware:
        return f"{hardware['Board']}{'' if 'GPU' in hardware else ' CPU'} ({hardware['Power mode']}, {cores})"
    gpu = hardware.get("GPU", "").removeprefix("NVIDIA ").removeprefix("GeForce ")
    return f"{gpu}{' + ' if gpu else ''}{hardware['CPU']} ({cores})"


def _software(machine: Hardware) -> dict[str, str]:
    kernel = platform.release().partition("-")[0]  # a suffix can name its builder
    found = {"System": f"{platform.system()} {kernel}", "Python": platform.python_version()}
    found |= {"Container": _container(machine.root), "Jetson Linux": jetson.release(machine.root), **_libraries()}
    if machine.gpu:
        found["NVIDIA driver"] = machine.monitor.driver() if machine.monitor else ""
        found["CUDA of the driver"] = cuda.driver_version()
        found |= {"OpenCV build": builds.build("cv2"), "COLMAP build": builds.build("pycolmap")}
    return found


def _libraries() -> dict[str, str]:
    """By folder name first, since reading every distribution's metadata is slow."""
    found: dict[str, str] = {}
    for info in (info for folder in sys.path for info in sorted(Path(folder).glob("*.dist-info"))):
        name = info.name.partition("-")[0].lower()
        if name in LIBRARIES or name.startswith(LIBRARY_FAMILIES):
            found.setdefault(name.replace("_", "-"), metadata.Distribution.at(info).version)
    return found


def _container(root: Path) -> str:
    if image := os.environ.get("MATCHBENCH_IMAGE"):
        return image
    if release := os.environ.get("NVIDIA_PYTORCH_VERSION"):
        return f"NVIDIA PyTorch {release}"
    return "unnamed" if (root / ".dockerenv").exists() or (root / "run/.containerenv").exists() else ""


def _settings(machine: Hardware) -> dict[str, str]:
    found = {
        "CPU governor": cpu.governors(machine.root),
        "Memory": f"{psutil.virtual_memory().total / GIB:.1f} GiB",
        "Swap": f"{psutil.swap_memory().total / GIB:.1f} GiB",
    }
    if machine.is_jetson:
        found["Clocks"] = "locked" if jetson.clocks_locked(machine.root) else "not locked"
    return found | (machine.monitor.settings() if machine.monitor else {})


def _sensors(machine: Hardware) -> dict[str, str]:
    found = {
        "Host memory": "the kernel's peak of resident memory" if has_peak_counter() else "sampled, so a lower bound"
    }
    for domain, label in machine.domains.items():
        try:
            sensor = machine.sensor(domain)
            found[label] = f"{sensor.domain}, by {sensor.source}"
        except Unmeasurable as problem:
            found[label] = f"not measured. {problem.reason}"
    return found


def _known(values: dict[str, str]) -> dict[str, str]:
    return {label: value for label, value in values.items() if value}
