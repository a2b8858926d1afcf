"""Starts the measuring processes of one configuration, and answers for their failures."""

from collections.abc import Callable
from dataclasses import replace

from matchbench.matchers.catalogue import ENVIRONMENT
from matchbench.matchers.exported.cache import export_ahead
from matchbench.meters import cpu, cuda, gpu_memory
from matchbench.meters.hardware import Hardware
from matchbench.meters.host_memory import has_peak_counter
from matchbench.meters.lock import machine_lock
from matchbench.runner.resources.findings import Findings, outcomes_of
from matchbench.runner.resources.job import Goals, ResourceJob, ResourceOutcome
from matchbench.runner.resources.session import run_session
from matchbench.workers.failures import WorkerFailure
from matchbench.workers.process import Worker

CRASHED = "The measuring process failed with CUPTI attached, and ran without it."


def measure(job: ResourceJob, notify: Callable[[str], None] = lambda message: None) -> list[ResourceOutcome]:
    """One outcome for each task, in their order. `notify` is told if another run makes this one wait."""
    outcomes: dict[str, ResourceOutcome] = {}
    machine = Hardware(job.device)
    with machine_lock(True, notify):
        while left := {task: pairs for task, pairs in job.tasks.items() if task not in outcomes}:
            outcomes |= {outcome.task: outcome for outcome in _attempt(replace(job, tasks=left), machine)}
    return [outcomes[task] for task in job.tasks]


def worker_environment(device: str) -> dict[str, str | None]:
    return {
        **dict.fromkeys(cpu.dask_variables()),
        **cpu.thread_variables(),
        **ENVIRONMENT,
        **gpu_memory.ENVIRONMENT,
        **cuda.only_visible(device),
    }


def _attempt(job: ResourceJob, machine: Hardware) -> list[ResourceOutcome]:
    """The outcomes of all tasks, or of those that stand in the others' way."""
    findings = Findings(job, machine)
    alone = job.protocol == "quick" and not machine.gpu
    # The kernel's peak counter costs a timing nothing, whereas CUPTI would add its own memory to the host's figure.
    host_first = alone or (bool(machine.gpu) and has_peak_counter())
    try:
        export_ahead(job.matcher, job.device, job.precision)
        _run(job, Goals(runtime=True, host_memory=host_first, audit=alone), findings)
        if not alone and not findings.too_slow:
            energy = tuple(findings.sensors)
            goals = Goals(host_memory=not host_first, gpu_memory=findings.used_gpu, audit=True, energy=energy)
            _run_or_drop_cupti(job, goals, findings)
    except WorkerFailure as failure:
        tasks = [findings.task] if findings.task else job.tasks
        return [ResourceOutcome(task, failure=failure) for task in tasks]
    return outcomes_of(findings)


def _run_or_drop_cupti(job: ResourceJob, goals: Goals, findings: Findings) -> None:
    """CUPTI can crash or hang a process, on a Jetson above all. That should cost the memory figure alone."""
    try:
        _run(job, goals, findings)
    except WorkerFailure as failure:
        if not goals.gpu_memory or failure.status != "failed":
            raise
        findings.unmeasured.setdefault("gpu", CRASHED)
        _run(job, replace(goals, gpu_memory=False), findings)


def _run(job: ResourceJob, goals: Goals, findings: Findings) -> None:
    with findings.listening(), Worker(worker_environment(job.device), job.timeout_s) as worker:
        for event in worker.stream(run_session, job, goals):
            findings.take(event)
