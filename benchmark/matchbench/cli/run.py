"""matchbench run"""

from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Option

from matchbench.cli import sweep_options as shared
from matchbench.cli.formatting import command_line, tune_command


def run(
    study: Annotated[Path, typer.Argument(help="The study's folder.")],
    tasks: Annotated[list[str] | None, Option(metavar="A,B", help="Default: all.")] = None,
    matchers: shared.Matchers = None,
    settings: shared.Settings = None,
    resolutions: Annotated[
        list[str] | None, Option(metavar="PX,PX", help="Of the longest side. Default: 128,256,512,1024.")
    ] = None,
    precisions: Annotated[
        list[str] | None, Option(metavar="A,B", help="Default: fp32, and on a GPU mp and fp16. Also bf16 and int8.")
    ] = None,
    only: Annotated[Literal["accuracy", "resources"] | None, Option(help="Default: both.")] = None,
    quick: shared.Quick = False,
    estimator: Annotated[
        list[str] | None, Option(metavar="A,B", help="Of opencv (default), usac, magsac and poselib; also usac@0.5px.")
    ] = None,
    threshold: Annotated[
        float | None, Option(metavar="PX", help="For an estimator that gives none. Default: 1, or 3 for homographies.")
    ] = None,
    device: shared.Device = None,
    cores: shared.Cores = None,
    platform: shared.Platform = None,
    dry_run: Annotated[bool, Option("--dry-run", help="List the work and estimate its duration.")] = False,
    max_ms: Annotated[float | None, Option(metavar="N", help="Skip configurations far slower than this.")] = None,
    cluster: Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")] = None,
    images: shared.Images = None,
    weights: shared.Weights = None,
    workers: Annotated[int | None, Option(metavar="N", help="For accuracy. Default: one for each core.")] = None,
    timeout: Annotated[float, Option(metavar="S", help="Seconds after which a matcher counts as hung.")] = 600,
    redo: Annotated[bool, Option("--redo", help="Measure again what is already up to date.")] = False,
) -> None:
    """Measure matchers on a study's tasks: whatever is missing or stale."""
    from matchbench.cli.terminal import TerminalReporter, raise_failures, show_outcome, show_plan
    from matchbench.runner.execute import plan_sweep, run_sweep
    from matchbench.runner.sweep import Sweep

    sweep = Sweep(
        tasks=shared.read_tasks(tasks),
        matchers=shared.read_list(matchers),
        set=shared.read_settings(settings),
        resolutions=shared.read_resolutions(resolutions),
        precisions=shared.read_list(precisions),
        only=only,
        quick=quick,
        estimator="opencv" if estimator is None else shared.read_list(estimator) or [],
        threshold=threshold,
        device=device,
        cores=cores,
        platform=platform,
        max_ms=max_ms,
        cluster=cluster,
        images=images,
        weights=weights,
        workers=workers,
        timeout=timeout,
        redo=redo,
    )
    if dry_run:
        with TerminalReporter() as reporter:
            plan = plan_sweep(study, sweep, reporter)
        show_plan(plan)
        return
    with TerminalReporter() as reporter:
        outcome = run_sweep(study, sweep, reporter)
    show_outcome(outcome)
    tuning = tune_command(study, next(iter(outcome.plan.context.tasks)))
    print(f"\nThe tables are in {study / 'tables'}. To search for better settings within your limits:\n  {tuning}")
    print(f"To see it all as a site:\n  {command_line('site', study, '-o', 'site')}", flush=True)
    raise_failures(outcome)
