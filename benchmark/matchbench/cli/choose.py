"""matchbench choose"""

import json
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Option

from matchbench.errors import UserError

NOTHING_FITS = 3  # the exit status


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
    max_total_ms: Annotated[float | None, Option(metavar="N", help="The time to a pose.")] = None,
    max_ms: Annotated[float | None, Option(metavar="N", help="The time for matching only.")] = None,
    max_frame_ms: Annotated[
        float | None, Option(metavar="N", help="To a pose, with one image's features known.")
    ] = None,
    max_p95_ms: Annotated[float | None, Option(metavar="N", help="The 95th percentile of the time to a pose.")] = None,
    max_memory: Annotated[str | None, Option(metavar="SIZE", help="Such as 300MB.")] = None,
    max_gib: Annotated[float | None, Option(metavar="N", help="The same, in GiB.")] = None,
    max_total_gib: Annotated[float | None, Option(metavar="N", help="CPU and GPU memory, where they are one.")] = None,
    max_j: Annotated[float | None, Option(metavar="N", help="The energy to match a pair.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print one JSON object and nothing else.")] = False,
) -> None:
    """Name the most accurate configuration within your limits."""
    from matchbench.cli.choice_view import show_choice
    from matchbench.study import selection

    if max_memory is not None and max_gib is not None:
        raise UserError("Give --max-memory or --max-gib, not both.")
    limits = selection.Limits(
        max_ms=max_ms,
        max_total_ms=max_total_ms,
        max_frame_ms=max_frame_ms,
        max_p95_ms=max_p95_ms,
        max_gib=max_gib if max_memory is None else selection.memory_gib(max_memory),
        max_total_gib=max_total_gib,
        max_j=max_j,
    )
    tasks = [name.strip() for text in task or () for name in text.split(",") if name.strip()]
    choice = selection.choose(
        study, tasks, limits, platform=platform, angle=angle, estimator=estimator, reference=reference, rank_by=rank_by
    )
    if as_json:
        print(json.dumps({"best": choice.best, "fits": choice.fits}))
    else:
        show_choice(choice, most_rows=10)
    if not choice.fits:
        raise typer.Exit(NOTHING_FITS)
