"""matchbench demo"""

from pathlib import Path
from typing import Annotated

import typer

from matchbench.cli.formatting import command_line
from matchbench.cli.site import site

MATCHERS = ["orb", "sift"]
TUNING_MINUTES, TUNING_MS = 0.3, 50


def demo(
    out: Annotated[Path, typer.Option("--out", "-o", metavar="DIR", help="Gets study/ and site/.")] = Path(
        "matchbench-demo"
    ),
) -> None:
    """Measure and tune ORB and SIFT on built-in rendered scenes, and build their site."""
    from matchbench.cli.terminal import TerminalReporter, raise_failures, show_outcome
    from matchbench.cli.tuning_view import show_tuning
    from matchbench.runner.execute import run_sweep
    from matchbench.runner.sweep import Sweep
    from matchbench.study.rendered import add_rendered_tasks
    from matchbench.study.selection import Limits
    from matchbench.tuning.tune import tune

    study = out / "study"
    with TerminalReporter() as reporter:
        tasks = add_rendered_tasks(study, reporter)
        outcome = run_sweep(study, Sweep(tasks=tasks, matchers=MATCHERS, quick=True), reporter)
    show_outcome(outcome)
    # On a slow machine the limit is higher, so that SIFT still has a part in the search.
    rows = outcome.tables["configurations"].query("matcher == 'sift' and resolution == 256 and reference")
    limits = Limits(max_total_ms=max([TUNING_MS, *(round(1.5 * ms, -1) for ms in rows.total_ms.dropna())]))
    print(f"\nNow `matchbench tune` searches for the best within {limits.max_total_ms:g} ms.", flush=True)
    minutes = TUNING_MINUTES * (limits.max_total_ms or 0) / TUNING_MS
    with TerminalReporter() as reporter:
        tuning = tune(
            study, tasks[0], limits, matchers=MATCHERS, minutes=min(minutes, 1), quick=True, reporter=reporter
        )
    show_tuning(tuning)
    print(f"\nTo tune on your own images, see:\n  {command_line('import', '--help')}")
    site(study, out / "site")
    raise_failures(outcome)
