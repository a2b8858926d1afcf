"""Shows a selection in the terminal: a sentence, and a short table."""

import math
from collections.abc import Collection

from matchbench.cli.formatting import counted
from matchbench.cli.tables import console, table
from matchbench.geometry.kinds import auc_name
from matchbench.records.configuration import Configuration
from matchbench.study.selection import Choice, Row, configuration_of
from matchbench.study.statistics import WORKING_AUC

COSTS = {  # a heading, and words with a place for the figure
    "total_ms": ("To a {goal}, ms", "{} ms to a {goal}"),
    "runtime_ms": ("Matching, ms", "{} ms for matching"),
    "frame_ms": ("A frame, ms", "{} ms a frame"),
    "p95_ms": ("95%, ms", "{} ms at the 95th percentile"),
    "memory_gib": ("GiB", "{} GiB"),
    "total_memory_gib": ("Total GiB", "{} GiB in total"),
    "energy_j": ("J", "{} J"),
}
GOALS = {"deg": "pose", "px": "result"}  # what the estimator finds, in a word that holds for all tasks of a unit
ALWAYS_SHOWN = ("total_ms", "runtime_ms", "memory_gib", "energy_j")


def show_choice(choice: Choice, most_rows: int, first: Collection[Configuration] = ()) -> None:
    """The table has the best rows that fit, those of `first` before others, and the best of every family."""
    terminal = console()
    over = f", by the {choice.rank_by} AUC" * (len(choice.tasks) > 1)
    terminal.print(f"{', '.join(choice.tasks)} on {choice.platform}{over}", style="bold", soft_wrap=True)
    terminal.print(" ".join(_answer(choice)), soft_wrap=True)
    leaders = {row["family"]: index for index, row in reversed(list(enumerate(choice.fits)))}.values()
    wanted = sorted(range(len(choice.fits)), key=lambda index: configuration_of(choice.fits[index]) not in first)
    shown = [(index + 1, choice.fits[index]) for index in sorted({*wanted[:most_rows], *leaders})]
    if not shown:
        return
    costs = [cost for cost in COSTS if cost in ALWAYS_SHOWN or cost in choice.limits.by_cost()]
    headers = ["#>", "Matcher", "Pixels>", "Precision", "Estimator", f"{auc_name(choice.angle, choice.unit)}>", "95%>"]
    cells = [[str(rank), *_cells(row, costs), _note(row, choice)] for rank, row in shown]
    terminal.print(table([*headers, *cost_headers(costs, choice.unit), "Note"], cells))
    if len(shown) < len(choice.fits):
        terminal.print(f"{counted(len(choice.fits) - len(shown), 'other row')} not shown.", style="dim")


def _answer(choice: Choice) -> list[str]:
    limited = choice.limits.by_cost()
    if not choice.fits and not choice.excluded:
        return [f"Nothing has a result for {'all these tasks' if len(choice.tasks) > 1 else 'this task'} here."]
    sentences = []
    best, reference = choice.best, choice.best_reference
    if not choice.fits:
        known = [row for row in choice.excluded if all(row[cost] is not None for cost in limited)]
        nearest = min(known, key=lambda row: max(row[c] / (most or 1e-9) for c, most in limited.items()), default=None)
        if nearest is None:
            return ["Nothing fits, since what these limits are on was not measured here."]
        sentences.append(f"Nothing fits these limits. The nearest is {described(nearest, [*limited], choice.unit)}.")
    elif choice.fits[0]["auc"] is None:
        sentences.append("Accuracy is not measured for what fits, so there is no best.")
    elif not best or best["auc"] < WORKING_AUC:
        sentences.append(f"Nothing{' that fits' * bool(limited)} really works: no AUC reaches {WORKING_AUC}.")
    else:
        time = "runtime_ms" if best["total_ms"] is None else "total_ms"
        winner = described(best, [time, *limited], choice.unit)
        sentences.append(f"The most accurate{' that fits' * bool(limited)} is {winner}.")
        if best["tuned"]:
            sentences.append(f"It was tuned on these pairs. On those held out, its AUC is {best['held_out_auc']:.1f}.")
        elif reference and reference is not best:
            gain = best["auc"] - reference["auc"]
            sentences.append(f"That is {gain:.1f} points above the best reference row, {name(reference)}.")
    for row in choice.excluded:
        if (row["auc"] or 0) > (best["auc"] if best else 0):
            if any(row[cost] is None for cost in choice.limits.missed(row)) and row["runtime_ms"] is not None:
                sentences.append(f"{name(row)} is more accurate, and lacks a figure on which you set a limit.")
            elif row["disturbed"]:
                sentences.append(f"{name(row)} is more accurate, and misses a limit on a disturbed figure.")
            else:
                continue
            break
    return sentences


def name(row: Row) -> str:
    return f"{configuration_of(row)} with {row['estimator']}"


def cost_headers(costs: list[str], unit: str) -> list[str]:
    return [f"{COSTS[cost][0].format(goal=GOALS[unit])}>" for cost in costs]


def described(row: Row, costs: list[str], unit: str) -> str:
    known = (cost for cost in dict.fromkeys(costs) if row[cost] is not None)
    figures = [COSTS[cost][1].format(rounded_up(row[cost]), goal=GOALS[unit]) for cost in known]
    return f"{name(row)}: {', '.join([f'AUC {auc:.1f}' for auc in [row['auc']] if auc is not None] + figures)}"


def _cells(row: Row, costs: list[str]) -> list[str]:
    auc = "" if row["auc"] is None else f"{row['auc']:.1f}"
    interval = "" if row["auc_low"] is None else f"{row['auc_low']:.0f}-{row['auc_high']:.0f}"
    names = [str(row[key]) for key in (*Configuration._fields, "estimator")]
    return [*names, auc, interval, *("" if row[cost] is None else rounded_up(row[cost]) for cost in costs)]


def _note(row: Row, choice: Choice) -> str:
    tuned = [f"tuned, {row['held_out_auc']:.1f} held out"] if row["held_out_auc"] is not None else []
    notes = tuned + ["quick"] * row["quick"] + ["disturbed" if row["disturbed"] else "warning"] * bool(row["warnings"])
    return ", ".join(notes + [f"AUC from {other}" for other in row["accuracy_platforms"] if other != choice.platform])


def rounded_up(value: float) -> str:
    """To three digits, so that a row meets the limit that it shows."""
    places = max(0, 2 - math.floor(math.log10(value))) if value > 0 else 0
    return f"{math.ceil(value * 10**places - 1e-9) / 10**places:.{places}f}"
