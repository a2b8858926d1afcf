"""matchbench demo"""

from pathlib import Path
from typing import Annotated

import typer

from matchbench.cli.formatting import command_line
from matchbench.cli.site import site


def demo(
    out: Annotated[Path, typer.Option("--out", "-o", metavar="DIR", help="Gets study/ and site/.")] = Path(
        "matchbench-demo"
    ),
) -> None:
    """Measure ORB and SIFT on built-in rendered scenes, and build their site."""
    from matchbench.cli.terminal import TerminalReporter, raise_failures, show_outcome
    from matchbench.runner.execute import run_sweep
    from matchbench.runner.sweep import Sweep
    from matchbench.study.rendered import add_rendered_tasks

    with TerminalReporter() as reporter:
        tasks = add_rendered_tasks(out / "study", reporter)
        outcome = run_sweep(out / "study", Sweep(tasks=tasks, matchers=["orb", "sift"], quick=True), reporter)
    show_outcome(outcome)
    print(f"\nTo measure on your own images, see:\n  {command_line('import', '--help')}")
    site(out / "study", out / "site")
    raise_failures(outcome)
