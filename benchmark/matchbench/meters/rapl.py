"""The energy counters of Intel and AMD processors."""

from pathlib import Path

from matchbench.meters.energy import PowerSensor
from matchbench.meters.errors import Unmeasurable
from matchbench.meters.sysfs import ROOT, read

ALLOW = "Until the next boot: sudo chmod a+r /sys/class/powercap/intel-rapl:*/energy_uj"


class _Counter:
    """Joules since it was made. It must be read at least once in each turn of the counter, which takes minutes."""

    def __init__(self, zone: Path) -> None:
        self._file = zone / "energy_uj"
        self._range_uj = int((zone / "max_energy_range_uj").read_text())
        self._last_uj, self._total_uj = int(self._file.read_text()), 0

    def joules(self) -> float:
        now_uj = int(self._file.read_text())
        self._total_uj += now_uj - self._last_uj + (self._range_uj if now_uj < self._last_uj else 0)
        self._last_uj = now_uj
        return self._total_uj / 1e6


def sensor(root: Path = ROOT) -> PowerSensor:
    """The packages alone: the core and uncore zones lie inside them, and psys and the mmio zones overlap them."""
    zones = [z for z in sorted(root.glob("sys/class/powercap/intel-rapl:*")) if read(z / "name").startswith("package")]
    if not zones:
        raise Unmeasurable(
            "This machine shows no energy counter for its processor.",
            "RAPL needs Linux on an Intel or AMD processor. Virtual machines hide it, and so does Docker by default.",
        )
    try:
        counters = [_Counter(zone) for zone in zones]
    except PermissionError as error:
        raise Unmeasurable("Only root may read the processor's energy counter.", ALLOW) from error
    except (OSError, ValueError) as error:
        raise Unmeasurable("The processor's energy counter cannot be read.") from error
    domain = "CPU package" if len(zones) == 1 else f"{len(zones)} CPU packages"
    return PowerSensor(domain, "RAPL", "J", lambda: sum(counter.joules() for counter in counters))
