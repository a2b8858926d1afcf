"""Jetson boards: their identity, power mode and power rails."""

import math
import re
from pathlib import Path

from matchbench.meters.energy import PowerSensor
from matchbench.meters.errors import Unmeasurable
from matchbench.meters.sysfs import ROOT, field, read

# The rail that feeds each device on Orin Nano and NX, on AGX Orin and on Thor. Rails overlap, so none is summed.
RAILS = {
    "cuda": ("VDD_CPU_GPU_CV", "VDD_GPU_SOC", "VDD_GPU"),
    "cpu": ("VDD_CPU_GPU_CV", "VDD_CPU_CV", "VDD_CPU_SOC_MSS"),
}
GPU_CLOCKS = "sys/class/devfreq/*g[pa][u1]*"  # 17000000.gpu, 17000000.ga10b or gpu-gpc-0


def is_jetson(root: Path = ROOT) -> bool:
    return "nvidia,tegra" in read(root / "proc/device-tree/compatible") or bool(_rails(root).keys() & RAILS["cuda"])


def describe(root: Path = ROOT) -> dict[str, str]:
    """All that makes two boards differ."""
    model = re.search(r"(AGX )?(Orin|Thor|Xavier)( Nano| NX)?", read(root / "proc/device-tree/model"))
    total_kib = int(field(read(root / "proc/meminfo"), "MemTotal").removesuffix("kB"))
    module_gib = 2 ** math.ceil(math.log2(total_kib / 2**20))  # the firmware keeps a part, which varies by release
    board = f"Jetson {model[0]}" if model else "Jetson"
    return {"Board": f"{board} {module_gib:g} GB", "Power mode": power_mode(root) or _clock_limits(root)}


def power_mode(root: Path = ROOT) -> str:
    """From nvpmodel's own files, which a container has only if they are mounted."""
    current = re.search(r"pmode:(\d+)", read(root / "var/lib/nvpmodel/status"))
    modes = re.findall(r"^<\s*POWER_MODEL\s+ID=(\d+)\s+NAME=([^\s>]+)", read(root / "etc/nvpmodel.conf"), re.MULTILINE)
    return next((name for number, name in modes if current and int(number) == int(current[1])), "")


def release(root: Path = ROOT) -> str:
    found = re.search(r"R(\d+) .*?REVISION: ([\d.]+)", read(root / "etc/nv_tegra_release"))
    return f"{found[1]}.{found[2]}" if found else ""


def clocks_locked(root: Path = ROOT) -> bool:
    """Whether jetson_clocks holds the GPU at its highest clock."""
    return any(read(gpu / "min_freq") == read(gpu / "max_freq") != "" for gpu in root.glob(GPU_CLOCKS))


def sensor(device: str, root: Path = ROOT) -> PowerSensor:
    rails = _rails(root)
    label = next((label for label in RAILS[device] if label in rails), None)
    if not label:
        raise Unmeasurable(
            f"This board shows none of the power rails {', '.join(RAILS[device])}.",
            "The ina3221 driver must be loaded, and /sys/bus/i2c visible.",
        )
    millivolts, milliamps = rails[label]

    def watts() -> float:
        return int(millivolts.read_text()) * int(milliamps.read_text()) / 1e6

    try:
        watts()
    except (OSError, ValueError) as error:
        raise Unmeasurable(f"The power rail {label} cannot be read.", "Run as root.") from error
    return PowerSensor(label, "INA3221", "W", watts)


def _rails(root: Path) -> dict[str, tuple[Path, Path]]:
    """By label, because addresses and hwmon numbers vary. Channels above 3 are shunt voltages."""
    return {
        read(label): (label.with_name(f"in{channel}_input"), label.with_name(f"curr{channel}_input"))
        for channel in (1, 2, 3)
        for label in root.glob(f"sys/bus/i2c/drivers/ina3221/*/hwmon/hwmon*/in{channel}_label")
    }


def _clock_limits(root: Path) -> str:
    """What a power mode sets, so that two modes differ even where their names are hidden."""
    cpu_khz = [int(read(f) or 0) for f in root.glob("sys/devices/system/cpu/cpufreq/policy*/scaling_max_freq")]
    gpu_hz = [int(read(gpu / "max_freq") or 0) for gpu in root.glob(GPU_CLOCKS)]
    return f"CPU {max(cpu_khz, default=0) // 10**3} MHz, GPU {max(gpu_hz, default=0) // 10**6} MHz"
