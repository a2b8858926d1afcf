"""Keeps a search, so that the same command goes on from it, and takes in the rows that a study already has."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from matchbench.files import digest
from matchbench.matchers.settings import split_variant
from matchbench.records.base import Amount, Record
from matchbench.runner.trials import RunContext
from matchbench.study.costs import Costs
from matchbench.study.sealed import DamagedFile, read_sealed, write_sealed
from matchbench.study.selection import Limits, configuration_of, select
from matchbench.study.tables import configurations_table
from matchbench.tuning.attempt import Attempt
from matchbench.tuning.racing import Course, share
from matchbench.tuning.space import Candidate, Space


class Checkpoint(Record):
    spent_s: Amount = 0  # of an unfinished search
    attempts: list[Attempt] = []


def checkpoint_path(context: RunContext, spaces: Mapping[str, Space], *request: object) -> Path:
    """Another for whatever makes the attempts mean something else."""
    tasks = [(task.name, task.pairs_digest, task.reference.digest) for task in context.tasks.values()]
    families = [(space.default.info.identity, space.default.libraries, space.axes) for space in spaces.values()]
    key = digest(tasks, families, context.machines[0].platform.identity, context.sweep.protocol, request)
    return context.results.study.work / "tuning" / f"{key[:32]}.json"


def read_checkpoint(path: Path) -> Checkpoint:
    with suppress(DamagedFile):  # or absent
        return read_sealed(path, Checkpoint)
    return Checkpoint()


def write_checkpoint(path: Path, attempts: Iterable[Attempt], spent_s: float) -> None:
    """Only races are kept. What the machine's load may have decided is measured again, as is what failed."""
    raced = (each for each in attempts if each.shares and each.state in ("complete", "behind", "over a limit"))
    kept = [
        replace(each, state="behind" if each.state == "behind" else "complete", settled=False, stored=False)
        for each in raced
    ]
    write_sealed(path, Checkpoint(spent_s=spent_s, attempts=kept))


def stored_attempts(
    context: RunContext, spaces: Mapping[str, Space], limits: Limits, course: Course, angle: int
) -> Iterator[Attempt]:
    """The rows of these families that this platform has timed. Only their errors on the search's pairs are read."""
    results, platform = context.results, context.machines[0].platform.name
    errors = {
        (unit.origin.task, unit.origin.configuration, unit.estimator.label): unit.error
        for unit in sorted(results.scores, key=lambda unit: unit.origin.platform == platform)
        if unit.status == "ok"
    }
    for row in select(configurations_table(results, context.tasks), [*context.tasks], platform, Limits(), angle).fits:
        space, settings = spaces.get(row["family"]), tuple(split_variant(row["matcher"])[1].items())
        if None in (row["auc"], row["total_ms"], *(row[cost] for cost in limits.by_cost())) or row["disturbed"]:
            continue
        matcher = space and space.resolve(settings)
        if matcher and matcher.info.identity == results.matchers[row["matcher"]].identity:
            configuration = configuration_of(row)
            searched = [errors[task.name, configuration, row["estimator"]][pair] for task, pair in course]
            yield Attempt(
                Candidate(row["family"], settings, row["resolution"], row["precision"], row["estimator"]),
                row["reference"] and not row["tuned"],
                "over a limit" if limits.missed(row) else "racing",
                Costs(*(row[cost] for cost in Costs._fields)),
                settled=True,
                shares=dict(enumerate(share(error, angle) for error in searched)),
                stored=context.sweep.quick or not row["quick"],
            )
