"""The result of a search, with its evidence from the held-out pairs."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from matchbench.geometry.camera import Sizing
from matchbench.geometry.kinds import Unit
from matchbench.records.configuration import Configuration
from matchbench.runner.trials import RunContext
from matchbench.study.results import load_results
from matchbench.study.schema import Tuned
from matchbench.study.selection import Limits, Row, configuration_of, select
from matchbench.study.statistics import LEVEL
from matchbench.study.tables import configurations_table, write_tables
from matchbench.study.tuned import HeldOut, held_out
from matchbench.tuning.attempt import Attempt
from matchbench.tuning.finalists import Finals
from matchbench.tuning.search import Search
from matchbench.tuning.split import Split


@dataclass(frozen=True)
class Tuning:
    """Rows are as `choose` gives them, so their `auc` is on all pairs. Each has these keys too.

    - `spec`: what `load` and `deploy` take.
    - `held_out`: for each task, the fields of `HeldOut`; and `held_out_auc`, the worst of its AUCs.
    - `ahead`: whether the held-out pairs show it to be more accurate than the reference row.
    """

    tasks: list[str]
    platform: str
    device: str
    angle: int
    unit: Unit
    sizing: Sizing  # which side the resolutions are of
    limits: Limits
    tried: int  # candidates
    best: Row | None = None
    reference: Row | None = None  # the best reference row within the same limits
    front: tuple[Row, ...] = ()  # the finalists that meet the limits, the quickest first
    over_budget: int = 0  # candidates that could not have been measured in the time
    open_references: int = 0  # reference rows for which there was no time, and which may be better
    finished: bool = True  # otherwise the rows have only a search's estimates, and no held-out figures


def so_far(tuning: Tuning, search: Search) -> Tuning:
    def row(attempt: Attempt) -> Row:
        candidate = attempt.candidate
        return {
            "matcher": search.screening.matcher(candidate).info.name,
            **{key: getattr(candidate, key) for key in ("family", "resolution", "precision", "estimator")},
            "reference": attempt.reference,
            "spec": search.spaces[candidate.family].spec(candidate),
            "auc": attempt.auc,
            **attempt.costs._asdict(),
        }

    leader, reference = search.standings.leader, search.standings.reference
    return replace(
        tuning,
        tried=len(search.attempts),
        best=row(leader) if leader and leader.auc else None,
        reference=row(reference) if reference else None,
        over_budget=sum(attempt.state == "over the budget" for attempt in search.attempts.values()),
        open_references=search.open_references,
        finished=False,
    )


def reference_row(context: RunContext, search: Search, tuning: Tuning) -> Row | None:
    """It is picked on all pairs, the held-out ones too, which can only make the winner look worse."""
    table = configurations_table(context.results, context.tasks)
    table = table[table.family.isin([*search.spaces]) & table.reference & ~table.tuned]
    return select(table, tuning.tasks, tuning.platform, tuning.limits, tuning.angle).best_reference


def tuned_records(
    context: RunContext,
    splits: Mapping[str, Split],
    configuration: Configuration,
    estimator: str,
    reference: Row | None,
) -> list[Tuned]:
    return [
        Tuned(
            task=name,
            pairs_digest=context.tasks[name].pairs_digest,
            configuration=configuration,
            estimator=estimator,
            held_out=split.held_out,
            shares_images=split.shares_images,
            reference=configuration_of(reference) if reference else None,
        )
        for name, split in splits.items()
    ]


def conclude(tuning: Tuning, search: Search, finals: Finals, splits: Mapping[str, Split]) -> Tuning:
    """The winner is the best on the search's pairs. The held-out ones only judge it."""
    context, study = finals.context, finals.context.results.study
    reference = reference_row(context, search, tuning)

    def records(row: Row) -> list[Tuned]:
        return tuned_records(context, splits, configuration_of(row), row["estimator"], reference)

    for attempt, row in finals.rows.items():
        for record in records(row) if not attempt.reference else ():
            study.put(record)
    results = load_results(study)
    write_tables(results)

    def judged(row: Row, spec: str) -> Row:
        level = 1 - (1 - LEVEL) / len(splits)  # Bonferroni's bound
        found = {
            r.task: each for r in records(row) if (each := held_out(results, r, tuning.angle, tuning.platform, level))
        }
        return row | {
            "spec": spec,
            "held_out": {task: each._asdict() for task, each in found.items()},
            "held_out_auc": min(each.auc for each in found.values()),
            "ahead": is_ahead([*found.values()]),
        }

    finalists = sorted(finals.fitting, key=lambda attempt: attempt.ms)
    rows = {
        each: judged(finals.rows[each], search.spaces[each.candidate.family].spec(each.candidate)) for each in finalists
    }
    winner = max(filter(search.is_in_space, finalists), key=lambda attempt: attempt.auc, default=None)
    reference = reference and judged(reference, search.spaces[reference["family"]].base)
    best = rows[winner] if winner else reference
    return replace(
        so_far(tuning, search),
        best=best if best and best["auc"] else None,
        reference=reference,
        front=tuple(rows.values()),
        finished=True,
    )


def is_ahead(tasks: list[HeldOut]) -> bool:
    """Shown to be so on the reference row's worst task, and on no other task below that row's worst."""
    if any(each.reference_auc is None for each in tasks):
        return False
    worst = min(tasks, key=lambda each: each.reference_auc or 0)
    return (worst.low or 0) > 0 and min(each.auc for each in tasks) > (worst.reference_auc or 0)
