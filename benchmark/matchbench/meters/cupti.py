"""Every GPU allocation and release of this process, by whichever library, from CUPTI's activity records."""

import ctypes
import mmap
import re
import struct
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from ctypes import CFUNCTYPE, POINTER, byref, c_size_t, c_uint32, c_void_p
from pathlib import Path
from typing import Any, NamedTuple

from matchbench.meters.errors import Unmeasurable
from matchbench.meters.sysfs import read

# From cupti_activity.h and cupti_result.h.
MEMORY2, FLUSH_FORCED, END_OF_BUFFER = 49, 1, 12
ALLOCATION, RELEASE = 1, 2
PINNED = 2
GPU_KINDS = {3: "device", 4: "array", 5: "managed", 6: "device static", 7: "managed static"}
RECORD = struct.Struct("=III4xQQQ")  # kind, operation, memory kind, address, bytes, timestamp: alike in all versions
REQUESTED = CFUNCTYPE(None, POINTER(c_void_p), POINTER(c_size_t), POINTER(c_size_t))
COMPLETED = CFUNCTYPE(None, c_void_p, c_uint32, c_void_p, c_size_t, c_size_t)
BUFFER_BYTES = 8 << 20
REMEDIES = {
    35: "Run as root, or give this user access to the GPU's profiling interface.",
    39: "Close the profiler, such as Nsight, that is attached to this process.",
}
INSTALL = "Install the nvidia-cuda-cupti package of your CUDA version (nvidia-cuda-cupti-cu12 for CUDA 12)."


class MemoryEvent(NamedTuple):
    operation: int
    kind: int
    address: int
    size_bytes: int
    time_ns: int


class GpuPeak(NamedTuple):
    by_kind: dict[str, int]  # bytes, at the moment when their sum was highest
    pinned_bytes: int  # host memory, so no part of that sum

    @property
    def total_bytes(self) -> int:
        return sum(self.by_kind.values())


class Ledger:
    """The live allocations."""

    def __init__(self) -> None:
        self._sizes: dict[tuple[int, int], int] = {}
        self._live: Counter[int] = Counter()

    def replay(self, events: Iterable[MemoryEvent]) -> GpuPeak:
        """The peak while these happened. It starts at what is live: a warm caching allocator causes no events."""
        peak, pinned_bytes = self._on_gpu(), self._live[PINNED]
        for event in sorted(events, key=lambda event: event.time_ns):  # each thread fills a buffer of its own
            key = event.kind, event.address or -event.size_bytes  # not every kind has an address
            if event.operation == ALLOCATION:
                self._live[event.kind] += event.size_bytes - (self._sizes.get(key, 0) if event.address else 0)
                self._sizes[key] = event.size_bytes
            elif event.operation == RELEASE:
                self._live[event.kind] -= self._sizes.pop(key, 0) if event.address else self._sizes.get(key, 0)
            peak = max(peak, self._on_gpu(), key=lambda kinds: sum(kinds.values()))
            pinned_bytes = max(pinned_bytes, self._live[PINNED])
        return GpuPeak(peak, pinned_bytes)

    def _on_gpu(self) -> dict[str, int]:
        return {name: self._live[kind] for kind, name in GPU_KINDS.items() if self._live[kind] > 0}


def load_library() -> Any:
    """The copy that is already loaded, if torch has brought one, since two copies collide."""
    if sys.platform != "linux":
        raise Unmeasurable("The GPU memory meter needs Linux.")
    loaded = re.findall(r"/.*/libcupti[^/\n]*\.so[^/\n]*$", read(Path("/proc/self/maps")), re.MULTILINE)
    wheels = [file for folder in sys.path for file in sorted(Path(folder).glob("nvidia/*/lib/libcupti.so.*"))]
    toolkit = [
        file for part in ("lib64", "extras/CUPTI/lib64") for file in Path("/usr/local/cuda", part).glob("libcupti.so*")
    ]
    for candidate in (*loaded, *wheels, *toolkit, "libcupti.so.13", "libcupti.so.12"):
        with suppress(OSError):
            return ctypes.CDLL(str(candidate))
    raise Unmeasurable("CUPTI, the library that reports GPU allocations, was not found.", INSTALL)


def decode(library: Any, address: int, valid_bytes: int) -> Iterator[MemoryEvent]:
    """The library walks the buffer, because only it knows the length of each version of a record."""
    record = c_void_p()
    while True:
        status = library.cuptiActivityGetNextRecord(c_void_p(address), c_size_t(valid_bytes), byref(record))
        if status == END_OF_BUFFER:
            return
        _check(library, status, "read a record")
        assert record.value
        if c_uint32.from_address(record.value).value == MEMORY2:
            yield MemoryEvent(*RECORD.unpack(ctypes.string_at(record, RECORD.size))[1:])


class Recorder:
    """Make it before CUDA starts, and keep it until the process ends: CUPTI holds pointers into it."""

    def __init__(self, library: Any) -> None:
        self._library = library
        self._ledger = Ledger()
        self._buffers: dict[int, mmap.mmap] = {}
        self._filled: list[tuple[int, int]] = []
        self._dropped = 0
        self._callbacks = REQUESTED(self._lend), COMPLETED(self._take_back)
        self.last_records = b""  # as CUPTI wrote them, for the interval that was closed last
        _check(library, library.cuptiActivityRegisterCallbacks(*self._callbacks), "start")
        _check(library, library.cuptiActivityEnable(MEMORY2), "start")

    def close_interval(self) -> GpuPeak:
        """The peak since the last call of this. Synchronise the GPU first."""
        library, dropped = self._library, c_size_t()
        _check(library, library.cuptiActivityFlushAll(FLUSH_FORCED), "deliver its records")
        _check(library, library.cuptiActivityGetNumDroppedRecords(None, 0, byref(dropped)), "count dropped records")
        self._dropped += dropped.value  # reading resets the count, but the ledger stays wrong
        events: list[MemoryEvent] = []
        self.last_records = b""
        while self._filled:
            address, valid_bytes = self._filled.pop(0)
            events += decode(library, address, valid_bytes)
            self.last_records += self._buffers.pop(address)[:valid_bytes]
        if self._dropped:
            raise Unmeasurable(f"CUPTI dropped {self._dropped} records, so the peak is not known.")
        return self._ledger.replay(events)

    def stop(self) -> None:
        """Detaches CUPTI, so that it costs no energy. Synchronise the GPU first."""
        self._library.cuptiActivityDisable(MEMORY2)
        self._library.cuptiActivityFlushAll(FLUSH_FORCED)
        self._library.cuptiFinalize()

    # CUPTI calls these two from inside CUDA calls and from its own thread, so they do as little as they can.

    def _lend(self, buffer: Any, size: Any, max_records: Any) -> None:
        memory = mmap.mmap(-1, BUFFER_BYTES)  # aligned, zeroed, and resident only as far as it is written
        address = ctypes.addressof(ctypes.c_char.from_buffer(memory))
        self._buffers[address] = memory
        buffer[0], size[0], max_records[0] = address, BUFFER_BYTES, 0

    def _take_back(self, context: int | None, stream: int, address: int | None, size: int, valid_bytes: int) -> None:
        if address:
            self._filled.append((address, valid_bytes))


def _check(library: Any, status: int, action: str) -> None:
    if status:
        name = ctypes.c_char_p()
        library.cuptiGetResultString(status, byref(name))
        raise Unmeasurable(
            f"CUPTI could not {action}: {(name.value or b'error').decode()} ({status}).", REMEDIES.get(status, "")
        )
