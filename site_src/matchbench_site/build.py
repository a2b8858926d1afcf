"""The steps of a build, in order."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib.resources import files
from pathlib import Path

import psutil

from matchbench.errors import UserError
from matchbench.study.join import platforms_by_coverage
from matchbench.study.results import Results, load_sound_results
from matchbench.study.store import Study
from matchbench.study.tables import build_tables
from matchbench_site.downloads import write_downloads
from matchbench_site.output import DataFiles, writing_site
from matchbench_site.pages import asset_folder, write_pages
from matchbench_site.selection import selection_data
from matchbench_site.tasks import TaskCard, write_task

MAX_THREADS = 8


def build_site(study: Path, out: Path, notify: Callable[[str], None] = lambda message: None) -> None:
    """Writes the site of a study to `out`. Equal studies give equal bytes, and a failure changes nothing."""
    results = load_sound_results(Study(study))
    if not results.rows:
        raise UserError(f"{study} has no current results to show. `matchbench run {study}` measures them.")
    tables = build_tables(results)
    with writing_site(out) as site, ThreadPoolExecutor(min(MAX_THREADS, psutil.cpu_count() or 1)) as pool:
        cards = [write_task(site, results, task, pool) for task in results.tasks.values()]
        cards.sort(key=partial(_prominence, results))
        data = DataFiles()
        data.write(site, selection_data(data, results, tables, cards))
        downloads = write_downloads(site, results, tables)
        write_pages(site, results, tables, cards, downloads)
        for path in asset_folder("static").glob("[!.]*"):
            site.write(f"static/{path.name}", path.read_bytes())
        site.write("static/plotly.min.js", (files("plotly") / "package_data" / "plotly.min.js").read_bytes())
    for card in cards:
        notify(card.contents)


def _prominence(results: Results, card: TaskCard) -> tuple[int, ...]:
    """A site opens on its first task and platform: a real task, with all its costs there, pictures, and many rows."""
    slots = [unit.origin.slot for unit in results.rows if unit.origin.task == card.task.name]
    first = platforms_by_coverage(results)[0].name
    timed = {unit.origin.slot for unit in results.resources}
    lacks_costs = any(slot._replace(platform=first) not in timed for slot in slots)
    return not card.measured, card.task.rendered, lacks_costs, not card.preview, -len(slots)
