"""matchbench choose"""

import json
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Option

from matchbench.cli import limits as limit
from matchbench.cli.sweep_options import read_tasks


def choose(
    study: Annotated[Path, typer.Argument(help="The study's folder.")],
    task: Annotated[list[str] | None, Option(metavar="A,B", help="Limits must hold on all of them.")] = None,
    platform: Annotated[str | None, Option(metavar="NAME", help="Default: the one with the most rows.")] = None,
    angle: Annotated[
        int, Option(metavar="N", help="Of the AUC: 5, 10 or 20 degrees, or 1, 3, 5, 10 or 20 pixels.")
    ] = 10,
    estimator: Annotated[str | None, Option(metavar="LABEL", help="Default: all that were measured.")] = None,
    reference: Annotated[bool, Option("--reference", help="Only the authors' settings, scored by opencv.")] = False,
    rank_by: Annotated[Literal["worst", "mean"], Option(help="The AUC over several tasks.")] = "worst",
    max_total_ms: limit.MaxTotalMs = None,
    max_ms: limit.MaxMs = None,
    max_frame_ms: limit.MaxFrameMs = None,
    max_p95_ms: limit.MaxP95Ms = None,
    max_memory: limit.MaxMemory = None,
    max_gib: limit.MaxGib = None,
    max_total_gib: limit.MaxTotalGib = None,
    max_j: limit.MaxJ = None,
    as_json: Annotated[bool, Option("--json", help="Print one JSON object and nothing else.")] = False,
) -> None:
    """Name the most accurate configuration within your limits."""
    from matchbench.cli.choice_view import show_choice
    from matchbench.study import selection

    limits = limit.read_limits(
        max_memory,
        max_ms=max_ms,
        max_total_ms=max_total_ms,
        max_frame_ms=max_frame_ms,
        max_p95_ms=max_p95_ms,
        max_gib=max_gib,
        max_total_gib=max_total_gib,
        max_j=max_j,
    )
    tasks = read_tasks(task)
    choice = selection.choose(
        study, tasks, limits, platform=platform, angle=angle, estimator=estimator, reference=reference, rank_by=rank_by
    )
    if as_json:
        print(json.dumps({"best": choice.best, "fits": choice.fits}))
    else:
        show_choice(choice, most_rows=10)
    if not choice.fits:
        raise typer.Exit(limit.NOTHING_FITS)
