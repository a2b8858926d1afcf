"""matchbench run"""

import re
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
        list[str] | None,
        Option(metavar="A,B", help="Names, file.py:Class or name[key=value]. Default: all that are ready."),
    ] = None,
    settings: Annotated[
        list[str] | None, Option("--set", metavar="KEY=A,B", help="Values to try; see `matchbench matchers NAME`.")
    ] = None,
    resolutions: Annotated[
        list[str] | None, Option(metavar="PX,PX", help="Of the longest side. Default: 128,256,512,1024.")
    ] = None,
    precisions: Annotated[
        list[str] | None, Option(metavar="A,B", help="Of fp32, mp and fp16. Default: all on a GPU, fp32 on a CPU.")
    ] = None,
    only: Annotated[Literal["accuracy", "resources"] | None, Option(help="Default: both.")] = None,
    quick: Annotated[bool, Option("--quick", help="A short resource protocol, for trying things out.")] = False,
    estimator: Annotated[
        list[str] | None, Option(metavar="A,B", help="Of opencv (default), usac, magsac and poselib; also usac@0.5px.")
    ] = None,
    threshold: Annotated[
        float | None, Option(metavar="PX", help="For an estimator that gives none. Default: 1, or 3 for homographies.")
    ] = None,
    device: Annotated[str | None, Option(metavar="cpu|cuda|cuda:N", help="Default: a GPU if there is one.")] = None,
    cores: Annotated[int | None, Option(metavar="N", help="Use only so many, as another platform.")] = None,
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
    from matchbench.runner.execute import plan_sweep, run_sweep
    from matchbench.runner.sweep import Sweep

    pixels = _split(resolutions)
    if pixels and not all(value.isdecimal() for value in pixels):
        raise UserError(f"--resolutions takes whole numbers of pixels, such as 256,512, not {','.join(pixels)}.")
    sweep = Sweep(
        tasks=tasks and [name.strip() for text in tasks for name in text.split(",") if name.strip()],
        matchers=_split(matchers),
        set=_settings(settings or []),
        resolutions=None if pixels is None else [int(value) for value in pixels],
        precisions=_split(precisions),
        only=only,
        quick=quick,
        estimator="opencv" if estimator is None else _split(estimator) or [],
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
    print(f"\nThe tables are in {study / 'tables'}. Next:\n  {command_line('site', study, '-o', 'site')}", flush=True)
    raise_failures(outcome)


def _split(lists: list[str] | None) -> list[str] | None:
    from matchbench.matchers.settings import split_list

    return None if lists is None else [value for text in lists for value in split_list(text)]


def _settings(assignments: list[str]) -> dict[str, list[str]]:
    values: dict[str, list[str]] = {}
    for assignment in assignments:
        key, equals, listed = assignment.partition("=")
        if not equals or any(re.match(r"\w+=", value) for value in _split([listed]) or ()):
            raise UserError(f"--set takes one key with its values, such as features=512,1024, not {assignment!r}.")
        values.setdefault(key.strip(), []).extend(_split([listed]) or ())
    return values
