"""Puts the built-in scenes into a study."""

import tempfile
from pathlib import Path

from matchbench.reporter import Reporter
from matchbench.study.results import load_results
from matchbench.study.store import Study
from matchbench.tasks.scenes import render_tasks

RENDERED_TASKS = ["rendered-viewpoint", "rendered-day-night"]


def add_rendered_tasks(study: str | Path, reporter: Reporter | None = None) -> list[str]:
    """Renders those that the study lacks, and returns the names of all."""
    store, reporter = Study.create(Path(study)), reporter or Reporter()
    with store.writing(reporter.note):
        missing = set(RENDERED_TASKS) - load_results(store).tasks.keys()
        if missing:
            reporter.start("Rendering", 1)
            with tempfile.TemporaryDirectory() as folder:
                for task in render_tasks(Path(folder), progress=lambda done, total: reporter.advance(1 / total)):
                    if task.name in missing:
                        for view in task.views:
                            store.bundle(view, Path(folder) / task.name / view.name)
                        store.put(task)
    return RENDERED_TASKS
