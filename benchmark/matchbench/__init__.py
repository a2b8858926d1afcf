"""Measures image matchers and writes a study. Each command is also a function here, imported when first used."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matchbench.cli.site import build_site as build_site
    from matchbench.errors import UserError as UserError
    from matchbench.reporter import Reporter as Reporter
    from matchbench.runner.options import Sweep as Sweep
    from matchbench.runner.sweep import plan_sweep as plan_sweep
    from matchbench.runner.sweep import run_sweep as run_sweep
    from matchbench.study.export import export as export
    from matchbench.study.importing import import_task as import_task
    from matchbench.study.merge import merge as merge
    from matchbench.study.rendered import add_rendered_tasks as add_rendered_tasks
    from matchbench.study.tables import read_tables as read_tables
    from matchbench.study.upkeep import verify as verify
    from matchbench.tasks.options import Options as Options

_HOMES = {
    "Options": "tasks.options",
    "Reporter": "reporter",
    "Sweep": "runner.options",
    "UserError": "errors",
    "add_rendered_tasks": "study.rendered",
    "build_site": "cli.site",
    "export": "study.export",
    "import_task": "study.importing",
    "merge": "study.merge",
    "plan_sweep": "runner.sweep",
    "read_tables": "study.tables",
    "run_sweep": "runner.sweep",
    "verify": "study.upkeep",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'matchbench' has no attribute {name!r}")
    return getattr(import_module(f"matchbench.{_HOMES[name]}"), name)
