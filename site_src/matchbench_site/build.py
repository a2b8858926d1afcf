"""The steps of a build, in order."""

import gc
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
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


@contextmanager
def _without_collection() -> Iterator[None]:
    """A large study is millions of objects without cycles, which the garbage collector would search again and again."""
    with ExitStack() as restore:
        if gc.isenabled():
            restore.callback(gc.enable)
        gc.disable()
        yield


@_without_collection()
def build_site(study: Path, out: Path, notify: Callable[[str], None] = lambda message: None) -> None:
    """Writes the site of a study to `out`. Equal studies give equal bytes, and a failure changes nothing."""
    results = load_sound_results(Study(study))
    if not results.rows:
        raise UserError(f"{study} has no current results to show. `matchbench run {study}` measures them.")
    tables = build_tables(results)
    with writing_site(out) as site, ThreadPoolExecutor(min(MAX_THREADS, psutil.cpu_count() or 1)) as pool:
        downloads = pool.submit(write_downloads, site, results, tables)  # mostly outside the interpreter's lock
        cards = [write_task(site, results, task, pool) for task in results.tasks.values()]
        cards = _by_prominence(results, cards)
        data = DataFiles()
        data.write(site, selection_data(data, results, tables, cards))
        write_pages(site, results, tables, cards, downloads)
        for path in asset_folder("static").glob("[!.]*"):
            site.write(f"static/{path.name}", path.read_bytes())
        site.write("static/plotly.min.js", (files("plotly") / "package_data" / "plotly.min.js").read_bytes())
    for card in cards:
        notify(card.contents)


def _by_prominence(results: Results, cards: list[TaskCard]) -> list[TaskCard]:
    """A site opens on its first task and platform: a real task, with all its costs there, pictures, and many rows."""
    first = platforms_by_coverage(results)[0].name
    rows = [(unit.origin.task, unit.origin.configuration) for unit in results.rows]
    timed = {(u.origin.task, u.origin.configuration) for u in results.resources if u.origin.platform == first}
    counts, lacking_costs = Counter(task for task, _ in rows), {task for task, _ in set(rows) - timed}

    def rank(card: TaskCard) -> tuple[int, ...]:
        name = card.task.name
        return not card.measured, card.task.rendered, name in lacking_costs, not card.preview, -counts[name]

    return sorted(cards, key=rank)
