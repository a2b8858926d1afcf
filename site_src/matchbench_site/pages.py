"""Fills the templates."""

import json
from collections import defaultdict
from collections.abc import Iterable
from concurrent.futures import Future
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from matchbench.files import slug
from matchbench.geometry import estimators, metrics
from matchbench.geometry.kinds import KINDS
from matchbench.study import statistics
from matchbench.study.join import estimator_labels, platforms_by_coverage
from matchbench.study.results import Results
from matchbench_site.columns import COLUMNS
from matchbench_site.comparisons import MAX_RESAMPLED
from matchbench_site.downloads import Download
from matchbench_site.figures import cost, memory
from matchbench_site.output import SiteWriter
from matchbench_site.selection import estimator_title, matcher_colours
from matchbench_site.tasks import WHY_WITHHELD, TaskCard
from matchbench_site.views import plain_columns

PAGES = {
    "index": "Choose",
    "results": "Results",
    "examples": "Examples",
    "tables": "Tables",
    "matchers": "Matchers",
    "platforms": "Platforms",
    "methodology": "Methodology",
    "downloads": "Downloads",
}
STANDARD_MATCHERS = {
    "orb": "ORB",
    "sift": "SIFT",
    "xfeat": "XFeat",
    "aliked-lightglue": "ALIKED + LightGlue",
    "loftr": "LoFTR",
    "eloftr": "EfficientLoFTR",
    "matchanything": "MatchAnything",
    "dkm": "DKM",
    "mast3r": "MASt3R",
}
STANDARD_TASKS = {
    "rubik": "RUBIK",
    "sthereo-visible-thermal": "STheReO visible to thermal",
    "sthereo-visible-day-night": "STheReO day to night",
    "sthereo-thermal-day-night": "STheReO thermal day to night",
}
STATES = {"oom": "Out of memory", "unsupported": "Unsupported", "failed": "Failed", "not_measured": "Not measured"}


def asset_folder(name: str) -> Path:
    """`templates` or `static`: inside the package in a wheel, at the top of the checkout in an editable install."""
    package = Path(__file__).parent
    return package / name if (package / name).is_dir() else package.parents[1] / name


def write_pages(
    site: SiteWriter,
    results: Results,
    tables: dict[str, pd.DataFrame],
    cards: list[TaskCard],
    downloads: Future[list[Download]],
) -> None:
    environment = Environment(
        loader=FileSystemLoader(asset_folder("templates")),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"cost": cost, "memory": memory, "setting": _setting, "sizes": _sizes}
    environment.filters |= {"slug": slug, "split": str.split, "estimator_title": estimator_title}
    environment.tests["address"] = lambda text: text.startswith(("https://", "http://"))
    units, accuracy, resources = results.rows, _rows(tables["accuracy"]), _rows(tables["resources"])
    measured = [unit.origin for unit in units if unit.status == "ok"]
    environment.globals |= {
        "pages": PAGES,
        "states": STATES,
        "results": results,
        "cards": cards,
        "kinds": [kind for kind in KINDS.values() if any(card.task.kind == kind for card in cards)],
        "tuned": results.tuned,
        "curves": _card_curves(results, {card.task.name for card in cards if not card.preview}),
        "colours": matcher_colours(results),
        "platforms": platforms_by_coverage(results),
        "estimators": estimator_labels(results),
        "accuracy": accuracy,
        "resources": resources,
        "accuracy_by": _grouped(accuracy, "task", "estimator"),
        "resources_by": _grouped(resources, "task", "platform"),
        "downloads": downloads.result,  # only the last page waits for them
        "columns": {
            name: {column: COLUMNS.get(column, "") for column in table.columns} for name, table in tables.items()
        },
        "missing_matchers": _missing(STANDARD_MATCHERS, {origin.matcher for origin in measured}),
        "missing_tasks": _missing(STANDARD_TASKS, {origin.task for origin in measured}),
        "procedures": _procedures(results),
        "scorers": sorted({((u.estimator.name, u.estimator_version), u.threshold_px) for u in results.scores}),
        "last_measured": max(unit.created for unit in units).date().isoformat(),
        "resolutions": sorted({unit.origin.resolution for unit in units}),
        "resource_pairs": sorted({len(card.task.resource_pairs) for card in cards if card.measured}),
        # Whether a configuration had one process or two: with the quick protocol and no GPU, one measures everything.
        "single_process": {
            unit.protocol == "quick" and results.platforms[unit.origin.platform].device == "cpu"
            for unit in results.resources
        },
        "variants": {name for name, matcher in results.matchers.items() if matcher.variant_of},
        "max_resampled": MAX_RESAMPLED,
        "why_withheld": WHY_WITHHELD,
        "ransac": estimators,
        "metrics": metrics,
        "statistics": statistics,
    }
    for page in PAGES:
        site.write(f"{page}.html", environment.get_template(f"{page}.html").render(page=page).encode())
    environment.globals.clear()  # the templates refer to each other, and would keep the whole study alive


def _rows(table: pd.DataFrame) -> list[dict[str, Any]]:
    columns = plain_columns(table)
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _grouped(rows: list[dict[str, Any]], *keys: str) -> dict[tuple[str, ...], list[dict[str, Any]]]:
    groups = defaultdict(list)
    for row in rows:
        groups[tuple(row[key] for key in keys)].append(row)
    return groups


def _missing(standard: dict[str, str], measured: set[str]) -> list[str]:
    return [title for name, title in standard.items() if name not in measured]


def _setting(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _sizes(sizes: Iterable[str]) -> list[str]:
    """From texts such as 640x480, the smallest first."""
    return [size.replace("x", "×") for size in sorted(set(sizes), key=lambda size: [*map(int, size.split("x"))])]


def _procedures(results: Results) -> list[dict[str, Any]]:
    """Each way in which resources were measured, with its platforms."""
    platforms: dict[Any, set[str]] = defaultdict(set)
    for unit in results.resources:
        if unit.measurement.procedure:
            platforms[unit.protocol, unit.measurement.procedure].add(unit.origin.platform)
    return [
        {"protocol": protocol, "platforms": sorted(names), **procedure.model_dump()}
        for (protocol, procedure), names in platforms.items()
    ]


def _card_curves(results: Results, tasks: set[str]) -> dict[str, dict[str, str]]:
    """For a card without pictures: each family's best error-recall curve, as the points of a 100 x 100 drawing."""
    estimator, widest = estimator_labels(results)[0], metrics.THRESHOLDS[-1]
    scored = [
        u for u in results.scores if u.origin.task in tasks and (u.status, u.estimator.label) == ("ok", estimator)
    ]
    best = {
        (u.origin.task, results.matchers[u.origin.matcher].family): u
        for u in sorted(scored, key=lambda unit: metrics.auc(unit.error, widest))
    }
    curves: dict[str, dict[str, str]] = defaultdict(dict)
    for (task, _), unit in best.items():
        errors = unit.error
        recall = ((x, metrics.success(errors, x * widest / 100)) for x in np.arange(0, 101, 4))
        curves[task][unit.origin.matcher] = " ".join(f"{x},{100 - y:.0f}" for x, y in recall)
    return curves
