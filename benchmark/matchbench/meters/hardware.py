"""Which meters serve a device on this machine, and what disturbs them."""

import time
from pathlib import Path
from typing import TYPE_CHECKING

from matchbench.meters import cpu, cuda, jetson, rapl
from matchbench.meters.energy import PowerSensor
from matchbench.meters.sysfs import ROOT

if TYPE_CHECKING:
    from matchbench.meters.nvml import Monitor

TEARDOWN_S = 2.0  # for which the driver may still list a worker that has ended


class Hardware:
    def __init__(self, device: str, root: Path = ROOT) -> None:
        self.root = root
        self.gpu = cuda.find_gpu(device)
        self.is_jetson = jetson.is_jetson(root)
        self.shared_memory = self.is_jetson or bool(self.gpu and self.gpu.integrated)
        self.domains = {"cpu": "CPU energy"} | ({"cuda": "GPU energy"} if self.gpu else {})  # with their labels
        self.monitor: Monitor | None = None
        if self.gpu and not self.is_jetson:  # NVML knows little of a Jetson
            from matchbench.meters import nvml

            self.monitor = nvml.Monitor(self.gpu)

    def sensor(self, domain: str) -> PowerSensor:
        """For work on "cpu" or on "cuda". It raises Unmeasurable rather than give the other's sensor."""
        if self.is_jetson:
            return jetson.sensor(domain, self.root)
        if domain == "cpu":
            return rapl.sensor(self.root)
        assert self.monitor
        return self.monitor.sensor()


class DisturbanceWatch:
    """Collects sentences on what disturbed a measurement, from now on."""

    def __init__(self, machine: Hardware) -> None:
        self._machine = machine
        self._throttle_events = cpu.throttle_events(machine.root)
        self.warnings: set[str] = set()
        self.disturbed_devices: set[str] = set()  # "cpu" and "cuda": another attempt may be free of it

    def check_clocks(self) -> None:
        """Call it while the machine is under load, or straight after."""
        root, monitor = self._machine.root, self._machine.monitor
        if cpu.throttle_events(root) > self._throttle_events or cpu.is_held_back(root):
            self._disturb("cpu", "The processor was throttled by heat or current.")
        for cause in monitor.slowdowns() if monitor else ():
            self._disturb("cuda", f"The GPU was throttled by {cause}.")

    def check_neighbours(self) -> None:
        """Call it while no worker runs."""
        monitor = self._machine.monitor
        end_s = time.monotonic() + TEARDOWN_S
        while (shared := monitor and monitor.has_processes("Compute")) and time.monotonic() < end_s:
            time.sleep(0.05)
        if shared:
            self._disturb("cuda", "Other processes were using the GPU; its power includes theirs.")
        elif monitor and monitor.has_processes("Graphics"):  # a desktop is always there
            self.warnings.add("The GPU also drives a display; its power includes that.")

    def _disturb(self, device: str, warning: str) -> None:
        self.warnings.add(warning)
        self.disturbed_devices.add(device)
