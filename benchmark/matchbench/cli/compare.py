"""matchbench compare"""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

if TYPE_CHECKING:
    from matchbench.study.comparison import Comparison, Difference

LIMIT_BROKEN = 3  # the exit status
COSTS = {"runtime_ms": "Matching>", "total_ms": "To a pose>", "memory_gib": "Memory>", "energy_j": "Energy>"}


def compare(
    old: Annotated[Path, typer.Argument(help="The earlier study, or with --baseline the only one.")],
    new: Annotated[Path | None, typer.Argument(help="The later study.")] = None,
    baseline: Annotated[str | None, Option(metavar="MATCHER", help="Compare every other matcher with this.")] = None,
    max_auc_drop: Annotated[float | None, Option(metavar="POINTS", help="Exit with 3 on a larger loss.")] = None,
    max_slowdown: Annotated[float | None, Option(metavar="PERCENT", help="The same, for matching time.")] = None,
    angle: Annotated[
        int, Option(metavar="N", help="Of the AUC: 5, 10 or 20 degrees, or 1, 3, 5, 10 or 20 pixels.")
    ] = 10,
    platform: Annotated[str | None, Option(metavar="NAME", help="Default: the one with the most rows.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print one JSON object and nothing else.")] = False,
) -> None:
    """Show what changed between two studies, or how each matcher differs from a baseline."""
    from matchbench.study import comparison

    limits = {"max_auc_drop": max_auc_drop, "max_slowdown": max_slowdown}
    found = comparison.compare(old, new, baseline=baseline, angle=angle, platform=platform, **limits)
    if as_json:
        print(json.dumps({"passed": found.passed, **asdict(found)}))
    else:
        _show(found, angle, baseline or "the old study")
        if found.passed and (max_auc_drop, max_slowdown) != (None, None):
            print("No limit is broken.")
    if not found.passed:
        raise typer.Exit(LIMIT_BROKEN)


def _show(found: "Comparison", angle: int, base: str) -> None:
    from matchbench.cli.tables import console, table
    from matchbench.geometry.kinds import auc_name
    from matchbench.records.configuration import Configuration

    terminal = console()
    for task, unit in {difference.task: difference.unit for difference in found.differences}.items():
        headers = ["Matcher", "Pixels>", "Precision", "Estimator", f"{auc_name(angle, unit)}>", "Change>"]
        terminal.print(f"{task}, against {base}", style="bold")
        rows = [_cells(difference) for difference in found.differences if difference.task == task]
        terminal.print(table([*headers, "95% interval>", "Won>", "Lost>", *COSTS.values(), "Note"], rows), "")
    for note in found.notes:
        terminal.print(note, style="yellow", soft_wrap=True)
    for d in (difference for difference in found.differences if difference.broken):
        row = f"{Configuration(d.matcher, d.resolution, d.precision)} with {d.estimator} on {d.task}"
        terminal.print(f"{row} breaks a limit. {' '.join(d.broken)}", style="red", soft_wrap=True)


def _cells(d: "Difference") -> list[str]:
    def shown(value: float | None, form: str) -> str:
        return "" if value is None else form.format(value)

    return [
        *(d.matcher, str(d.resolution), d.precision, d.estimator),
        *(
            shown(d.auc, "{:.1f}"),
            shown(d.auc_change, "{:+z.1f}"),
            shown(d.low, "{:+z.1f}") + shown(d.high, " to {:+z.1f}"),
        ),
        *(shown(d.won, "{}"), shown(d.lost, "{}")),
        *(shown(d.cost_change_percent[cost], "{:+z.0f}%") for cost in COSTS),
        d.status * (d.status != "ok"),
    ]
