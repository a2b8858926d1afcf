"""Measures image matchers and writes a study. Each command is also a function here, imported when first used."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matchbench.cli.site import build_site
    from matchbench.deployment.folder import deploy
    from matchbench.errors import UserError
    from matchbench.geometry.camera import Camera
    from matchbench.pipeline import Pipeline, load
    from matchbench.reporter import Reporter
    from matchbench.runner.contribute import contribute
    from matchbench.runner.execute import plan_sweep, run_sweep
    from matchbench.runner.sweep import Sweep
    from matchbench.study.comparison import compare
    from matchbench.study.export import export
    from matchbench.study.importing import import_task
    from matchbench.study.merge import merge
    from matchbench.study.rendered import add_rendered_tasks
    from matchbench.study.report import table
    from matchbench.study.selection import Limits, choose
    from matchbench.study.tables import read_tables
    from matchbench.study.upkeep import verify
    from matchbench.tasks.datasets.entries import datasets
    from matchbench.tasks.datasets.fetching import download_dataset
    from matchbench.tasks.options import Options
    from matchbench.tuning.tune import tune
    from matchbench.tuning.verdict import Tuning

__all__ = [
    "Camera",
    "Limits",
    "Options",
    "Pipeline",
    "Reporter",
    "Sweep",
    "Tuning",
    "UserError",
    "add_rendered_tasks",
    "build_site",
    "choose",
    "compare",
    "contribute",
    "datasets",
    "deploy",
    "download_dataset",
    "export",
    "import_task",
    "load",
    "merge",
    "plan_sweep",
    "read_tables",
    "run_sweep",
    "table",
    "tune",
    "verify",
]
_HOMES = {
    "Camera": "geometry.camera",
    "Limits": "study.selection",
    "Options": "tasks.options",
    "Pipeline": "pipeline",
    "Reporter": "reporter",
    "Sweep": "runner.sweep",
    "Tuning": "tuning.verdict",
    "UserError": "errors",
    "add_rendered_tasks": "study.rendered",
    "build_site": "cli.site",
    "choose": "study.selection",
    "compare": "study.comparison",
    "contribute": "runner.contribute",
    "datasets": "tasks.datasets.entries",
    "download_dataset": "tasks.datasets.fetching",
    "deploy": "deployment.folder",
    "export": "study.export",
    "import_task": "study.importing",
    "load": "pipeline",
    "merge": "study.merge",
    "plan_sweep": "runner.execute",
    "read_tables": "study.tables",
    "run_sweep": "runner.execute",
    "table": "study.report",
    "tune": "tuning.tune",
    "verify": "study.upkeep",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'matchbench' has no attribute {name!r}")
    return getattr(import_module(f"matchbench.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
