"""Carries out the resource work of a plan, and times the pose estimators."""

from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from typing import NamedTuple

from matchbench.geometry.arrays import Floats
from matchbench.geometry.estimators import Estimator
from matchbench.records.measurement import Tail
from matchbench.runner.changes import remember_pair
from matchbench.runner.machines import Machine, accuracy_lock
from matchbench.runner.matching import MatchJob, PairFiles
from matchbench.runner.pictures import Pictures, resized_pictures, views_in
from matchbench.runner.plan import Plan, PoseWork, ResourceWork, timed_pairs
from matchbench.runner.recorder import Recorder
from matchbench.runner.resources import ResourceJob, ResourcePair
from matchbench.runner.resources.job import procedure
from matchbench.runner.resources.poses import PoseJob
from matchbench.runner.trials import RunContext
from matchbench.study.points import read_points
from matchbench.study.schema import Matches, Resources
from matchbench.tasks.references import Reference
from matchbench.workers.failures import WorkerFailure

POSE_ROWS = 24  # for one process


class _Untimed(NamedTuple):
    """A stored row whose estimators are still to be timed."""

    row: Resources
    estimators: tuple[Estimator, ...]
    points: Sequence[Floats]  # of its `timed_pairs`


def run_resources(plan: Plan, recorder: Recorder) -> None:
    context = plan.context
    wanted: dict[str, dict[int, set[int]]] = defaultdict(lambda: defaultdict(set))  # resolutions, by task and view
    rows = [(o, o.task in work.with_tail) for work in plan.resources for o in work.origins]
    for origin, with_tail in rows:
        task = context.tasks[origin.task]
        for view in views_in(task, [*task.resource_pairs, *task.tail_pairs * with_tail]):
            wanted[task.name][view].add(origin.resolution)
    for row in (work.row for work in plan.poses if not isinstance(work.source, Matches)):
        task = context.tasks[row.origin.task]
        for view in views_in(task, timed_pairs(task, row)):
            wanted[task.name][view].add(row.origin.resolution)
    with ExitStack() as stack:
        pictures = {
            name: stack.enter_context(
                resized_pictures(context.results.study, context.tasks[name], context.images[name], views, mosaic=True)
            )
            for name, views in wanted.items()
        }
        context.reporter.start(
            "Resources", sum(w.expected_s for w in plan.resources) + sum(w.expected_s for w in plan.poses)
        )

        def measure_on(machine: Machine) -> None:
            untimed: list[_Untimed] = []
            for work in plan.resources:
                if work.machine is machine:
                    untimed += _measure(context, work, pictures, recorder)
                if len(untimed) >= POSE_ROWS:
                    _add_pose_times(context, machine, untimed)
                    untimed = []
            _add_pose_times(context, machine, untimed)
            poses = [work for work in plan.poses if work.machine is machine]
            for start in range(0, len(poses), POSE_ROWS):
                _time_more_estimators(context, poses[start : start + POSE_ROWS], pictures, recorder)

        if len(context.machines) == 1:  # in this thread, so that Ctrl-C reaches it
            measure_on(context.machines[0])
        else:
            pool = ThreadPoolExecutor(len(context.machines))
            stack.callback(pool.shutdown, wait=False)  # closing the cluster's client ends its threads
            list(pool.map(measure_on, context.machines))


def _measure(
    context: RunContext, work: ResourceWork, pictures: dict[str, Pictures], recorder: Recorder
) -> list[_Untimed]:
    origins, sweep, machine = {origin.task: origin for origin in work.origins}, context.sweep, work.machine
    configuration, tasks = work.origins[0].configuration, context.tasks
    context.reporter.working_on(str(configuration))

    def files(name: str, pairs: list[int]) -> list[ResourcePair]:
        return [ResourcePair(*pictures[name].of_pair(tasks[name].pairs[p], configuration.resolution)) for p in pairs]

    job = ResourceJob(
        matcher=work.matcher,
        precision=configuration.precision,
        device=machine.device,
        protocol=sweep.protocol,
        tasks={name: files(name, tasks[name].resource_pairs) for name in origins},
        tails={name: files(name, tasks[name].tail_pairs) for name in work.with_tail},
        max_ms=sweep.max_ms,
        timeout_s=sweep.timeout,
    )
    measured = []
    for outcome in machine.measure(job, context.reporter.note):
        recorder.note_opened(work.matcher, outcome.opened)
        tail = Tail(digest=tasks[outcome.task].tail_digest, calls_ms=outcome.tail_ms) if outcome.tail_ms else None
        unit = Resources(
            origin=origins[outcome.task],
            protocol=sweep.protocol,
            observed=outcome.observed,
            measurement=outcome.measurement.model_copy(update={"tail": tail}),
            conditions=machine.platform.settings | machine.platform.software,
        )
        if outcome.failure or not isinstance(tasks[outcome.task].reference, Reference):
            recorder.store(recorder.failed(unit, outcome.failure, machine) if outcome.failure else unit)
        elif stored := recorder.store(unit):
            measured.append(_Untimed(stored, work.estimators, outcome.points))
    if context.sweep.only == "resources" or not all(isinstance(tasks[name].reference, Reference) for name in origins):
        remember_pair(context, machine, work.matcher, work.origins[0])  # the run stores no matches to compare with
    context.reporter.advance(work.expected_s)
    return measured


def _time_more_estimators(
    context: RunContext, works: list[PoseWork], pictures: dict[str, Pictures], recorder: Recorder
) -> None:
    """The matcher is not timed again. It only runs where none of its correspondences are stored."""
    rows = []
    for work in works:
        task, origin = context.tasks[work.row.origin.task], work.row.origin
        pairs = timed_pairs(task, work.row)
        if isinstance(work.source, Matches):
            points = dict(read_points(context.results.study.points_path(str(work.source.file)), {*pairs}))
        else:
            files = (PairFiles(p, *pictures[task.name].of_pair(task.pairs[p], origin.resolution)) for p in {*pairs})
            job, lane = (
                MatchJob((work.source,), origin.precision, work.machine.device, (*files,)),
                work.machine.lanes()[0],
            )
            points = {}
            try:
                with accuracy_lock(context.sweep, context.reporter.note):
                    while left := tuple(pair for pair in job.pairs if pair.pair not in points):
                        points |= {found.pair: found.points for [found] in lane.run(replace(job, pairs=left))}
            except WorkerFailure as failure:
                recorder.failed(work.row, failure, work.machine)
                continue
            finally:
                lane.rest()
        rows.append(_Untimed(work.row, work.estimators, [points[pair] for pair in pairs]))
    _add_pose_times(context, works[0].machine, rows)
    context.reporter.advance(sum(work.expected_s for work in works))


def _add_pose_times(context: RunContext, machine: Machine, rows: Sequence[_Untimed]) -> None:
    jobs = []
    for row, estimators, points in rows:
        task = context.tasks[row.origin.task]
        geometries = (task.geometry(pair, row.origin.resolution) for pair in timed_pairs(task, row))
        problems, count = list(zip(geometries, points, strict=True)), len(task.resource_pairs)
        calls = procedure(row.protocol, count).timed_calls
        jobs.append(PoseJob(task.kind.distinct(estimators), problems[:count], problems[count:], calls))
    try:
        found = machine.time_poses(jobs, context.reporter.note) if jobs else []
    except WorkerFailure as failure:
        context.reporter.note(f"The pose estimators could not be timed, and the next run tries again. {failure}")
        return
    for (row, *_), times in zip(rows, found, strict=True):
        context.results.study.put(row.with_pose_times(times, replace=True))
