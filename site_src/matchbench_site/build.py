"""The steps of a build, in order."""

from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from importlib.resources import files
from pathlib import Path

import psutil

from matchbench.errors import UserError
from matchbench.study.results import load_sound_results
from matchbench.study.store import Study
from matchbench.study.tables import build_tables
from matchbench_site.downloads import write_downloads
from matchbench_site.output import STUDY_SCRIPT, writing_site
from matchbench_site.pages import asset_folder, write_pages
from matchbench_site.selection import selection_data
from matchbench_site.tasks import write_task

MAX_THREADS = 8


def build_site(study: Path, out: Path, notify: Callable[[str], None] = lambda message: None) -> None:
    """Writes the site of a study to `out`. Equal studies give equal bytes, and a failure changes nothing."""
    results = load_sound_results(Study(study))
    if not results.rows:
        raise UserError(f"{study} has no current results to show. `matchbench run {study}` measures them.")
    tables = build_tables(results)
    with writing_site(out) as site, ThreadPoolExecutor(min(MAX_THREADS, psutil.cpu_count() or 1)) as pool:
        cards = [write_task(site, results, task, pool) for task in results.tasks.values()]
        rows = Counter(unit.origin.task for unit in results.rows)
        # A site opens on its first task: a real one, with pictures if it can be, and with the most measurements.
        cards.sort(key=lambda card: (not card.measured, card.task.rendered, not card.preview, -rows[card.task.name]))
        site.write_data(STUDY_SCRIPT, selection_data(site, results, tables, cards))
        downloads = write_downloads(site, results, tables)
        write_pages(site, results, tables, cards, downloads)
        for path in asset_folder("static").glob("[!.]*"):
            site.write(f"static/{path.name}", path.read_bytes())
        site.write("static/plotly.min.js", (files("plotly") / "package_data" / "plotly.min.js").read_bytes())
    for card in cards:
        notify(card.contents)
