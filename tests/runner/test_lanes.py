import threading
from types import SimpleNamespace

from matchbench import Sweep
from matchbench.runner import machines
from matchbench.runner.accuracy.dispatcher import Dispatcher, Order


def test_each_gpu_of_a_host_is_fed_by_one_lane():
    both_busy, served = threading.Barrier(2, timeout=10), []

    class Lane:
        host, memory_gib = "one", 100

        def __init__(self, gpu):
            self.gpu = gpu

        def run(self, job):
            served.append(self)
            both_busy.wait()
            yield [None]

        def rest(self): ...

        interrupt = rest

    job = SimpleNamespace(matchers=[SimpleNamespace(gpu=True, memory_gib=1)], process_key="m", pairs=[0])
    receiver = SimpleNamespace(failed=False, add=lambda matched: None)
    Dispatcher([Lane(gpu) for gpu in "aabb"], print).run([Order(job, [receiver]) for _ in range(6)])
    assert len(served) == 6 and sorted(lane.gpu for lane in set(served)) == ["a", "b"]


def test_orb_waits_for_the_gpu_only_in_a_cuda_build(monkeypatch):
    for build, on_gpu in (("5.1.0, without CUDA", False), ("5.1.0, with CUDA", True)):
        platform = SimpleNamespace(software={"OpenCV build": build})
        monkeypatch.setattr(machines, "detect_platform", lambda *_, platform=platform: (platform, "cuda"))
        assert machines.LocalMachine(Sweep()).resolve("orb").gpu is on_gpu
