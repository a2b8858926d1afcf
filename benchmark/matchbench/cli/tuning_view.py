"""Shows the result of a search in the terminal."""

import json

from matchbench.cli.choice_view import COSTS, GOALS, cost_headers, described, name, rounded_up
from matchbench.cli.formatting import command_line, counted
from matchbench.cli.tables import console, table
from matchbench.geometry.kinds import auc_name
from matchbench.matchers.builtin import DEPLOYABLE
from matchbench.matchers.exported.backends import backends_for
from matchbench.matchers.settings import split_variant
from matchbench.study.selection import KEY, Row
from matchbench.study.statistics import WORKING_AUC
from matchbench.tuning.verdict import Tuning

COLUMNS = ("total_ms", "memory_gib", "energy_j")


def show_tuning(tuning: Tuning) -> None:
    terminal, best = console(), tuning.best
    over = ", for the worst" * (len(tuning.tasks) > 1)
    terminal.print(f"Tuned on {', '.join(tuning.tasks)}{over}, on {tuning.platform}", style="bold", soft_wrap=True)
    terminal.print(" ".join(_answer(tuning)), soft_wrap=True)
    if rows := [*tuning.front, *(row for row in [tuning.reference] if row and tuning.finished)]:
        costs = [cost for cost in COSTS if cost in COLUMNS or cost in tuning.limits.by_cost()]
        headers = ["Matcher", "Pixels>", "Precision", "Estimator", f"{auc_name(tuning.angle, tuning.unit)}>"]
        cells = dict.fromkeys(_cells(row, costs, tuning) for row in sorted(rows, key=lambda row: row["total_ms"] or 0))
        terminal.print(table([*headers, "Held out>", *cost_headers(costs, tuning.unit), "Note"], cells))
    if tuning.finished and (tuning.over_budget or tuning.open_references):
        left_out = (
            counted(tuning.open_references, "reference row") if tuning.open_references else "the slowest variants"
        )
        terminal.print(f"There was no time to measure {left_out}. More --minutes would take in more.", soft_wrap=True)
    if best:
        terminal.print(_usage(best, tuning), soft_wrap=True)


def _answer(tuning: Tuning) -> list[str]:
    best, reference, limited = tuning.best, tuning.reference, [*tuning.limits.by_cost()]
    tried = counted(tuning.tried, "candidate")
    if not best:
        if not tuning.finished:
            return ["There is no best so far."]
        if tuning.front:
            return [f"Of {tried}, none that fits finds a {GOALS[tuning.unit]}."]
        return [f"Of {tried}, none fits these limits."]
    if not tuning.finished:
        return [
            f"The best so far, of {tried}, is {described(best, ['total_ms', *limited], tuning.unit)}.",
            "These are estimates, on the pairs that picked it. The same command goes on, and measures it in full.",
        ]
    sentences = [f"The best of {tried} is {described(best | {'auc': None}, ['total_ms', *limited], tuning.unit)}."]
    for task, found in best["held_out"].items():
        where = f" of {task}" * (len(tuning.tasks) > 1)
        sentences.append(f"On {found['pairs']} held-out pairs{where}, its AUC is {found['auc']:.1f}.")
        if reference and name(reference) != name(best):
            sentences.append(
                f"That is {found['difference']:+z.1f} points ({found['low']:+z.1f} to {found['high']:+z.1f}) from the "
                f"best reference row{' that fits' * bool(limited)}, {name(reference)}."
            )
    if not reference:
        sentences.append(f"No reference row was found{' that fits' * bool(limited)}.")
    elif name(reference) == name(best):
        sentences.append("It is a reference row: the search found nothing better, so the reference row is as good.")
    elif best["ahead"]:
        sentences.append("So the tuned one is more accurate.")
    else:
        sentences.append("As far as these pairs can tell, the reference row is as good.")
    if best["held_out_auc"] < WORKING_AUC:
        sentences.append(f"With an AUC below {WORKING_AUC}, it does not really work.")
    if best["disturbed"]:
        sentences.append("Other programs disturbed the timings. On an idle machine, the same command may find better.")
    if shared := [task for task, found in best["held_out"].items() if found["shares_images"]]:
        sentences.append(
            f"The held-out pairs of {', '.join(shared)} share images with the search's, since too few pairs are "
            "apart. So even they may flatter it."
        )
    return sentences


def _cells(row: Row, costs: list[str], tuning: Tuning) -> tuple[str, ...]:
    notes = ["best"] * (bool(tuning.best) and name(row) == name(tuning.best or row))
    notes += [note for note in ("reference", "quick", "disturbed") if row[note]]
    figures = ("" if row[cost] is None else rounded_up(row[cost]) for cost in costs)
    aucs = (f"{row[key]:.1f}" for key in ("auc", "held_out_auc"))
    return *(str(row[key]) for key in KEY), *aucs, *figures, ", ".join(notes)


def _usage(best: Row, tuning: Tuning) -> str:
    options = {key: best[key] for key in ("resolution", "precision", "estimator") if best[key] != "native"}
    options |= {"sizing": tuning.sizing} if tuning.sizing != "longest" else {}
    device = tuning.device.partition(":")[0]  # the robot's GPU has another number
    options |= {"device": device} if "precision" in options else {}
    arguments = ", ".join([json.dumps(best["spec"]), *(f"{key}={json.dumps(value)}" for key, value in options.items())])
    usage = f"\nTo use it in Python:\n  pipeline = matchbench.load({arguments})"
    if best["family"] not in DEPLOYABLE:
        return (
            f"{usage}\n`matchbench deploy` cannot write this matcher as a folder, so a robot runs it in that way too."
        )
    purpose = "To take it to a robot"
    if "precision" in options and "backend" not in split_variant(best["spec"])[1]:
        purpose += " without torch, which makes it another variant with figures of its own"
        if not backends_for(options["precision"], device):
            options["precision"] = "fp32"
    flags = [word for key, value in options.items() for word in (f"--{key}", value)]
    return f"{usage}\n{purpose}:\n  {command_line('deploy', best['spec'], *flags, '-o', 'deployed')}"
