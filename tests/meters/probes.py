"""Matchers with known costs. A pair's first pixel tells a matcher its task and number."""

import ctypes
import os
import subprocess
import sys
import time
from pathlib import Path
from unittest import mock

import numpy as np

NOTHING = np.empty((0, 2)), np.empty((0, 2))
MIB = 2**20


class Idle:
    def __init__(self, device, precision):
        self.calls = 0

    def match(self, image0, image1):
        self.calls += 1
        self.work(*divmod(int(image0[0, 0, 0]), 10))
        return NOTHING

    def work(self, task, pair):
        pass


class Sparse(Idle):
    points = np.ones((500, 2), np.float32)

    def match(self, image0, image1):
        return self.points, self.points


class Dense(Sparse):
    points = np.ones((5000, 2), np.float32)


class Diarist(Idle):
    def prepare(self, shape0, shape1):
        time.sleep(0.3)

    def match(self, image0, image1):
        with Path(os.environ["PROBE_DIARY"]).open("a") as diary:
            print(os.getpid(), image0[0, 0, 0], file=diary)
        image0[:] = 255
        return NOTHING


class Sleeper(Idle):
    """It also reports how long it really slept, which on a loaded machine is longer."""

    def work(self, task, pair):
        with Path(os.environ["PROBE_DIARY"]).open("a") as diary:
            start = time.perf_counter()
            time.sleep(0.05)
            print(os.getpid(), (time.perf_counter() - start) * 1000, file=diary)


class Glutton(Idle):
    def __init__(self, device, precision):
        np.ones(700 * MIB, np.uint8)  # a peak while loading is no part of the figure
        super().__init__(device, precision)

    def work(self, task, pair):
        np.ones(500 * MIB * task, np.uint8)


class Fragile(Idle):
    def work(self, task, pair):
        if (task, pair) == (1, 2):
            np.empty(2**50, np.uint8)
        if task == 2:
            os.abort()


class Unloadable(Idle):
    def __init__(self, device, precision):
        raise RuntimeError("CUDA error: out of memory")


class Hanging(Idle):
    def work(self, task, pair):
        time.sleep(1000)


class SlowOnFirstTask(Idle):
    def work(self, task, pair):
        time.sleep(0.15 if task == 0 else 0)


class SlowToStart(Idle):
    def work(self, task, pair):
        time.sleep(0.3 if self.calls <= 2 else 0)


class Erratic(Idle):
    def work(self, task, pair):
        time.sleep(0.05 if self.calls % 3 == 0 else 0.005)


class Delegating(Idle):
    def work(self, task, pair):
        subprocess.run([sys.executable, "-S", "-c", ""], check=True)


class OnGpu(Idle):
    """Holds 256 MiB of weights, takes 512 MiB more in each call, and returns while the GPU is still working."""

    def __init__(self, device, precision):
        super().__init__(device, precision)
        self.cuda = ctypes.CDLL("libcuda.so.1")
        self.cuda.cuInit(0)
        context = ctypes.c_void_p()
        self.cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)  # and never current here, as with another thread
        self.allocate(256 * MIB)

    def allocate(self, size):
        address = ctypes.c_uint64()
        self.cuda.cuMemAlloc_v2(ctypes.byref(address), ctypes.c_size_t(size))
        return address

    def work(self, task, pair):
        address = self.allocate(512 * MIB)
        for _ in range(20):
            self.cuda.cuMemsetD8Async(address, 0, ctypes.c_size_t(512 * MIB), None)
        self.cuda.cuMemFree_v2(address)


class FallsBackToCpu(OnGpu):
    def allocate(self, size):
        pass

    def work(self, task, pair):
        pass


class ClaimsCpu(OnGpu):
    device = "cpu"


class CachesLikeTorch(OnGpu):
    """Needs 512 MiB in the first task and 128 in the second, and keeps the largest block that it has had."""

    def __init__(self, device, precision):
        super().__init__(device, precision)
        self.block, self.size = None, 0
        torch = sys.modules["torch"] = mock.MagicMock(__version__="0")
        torch.get_num_threads.return_value = 1
        torch.cuda.max_memory_reserved.return_value = torch.cuda.max_memory_allocated.return_value = 0
        torch.cuda.empty_cache = self.release
        audit = sys.modules["matchbench.matchers.precision"] = mock.MagicMock()
        audit.audit.return_value.work = None

    def release(self):
        if self.block:
            self.cuda.cuMemFree_v2(self.block)
        self.block, self.size = None, 0

    def work(self, task, pair):
        if (size := (128 if task else 512) * MIB) > self.size:
            self.release()
            self.block, self.size = self.allocate(size), size
