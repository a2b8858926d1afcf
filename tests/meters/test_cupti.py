"""The decoder, on records that NVIDIA's own library walks, and the ledger of live allocations."""

import struct
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from matchbench.meters import cupti, gpu_memory
from matchbench.meters.cupti import ALLOCATION, PINNED, RELEASE, GpuPeak, Ledger, MemoryEvent
from matchbench.meters.errors import Unmeasurable
from matchbench.workers.failures import WorkerFailure
from matchbench.workers.process import Worker
from meters import in_worker

DEVICE, ARRAY, PAGEABLE = 3, 4, 1
RECORD_BYTES = 128  # of CUpti_ActivityMemory4


@pytest.fixture(scope="module")
def walk():
    with Worker() as worker:
        try:
            (usable,) = worker.stream(in_worker.walks_without_a_driver)
        except WorkerFailure:
            usable = False
        if not usable:
            pytest.skip("needs a CUPTI that works without a GPU, such as the package nvidia-cuda-cupti-cu12")
        yield lambda data: [*worker.stream(in_worker.walk, data)].pop()


def record(event, kind=49):
    """By the offsets of cupti_activity.h, with a correlation number that must not be mistaken for anything."""
    data = bytearray(RECORD_BYTES)
    struct.pack_into("=IIII", data, 0, kind, event.operation, event.kind, 77)
    struct.pack_into("=QQQ", data, 16, event.address, event.size_bytes, event.time_ns)
    return bytes(data)


def test_the_real_library_walks_records(walk):
    events = [MemoryEvent(1 + n % 2, 2 + n % 6, 0x7F00_0000_0000 + n, 2**33 + n, 2**60 + n) for n in range(50)]
    assert walk(b"".join(map(record, events))) == events


@pytest.mark.parametrize("allocator", ["driver", "torch"])
def test_an_h200s_records_of_512_mib_are_read(allocator):
    """From `check-gpu`, with CUPTI 13.0."""
    raw = Path(__file__).with_name("h200").joinpath(f"cupti-{allocator}.bin").read_bytes()
    events = [MemoryEvent(*cupti.RECORD.unpack_from(raw, start)[1:]) for start in range(0, len(raw), RECORD_BYTES)]
    assert Ledger().replay(events) == GpuPeak({"device": 512 << 20}, 0)


def test_an_incomplete_record_voids_the_figure(walk):
    event = MemoryEvent(ALLOCATION, DEVICE, 1, 1, 1)
    assert "CUPTI_ERROR_INVALID_KIND" in walk(record(event) + record(event, kind=0) + record(event))


def test_an_interval_starts_at_what_is_live_and_forgets_earlier_peaks():
    ledger = Ledger()
    loading = [(ALLOCATION, DEVICE, 1, 100, 0), (ALLOCATION, DEVICE, 2, 900, 1), (RELEASE, DEVICE, 2, 0, 2)]
    assert ledger.replay(MemoryEvent(*event) for event in loading).total_bytes == 1000
    assert ledger.replay([]) == GpuPeak({"device": 100}, 0)
    call = [(ALLOCATION, PINNED, 3, 50, 3), (ALLOCATION, PAGEABLE, 4, 60, 4), (RELEASE, DEVICE, 9, 70, 5)]
    call += [(ALLOCATION, ARRAY, 0, 8, 6), (ALLOCATION, ARRAY, 0, 8, 7), (RELEASE, ARRAY, 0, 8, 8)]
    assert ledger.replay(MemoryEvent(*event) for event in call) == GpuPeak({"device": 100, "array": 16}, 50)
    assert ledger.replay([]).total_bytes == 108


@given(st.lists(st.tuples(st.integers(1, 5), st.integers(1, 2**34)), max_size=30), st.randoms())
def test_the_peak_is_that_of_a_plain_count_in_whatever_order_records_arrive(steps, random):
    live, events, peak = {}, [], 0
    for time, (address, size) in enumerate(steps):
        if address in live:
            events.append(MemoryEvent(RELEASE, DEVICE, address, live.pop(address), time))
        else:
            events.append(MemoryEvent(ALLOCATION, DEVICE, address, live.setdefault(address, size), time))
        peak = max(peak, sum(live.values()))
    random.shuffle(events)
    assert Ledger().replay(events).total_bytes == peak


@pytest.mark.parametrize(("reserved", "accepted"), [(100, True), (101, False)])
def test_a_peak_below_what_torch_reserved_is_refused(monkeypatch, reserved, accepted):
    torch_cuda = SimpleNamespace(max_memory_reserved=lambda: reserved, max_memory_allocated=lambda: 60)
    recorder = SimpleNamespace(close_interval=lambda: GpuPeak({"device": 100}, 0))
    monkeypatch.setattr(gpu_memory, "_torch_cuda", lambda: torch_cuda)
    monkeypatch.setattr(cupti, "load_library", lambda: None)
    monkeypatch.setattr(cupti, "Recorder", lambda library: recorder)
    reading = gpu_memory.GpuMemory(lambda: None, with_torch=False).read()
    assert (reading.peak is not None, bool(reading.reason), reading.torch_bytes) == (accepted, not accepted, 60)


def test_on_windows_the_meter_says_that_it_needs_linux(monkeypatch):
    monkeypatch.setattr(cupti.sys, "platform", "win32")
    with pytest.raises(Unmeasurable, match="needs Linux"):
        cupti.load_library()
