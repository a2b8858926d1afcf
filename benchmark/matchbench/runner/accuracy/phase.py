"""Carries out the accuracy work of a plan: divides it into jobs, and gives those to the lanes."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from math import ceil

from matchbench.matchers.interface import ResolvedMatcher
from matchbench.runner.accuracy.collector import Collector, ScoringPool
from matchbench.runner.accuracy.dispatcher import Dispatcher, Order
from matchbench.runner.accuracy.journal import open_journal
from matchbench.runner.machines import Lane, accuracy_lock
from matchbench.runner.matching import MatchJob, PairFiles
from matchbench.runner.pictures import Pictures, resized_pictures, views_in
from matchbench.runner.plan import Plan
from matchbench.runner.recorder import Recorder
from matchbench.runner.trials import RunContext
from matchbench.tasks.manifest import Task

BLOCK_VIEWS = 256  # about 750 MB of resized pictures at the default resolutions
BLOCK_PAIRS = 4096
SHARE_PIXELS = 25 * 1024**2  # 25 pairs at 1024 px: enough work to be worth a fresh process
JOB_VARIANTS = 16  # each may hold a network of its own


def run_accuracy(plan: Plan, recorder: Recorder) -> None:
    context, study, reporter = plan.context, plan.context.results.study, plan.context.reporter
    lanes = context.machines[0].lanes() if any(work.matcher for work in plan.accuracy) else []
    dispatcher = Dispatcher(lanes, reporter.note)
    journal_path = study.work / "journal.sqlite"
    with (
        accuracy_lock(context.sweep, reporter.note),
        open_journal(journal_path) as (journal, damaged),
        ScoringPool(context.sweep.parallel) as pool,
    ):
        if damaged:
            reporter.note(f"{journal_path} is damaged, so the unfinished pairs in it are redone.")
        reporter.start("Accuracy", sum(work.expected_s for work in plan.accuracy))
        for task in {work.task.name: work.task for work in plan.accuracy}.values():
            reporter.working_on(task.name)
            collectors = [Collector(w, plan, journal, pool, recorder) for w in plan.accuracy if w.task is task]
            missing = {collector: collector.resume() for collector in collectors}
            for block in blocks(task):
                todo = {c: [p for p in block if p in pairs] for c, pairs in missing.items() if not c.failed}
                with resized_pictures(study, task, context.images[task.name], _wanted(task, todo)) as pictures:
                    dispatcher.run(list(_orders(context, task, todo, pictures, lanes)))


def blocks(task: Task) -> Iterator[range]:
    """Runs of pairs whose pictures are kept at the same time. A task of the usual size is one block."""
    start, views = 0, set[int]()
    for index, pair in enumerate(task.pairs):
        views |= {pair.view0, pair.view1}
        if len(views) > BLOCK_VIEWS or index - start == BLOCK_PAIRS:
            yield range(start, index)
            start, views = index, {pair.view0, pair.view1}
    yield range(start, len(task.pairs))


def shares(task: Task, pairs: Sequence[int], count: int, sparse: bool) -> list[list[int]]:
    """At most `count` shares of like size. For a sparse matcher no two have an image in common."""
    groups: list[tuple[set[int], list[int]]] = []
    for index in pairs:
        views, members = {task.pairs[index].view0, task.pairs[index].view1}, [index]
        for group in [group for group in groups if group[0] & views] if sparse else []:
            groups.remove(group)
            views |= group[0]
            members += group[1]
        groups.append((views, members))
    result: list[list[int]] = [[] for _ in range(count)]
    for _, members in sorted(groups, key=lambda group: -len(group[1])):
        min(result, key=len).extend(members)
    return [sorted(share) for share in result if share]


def _wanted(task: Task, todo: dict[Collector, list[int]]) -> dict[int, set[int]]:
    resolutions = defaultdict(set)
    for collector, pairs in todo.items():
        for view in views_in(task, pairs):
            resolutions[view].add(collector.work.origin.resolution)
    return resolutions


def _orders(
    context: RunContext, task: Task, todo: dict[Collector, list[int]], pictures: Pictures, lanes: Sequence[Lane]
) -> Iterator[Order]:
    """The longest first. Variants that find the same features go into one job."""
    groups: dict[Hashable, dict[Collector, ResolvedMatcher]] = defaultdict(dict)
    for collector in sorted(todo, key=lambda collector: -collector.work.pair_s):
        if (matcher := collector.work.matcher) and todo[collector]:
            name, *image_and_precision = collector.work.origin.configuration
            groups[matcher.extractor or name, *image_and_precision, *todo[collector]][collector] = matcher
    for group in groups.values():
        for start in range(0, len(group), JOB_VARIANTS):
            collectors = tuple(group)[start : start + JOB_VARIANTS]
            matchers, pairs = tuple(group[collector] for collector in collectors), todo[collectors[0]]
            _, resolution, precision = collectors[0].work.origin.configuration
            for share in shares(task, pairs, _share_count(matchers[0], resolution, pairs, lanes), matchers[0].sparse):
                files = tuple(PairFiles(pair, *pictures.of_pair(task.pairs[pair], resolution)) for pair in share)
                job = MatchJob(matchers, precision, context.machines[0].device, files, context.sweep.max_ms)
                yield Order(job, collectors)


def _share_count(matcher: ResolvedMatcher, resolution: int, pairs: Sequence[int], lanes: Sequence[Lane]) -> int:
    """A user's matcher may keep state, so which of its pairs share a process must not depend on the lanes."""
    if not matcher.info.builtin:
        return 1 if matcher.gpu else ceil(len(pairs) * resolution**2 / SHARE_PIXELS)
    return len({lane.gpu for lane in lanes}) if matcher.gpu else len(lanes)
