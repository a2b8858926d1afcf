"""Out of memory in its many forms, told from failures that look like it."""

import sys

import pytest

from matchbench.workers import process
from matchbench.workers.failures import WorkerFailure, describe_exception, describe_exit, with_output
from matchbench.workers.process import Worker
from meters.in_worker import be_killed

NVMAP = "NvMapMemAllocInternalTagged: 1075072515 error 12\n"


@pytest.mark.parametrize(
    "message",
    [
        "CUDA out of memory. Tried to allocate 2.00 GiB",
        "CUDA error: out of memory",
        "CUDA_ERROR_OUT_OF_MEMORY",
        "DefaultCPUAllocator: can't allocate memory: you tried to allocate 4 bytes",
        "CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling cublasCreate(handle)",
        "cuDNN error: CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED",
        'NVML_SUCCESS == r INTERNAL ASSERT FAILED at "/opt/pytorch/c10/cuda/CUDACachingAllocator.cpp":838',
        "error: (-4:Insufficient memory) Failed to allocate 1024 bytes",
        "BFCArena::AllocateRawInternal Failed to allocate memory for requested buffer of size 9",
        "[Errno 12] Cannot allocate memory",
        "std::bad_alloc",
    ],
)
def test_messages_that_mean_out_of_memory(message):
    assert describe_exception(RuntimeError(message)).status == "oom"


@pytest.mark.parametrize(
    "message",
    [
        "libgomp.so.1: cannot allocate memory in static TLS block",
        "CUDA error: an illegal memory access was encountered",
    ],
)
def test_messages_that_do_not(message):
    assert describe_exception(RuntimeError(message)).status == "failed"


def test_a_wrapped_error_counts():
    error = RuntimeError("inference failed")
    error.__cause__ = MemoryError()
    assert describe_exception(error).status == "oom"


def test_a_jetsons_refusal_counts_only_beside_a_failure_of_cuda():
    assert with_output(describe_exception(RuntimeError("CUDA error: unknown error")), NVMAP, False).status == "oom"
    assert with_output(describe_exception(KeyError("keypoints")), NVMAP, False).status == "failed"


def test_colmaps_logged_refusal_is_out_of_memory():
    logged = "E0102 sift.cc:1 Not enough GPU memory to match 9216 features. Reduce the maximum number of matches.\n"
    assert with_output(describe_exception(RuntimeError("no matcher")), logged, False).status == "oom"


def test_an_earlier_message_does_not_explain_a_crash():
    assert describe_exit(-6, "what():  std::bad_alloc\n" + "    @ 0x7f (unknown)\n" * 30).status == "oom"
    assert describe_exit(-11, "out of memory, using a smaller workspace\n" + "working\n" * 30).status == "failed"


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's counter")
@pytest.mark.parametrize(("kernel_kills", "status"), [(1, "oom"), (0, "failed")])
def test_a_kill_is_out_of_memory_only_if_the_kernel_counted_it(monkeypatch, kernel_kills, status):
    monkeypatch.setattr(process, "kernel_kills", iter([4, 4 + kernel_kills]).__next__)
    with Worker() as worker, pytest.raises(WorkerFailure) as caught:
        list(worker.stream(be_killed))
    assert caught.value.status == status and "ended" in caught.value.reason
