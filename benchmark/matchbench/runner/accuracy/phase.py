"""Carries out the accuracy work of a plan."""

from collections import defaultdict
from collections.abc import Sequence

from matchbench.reporter import Reporter
from matchbench.runner.accuracy.batches import blocks, share_count, shares
from matchbench.runner.accuracy.collector import Collector, RunContext, ScoringPool
from matchbench.runner.accuracy.dispatcher import Dispatcher, Lane, Order
from matchbench.runner.accuracy.journal import open_journal
from matchbench.runner.machines import accuracy_lock
from matchbench.runner.matching import MatchJob, PairFiles
from matchbench.runner.pictures import Pictures, resized_pictures, views_in
from matchbench.runner.plan import Plan
from matchbench.runner.recorder import Recorder
from matchbench.tasks.manifest import Task


def run_accuracy(plan: Plan, recorder: Recorder, reporter: Reporter) -> None:
    study = plan.study
    lanes = plan.machines[0].lanes() if any(work.matcher for work in plan.accuracy) else []
    dispatcher = Dispatcher(lanes, reporter.note)
    journal_path = study.work / "journal.sqlite"
    with (
        accuracy_lock(plan.sweep, reporter.note),
        open_journal(journal_path) as (journal, damaged),
        ScoringPool(plan.sweep.parallel) as pool,
    ):
        if damaged:
            reporter.note(f"{journal_path} is damaged, so the unfinished pairs in it are redone.")
        reporter.start("Accuracy", sum(work.expected_s for work in plan.accuracy))
        context = RunContext(plan, journal, pool, recorder, reporter)
        for task in {work.task.name: work.task for work in plan.accuracy}.values():
            reporter.working_on(task.name)
            collectors = [Collector(work, context) for work in plan.accuracy if work.task is task]
            missing = {collector: collector.resume() for collector in collectors}
            for block in blocks(task):
                todo = {c: [p for p in block if p in pairs] for c, pairs in missing.items() if not c.failed}
                with resized_pictures(study, task, plan.images[task.name], _wanted(task, todo)) as pictures:
                    dispatcher.run(_orders(plan, todo, pictures, lanes))


def _wanted(task: Task, todo: dict[Collector, list[int]]) -> dict[int, set[int]]:
    resolutions = defaultdict(set)
    for collector, pairs in todo.items():
        for view in views_in(task, pairs):
            resolutions[view].add(collector.work.blank.origin.resolution)
    return resolutions


def _orders(plan: Plan, todo: dict[Collector, list[int]], pictures: Pictures, lanes: Sequence[Lane]) -> list[Order]:
    orders = []
    for collector in sorted(todo, key=lambda collector: -collector.work.pair_s):
        task, matcher, origin = collector.work.task, collector.work.matcher, collector.work.blank.origin
        if not matcher:
            continue
        count = share_count(matcher, origin.resolution, len(todo[collector]), [lane.gpu for lane in lanes])
        for share in shares(task, todo[collector], count, matcher.sparse):
            files = tuple(PairFiles(pair, *pictures.of_pair(task.pairs[pair], origin.resolution)) for pair in share)
            job = MatchJob(matcher, origin.precision, plan.machines[0].device, files, plan.sweep.max_ms)
            orders.append(Order(job, collector))
    return orders
