"""What `matchbench doctor` reports: what will be measured here, what will not, and how to change that."""

import time
from collections.abc import Iterator
from importlib.util import find_spec
from typing import Literal, NamedTuple

from matchbench.matchers.libraries import versions
from matchbench.meters import builds, cpu, cuda, jetson
from matchbench.meters.errors import Unmeasurable
from matchbench.meters.gpu_memory import GpuMemory
from matchbench.meters.hardware import DisturbanceWatch, Hardware
from matchbench.meters.host_memory import has_peak_counter
from matchbench.records.platform import Platform
from matchbench.runner.resources.findings import is_busy
from matchbench.runner.resources.supervisor import worker_environment
from matchbench.workers.failures import WorkerFailure
from matchbench.workers.process import Worker

LOOK_S = 0.4
REBUILD = "The Dockerfile in docs/docker builds it for CUDA."


class Finding(NamedTuple):
    level: Literal["ok", "empty", "warning"]  # "empty": a figure will be left unmeasured
    topic: str
    text: str
    remedy: str = ""


def diagnose(platform: Platform, machine: Hardware, device: str) -> Iterator[Finding]:
    """It only reads."""
    yield from _meters(machine, device)
    yield from _libraries(platform, machine, device)
    yield from _conditions(platform, machine)


def _meters(machine: Hardware, device: str) -> Iterator[Finding]:
    if has_peak_counter():
        yield Finding("ok", "Host memory", "The kernel's peak of resident memory.")
    else:
        yield Finding("warning", "Host memory", "Sampled, so a short peak can be missed.", "Linux gives an exact peak.")
    if machine.gpu:
        problem = _probe_in_worker(device)
        yield Finding("empty", "GPU memory", *problem) if problem else Finding("ok", "GPU memory", "CUPTI starts.")
    elif not (found := cuda.gpus())[0]:
        yield Finding("empty", "GPU", f"None: {found[1] or 'CUDA sees no GPU'}. Matchers run on the processor.")
    for domain, topic in machine.domains.items():
        try:
            sensor = machine.sensor(domain)
            yield Finding("ok", topic, f"{sensor.domain}, by {sensor.source}.")
        except Unmeasurable as error:
            yield Finding("empty", topic, error.reason, error.remedy)


def _libraries(platform: Platform, machine: Hardware, device: str) -> Iterator[Finding]:
    if len(installed := versions(["cv2"])) > 1:
        text = f"{' and '.join(installed)} are installed together; they share the name cv2, and one hides the other."
        yield Finding("warning", "OpenCV", text, "Uninstall them all, then install only the one that you want.")
    if folder := builds.hidden_cuda_opencv():
        remedy = f"Uninstall {' and '.join(installed) or 'the plain one'}, and put that folder on Python's path."
        yield Finding("warning", "OpenCV", f"A plain build hides the CUDA build in {folder}.", remedy)
    if not machine.gpu:
        return
    for matcher, topic in builds.LIBRARY_OF.items():
        build = platform.software.get(f"{topic} build")
        if build and build.endswith(builds.WITH_CUDA):
            yield Finding("ok", topic, f"{build}.")
        elif build and not (folder and topic == "OpenCV"):
            yield Finding("warning", topic, f"{build}, so {matcher} runs on the processor.", REBUILD)
    if find_spec("torch"):
        try:
            with Worker(worker_environment(device)) as worker:
                (usable,) = worker.stream(_probe_torch)
        except WorkerFailure:
            usable = False
        remedy = "Install a build of torch for this GPU and driver; on a Jetson, NVIDIA's."
        if usable:
            yield Finding("ok", "torch", "It can use the GPU.")
        else:
            yield Finding("warning", "torch", "It cannot use the GPU.", remedy)


def _conditions(platform: Platform, machine: Hardware) -> Iterator[Finding]:
    governor = platform.settings.get("CPU governor", "performance")
    if governor != "performance" and not machine.is_jetson:
        text = f"It is {governor}, under which short calls can be slower and vary more."
        yield Finding("warning", "CPU governor", text, "sudo cpupower frequency-set -g performance")
    if platform.settings.get("Persistence mode") == "off":
        yield Finding(
            "warning", "Persistence mode", "Off, so each process starts the driver anew.", "sudo nvidia-smi -pm 1"
        )
    if machine.is_jetson and not jetson.power_mode(machine.root):
        remedy = "Mount /var/lib/nvpmodel and /etc/nvpmodel.conf into the container, read-only."
        yield Finding(
            "warning", "Power mode", "Its name is hidden, so the platform is named by its clock limits.", remedy
        )
    if platform.settings.get("Clocks") == "locked":
        yield Finding(
            "warning", "Clocks", "Locked, which changes both runtime and energy.", "Reboot without jetson_clocks."
        )
    if limits := cpu.thread_limits():
        yield Finding(
            "warning",
            "Threads",
            f"Limited by {limits}, which makes this another platform.",
            "Unset these variables to use every core.",
        )
    watch, others = DisturbanceWatch(machine), cpu.OtherLoad()
    time.sleep(LOOK_S)
    watch.check_clocks()
    watch.check_neighbours()
    for warning in sorted(watch.warnings):
        yield Finding("warning", "Just now", warning)
    if is_busy(cores := others.cores()):
        yield Finding("warning", "Just now", f"Other programs took {cores:.1f} cores.", "Stop them before you measure.")


def _probe_in_worker(device: str) -> tuple[str, str] | None:
    """In another process, since starting CUPTI without the rights to it can crash."""
    try:
        with Worker(worker_environment(device), timeout_s=120) as worker:
            (problem,) = worker.stream(_probe_cupti)
    except WorkerFailure as failure:
        return f"Starting CUPTI failed. {failure}", "On a Jetson, run as root."
    return problem


def _probe_cupti() -> Iterator[tuple[str, str] | None]:
    problem = GpuMemory(lambda: None, with_torch=bool(find_spec("torch"))).problem
    yield (problem.reason, problem.remedy) if problem else None


def _probe_torch() -> Iterator[bool]:
    import torch

    yield bool(torch.cuda.is_available() and torch.ones(1, device="cuda").add(1).item() == 2)
