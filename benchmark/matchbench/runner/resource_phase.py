"""Carries out the resource work of a plan."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from matchbench.reporter import Reporter
from matchbench.runner.machines import Machine
from matchbench.runner.pictures import Pictures, resized_pictures, views_in
from matchbench.runner.plan import Plan, ResourceWork
from matchbench.runner.recorder import Recorder
from matchbench.runner.resources import ResourceJob, ResourcePair
from matchbench.study.schema import Resources
from matchbench.tasks.manifest import Reference, Task


def run_resources(plan: Plan, recorder: Recorder, reporter: Reporter) -> None:
    origins = [origin for work in plan.resources for origin in work.origins]
    with ExitStack() as stack:
        pictures = {}
        for name in {origin.task for origin in origins}:
            task, resolutions = plan.tasks[name], {origin.resolution for origin in origins if origin.task == name}
            wanted = dict.fromkeys(views_in(task, task.resource_pairs), resolutions)
            pictures[name] = stack.enter_context(
                resized_pictures(plan.study, task, plan.images[name], wanted, mosaic=True)
            )
        reporter.start("Resources", sum(work.expected_s for work in plan.resources))

        def measure_on(machine: Machine) -> None:
            for work in plan.resources:
                if work.machine is machine:
                    _measure(plan, work, pictures, recorder, reporter)

        if len(plan.machines) == 1:  # in this thread, so that Ctrl-C reaches it
            measure_on(plan.machines[0])
            return
        pool = ThreadPoolExecutor(len(plan.machines))
        stack.callback(pool.shutdown, wait=False)  # closing the cluster's client ends its threads
        list(pool.map(measure_on, plan.machines))


def _measure(
    plan: Plan, work: ResourceWork, pictures: dict[str, Pictures], recorder: Recorder, reporter: Reporter
) -> None:
    origins, first, sweep = {origin.task: origin for origin in work.origins}, work.origins[0], plan.sweep
    reporter.working_on(f"{first.matcher} {first.resolution} px {first.precision}")
    job = ResourceJob(
        matcher=work.matcher,
        resolution=first.resolution,
        precision=first.precision,
        device=work.machine.device,
        protocol=sweep.protocol,
        tasks={name: _pairs(plan.tasks[name], pictures[name], first.resolution) for name in origins},
        max_ms=sweep.max_ms,
        timeout_s=sweep.timeout,
    )
    for outcome in work.machine.measure(job, reporter.note):
        recorder.note_opened(work.matcher, outcome.opened)
        unit = Resources(
            origin=origins[outcome.task],
            protocol=sweep.protocol,
            observed=outcome.observed,
            measurement=outcome.measurement,
            conditions=work.machine.platform.settings | work.machine.platform.software,
        )
        if outcome.failure:
            unit = unit.model_copy(update=recorder.failed(unit.origin, outcome.failure, work.machine))
        recorder.store(unit)
    reporter.advance(work.expected_s)


def _pairs(task: Task, pictures: Pictures, resolution: int) -> list[ResourcePair]:
    has_poses = isinstance(task.reference, Reference)
    return [
        ResourcePair(
            *pictures.of_pair(task.pairs[pair], resolution), task.geometry(pair, resolution) if has_poses else None
        )
        for pair in task.resource_pairs
    ]
