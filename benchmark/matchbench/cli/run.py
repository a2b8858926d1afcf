"""matchbench run"""

from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Option

from matchbench.cli.formatting import command_line
from matchbench.errors import UserError


def run(
    study: Annotated[Path, typer.Argument(help="The study's folder.")],
    tasks: Annotated[list[str] | None, Option(metavar="A,B", help="Default: all.")] = None,
    matchers: Annotated[
        list[str] | None, Option(metavar="A,B", help="Built-in names, or file.py:Class. Default: all that are ready.")
    ] = None,
    resolutions: Annotated[
        list[str] | None, Option(metavar="PX,PX", help="Of the longest side. Default: 128,256,512,1024.")
    ] = None,
    precisions: Annotated[
        list[str] | None, Option(metavar="A,B", help="Of fp32, mp and fp16. Default: all on a GPU, fp32 on a CPU.")
    ] = None,
    only: Annotated[Literal["accuracy", "resources"] | None, Option(help="Default: both.")] = None,
    quick: Annotated[bool, Option("--quick", help="A short resource protocol, for trying things out.")] = False,
    estimator: Annotated[Literal["opencv", "poselib"], Option(help="Scores the correspondences.")] = "opencv",
    threshold: Annotated[float, Option(metavar="PX", help="The estimator's inlier threshold.")] = 1.0,
    device: Annotated[str | None, Option(metavar="cpu|cuda|cuda:N", help="Default: a GPU if there is one.")] = None,
    platform: Annotated[str | None, Option(metavar="NAME", help="Default: a name made from the hardware.")] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="List the work and estimate its duration.")] = False,
    max_ms: Annotated[float | None, Option(metavar="N", help="Skip configurations far slower than this.")] = None,
    cluster: Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")] = None,
    images: Annotated[Path | None, Option(metavar="DIR", help="Where the images are, if they have moved.")] = None,
    weights: Annotated[Path | None, Option(metavar="DIR", help="Checkpoints. Default: MATCHBENCH_WEIGHTS.")] = None,
    workers: Annotated[int | None, Option(metavar="N", help="For accuracy. Default: one for each core.")] = None,
    timeout: Annotated[float, Option(metavar="S", help="Seconds after which a matcher counts as hung.")] = 600,
    redo: Annotated[bool, Option("--redo", help="Measure again what is already up to date.")] = False,
) -> None:
    """Measure matchers on a study's tasks: whatever is missing or stale."""
    from matchbench.cli.terminal import TerminalReporter, raise_failures, show_outcome, show_plan
    from matchbench.runner.options import Sweep
    from matchbench.runner.sweep import plan_sweep, run_sweep

    pixels = _split(resolutions)
    if pixels and not all(value.isdecimal() for value in pixels):
        raise UserError(f"--resolutions takes whole numbers of pixels, such as 256,512, not {','.join(pixels)}.")
    sweep = Sweep(
        tasks=_split(tasks),
        matchers=_split(matchers),
        resolutions=None if pixels is None else [int(value) for value in pixels],
        precisions=_split(precisions),
        only=only,
        quick=quick,
        estimator=estimator,
        threshold=threshold,
        device=device,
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
    print(f"\nThe tables are in {study / 'tables'}. Next:\n  {command_line('site', study, '-o', 'site')}", flush=True)
    raise_failures(outcome)


def _split(lists: list[str] | None) -> list[str] | None:
    if lists is None:
        return None
    return [value.strip() for text in lists for value in text.split(",") if value.strip()]
