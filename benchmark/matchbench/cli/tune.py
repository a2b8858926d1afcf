"""matchbench tune"""

import json
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from matchbench.cli import limits as limit
from matchbench.cli import sweep_options as shared

INTERRUPTED = 130  # the exit status


def tune(
    study: Annotated[Path, typer.Argument(help="The study's folder.")],
    task: Annotated[list[str] | None, Option(metavar="A,B", help="Over several, it tunes for the worst.")] = None,
    matchers: shared.Matchers = None,
    minutes: Annotated[float, Option(metavar="N", help="The time to take, finalists included.")] = 10,
    max_total_ms: limit.MaxTotalMs = None,
    max_ms: limit.MaxMs = None,
    max_frame_ms: limit.MaxFrameMs = None,
    max_p95_ms: limit.MaxP95Ms = None,
    max_memory: limit.MaxMemory = None,
    max_gib: limit.MaxGib = None,
    max_total_gib: limit.MaxTotalGib = None,
    max_j: limit.MaxJ = None,
    angle: Annotated[int, Option(metavar="N", help="The AUC's threshold, in degrees or pixels.")] = 10,
    settings: shared.Settings = None,
    resolutions: Annotated[list[str] | None, Option(metavar="PX,PX", help="Search only these.")] = None,
    precisions: Annotated[list[str] | None, Option(metavar="A,B", help="Search only these.")] = None,
    estimator: Annotated[list[str] | None, Option(metavar="A,B", help="Search only these, as usac@0.5px.")] = None,
    seed: Annotated[int, Option(metavar="N", help="Of the search. The held-out pairs stay the same.")] = 0,
    quick: shared.Quick = False,
    device: shared.Device = None,
    cores: shared.Cores = None,
    platform: shared.Platform = None,
    images: shared.Images = None,
    weights: shared.Weights = None,
    as_json: Annotated[bool, Option("--json", help="Print one JSON object and nothing else.")] = False,
) -> None:
    """Search settings, resolutions and estimators for the best pipeline within your limits."""
    from matchbench.cli.terminal import TerminalReporter
    from matchbench.cli.tuning_view import show_tuning
    from matchbench.tuning import tune as tuner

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
    try:
        with TerminalReporter() as reporter:
            tuning = tuner.tune(
                study,
                shared.read_tasks(task),
                limits,
                matchers=shared.read_list(matchers),
                minutes=minutes,
                angle=angle,
                seed=seed,
                set=shared.read_settings(settings),
                resolutions=shared.read_resolutions(resolutions),
                precisions=shared.read_list(precisions),
                estimators=shared.read_list(estimator),
                quick=quick,
                device=device,
                cores=cores,
                platform=platform,
                images=images,
                weights=weights,
                reporter=reporter,
            )
    except tuner.TuningInterrupted as interrupted:
        tuning = interrupted.so_far
    if as_json:
        keys = "best", "reference", "front", "tried", "open_references", "finished"
        print(json.dumps({key: getattr(tuning, key) for key in keys}))
    else:
        show_tuning(tuning)
    if not tuning.finished:
        raise typer.Exit(INTERRUPTED)
    if not tuning.best and not tuning.front:
        raise typer.Exit(limit.NOTHING_FITS)
