"""Power, settings and throttling of a desktop or data-centre GPU."""

import os
from collections.abc import Callable
from typing import Any, Literal

import pynvml

from matchbench.meters.cuda import Gpu
from matchbench.meters.energy import PowerSensor
from matchbench.meters.errors import Unmeasurable

DOMAIN = "GPU board"
VALUE_MEMBERS = ("dVal", "uiVal", "ulVal", "ullVal", "sllVal", "siVal", "usVal")  # by nvmlValueType_t
SLOWDOWNS = {0x8: "a hardware slowdown", 0x20: "heat", 0x40: "heat", 0x80: "its power brake"}
LAST_INSTANTANEOUS = 8.0  # the compute capability up to which nvmlDeviceGetPowerUsage is not a one-second average


class Monitor:
    """Each question may go unanswered, on GeForce cards and MIG slices above all."""

    def __init__(self, gpu: Gpu) -> None:
        self._gpu = gpu
        _try(pynvml.nvmlInit)
        self._handle = _try(pynvml.nvmlDeviceGetHandleByUUID, gpu.uuid)  # NVML's numbering is not CUDA's

    def sensor(self) -> PowerSensor:
        """Never the one-second average, which reads low after an idle spell."""
        counter = self._counter_j if self._answers(self._counter_j) else None
        if self._answers(self._instant_w):
            return PowerSensor(DOMAIN, "NVML instantaneous power", "W", self._instant_w, counter)
        if float(self._gpu.capability) <= LAST_INSTANTANEOUS and self._answers(self._usage_w):
            return PowerSensor(DOMAIN, "NVML power", "W", self._usage_w, counter)
        if counter:
            return PowerSensor(DOMAIN, "NVML energy counter", "J", counter)
        raise Unmeasurable(
            "NVML gives no instantaneous power and no energy counter for this GPU.",
            "Update the driver, and use a whole GPU, not a MIG slice. A container needs the utility capability.",
        )

    def driver(self) -> str:
        return _try(pynvml.nvmlSystemGetDriverVersion) or ""

    def settings(self) -> dict[str, str]:
        found = {}
        if (persistent := self._ask("PersistenceMode")) is not None:
            found["Persistence mode"] = "on" if persistent else "off"
        if limit_mw := self._ask("EnforcedPowerLimit"):
            found["GPU power limit"] = f"{limit_mw / 1000:g} W"
        return found

    def slowdowns(self) -> set[str]:
        """Why the clock is held down now. Running at the power limit is a GPU's normal state, and is left out."""
        bits = self._ask("CurrentClocksEventReasons") or self._ask("CurrentClocksThrottleReasons") or 0
        return {cause for bit, cause in SLOWDOWNS.items() if bits & bit}

    def has_processes(self, kind: Literal["Compute", "Graphics"]) -> bool:
        """Ask while no worker has a context: in a container their numbers cannot be told from others'."""
        return any(process.pid != os.getpid() for process in self._ask(f"{kind}RunningProcesses") or ())

    def free_bytes(self) -> int | None:
        memory = self._ask("MemoryInfo")
        return None if memory is None else int(memory.free)

    def _instant_w(self) -> float:
        (entry,) = pynvml.nvmlDeviceGetFieldValues(self._handle, [pynvml.NVML_FI_DEV_POWER_INSTANT])
        if entry.nvmlReturn:
            raise pynvml.NVMLError(entry.nvmlReturn)
        return float(getattr(entry.value, VALUE_MEMBERS[entry.valueType])) / 1000

    def _usage_w(self) -> float:
        return float(pynvml.nvmlDeviceGetPowerUsage(self._handle)) / 1000

    def _counter_j(self) -> float:
        return float(pynvml.nvmlDeviceGetTotalEnergyConsumption(self._handle)) / 1000

    def _answers(self, reading: Callable[[], float]) -> bool:
        return self._handle is not None and bool(_try(reading))

    def _ask(self, what: str) -> Any:
        function = getattr(pynvml, f"nvmlDeviceGet{what}", None)  # names come and go between releases
        return _try(function, self._handle) if function and self._handle is not None else None


def _try(function: Callable[..., Any], *arguments: object) -> Any:
    try:
        return function(*arguments)
    except Exception:  # not all are NVMLError: a driver older than the bindings raises others
        return None
