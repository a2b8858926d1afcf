"""What the selection tool and the charts know: both tables, their join, and the comparisons to look up."""

from base64 import b64encode
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from matchbench.files import digest
from matchbench.geometry.arrays import Floats
from matchbench.geometry.metrics import ANGLES
from matchbench.records.platform import Platform
from matchbench.study.costs import costs_of
from matchbench.study.join import estimator_labels, join, platforms_by_coverage
from matchbench.study.results import Results
from matchbench.study.schema import Unit
from matchbench.study.statistics import CLOSE_POINTS, WORKING_AUC, compare, margins, shares
from matchbench_site.figures import round_up
from matchbench_site.output import SiteWriter
from matchbench_site.tasks import WHY_WITHHELD, TaskCard

ONLY_READ = ["host_memory_gib", "torch_memory_gib", "pinned_memory_gib", "runtime_spread_ms", "half_share"]
# The extra that installs a matcher, by the first of these that is among its libraries.
EXTRAS = {"vismatch": "vismatch", "kornia": "learned", "pycolmap": "colmap", "pycolmap-cuda12": "colmap"}
MAX_INLINE_MARGINS = 1000  # more are loaded only for the view that needs them


def selection_data(
    site: SiteWriter, results: Results, tables: dict[str, pd.DataFrame], cards: list[TaskCard]
) -> dict[str, Any]:
    comparisons: dict[tuple[int, ...], int] = {}  # platforms that borrow the same accuracy share one
    views, labels = [], estimator_labels(results)
    for (task, platform, estimator), rows in join(results, labels).items():
        scored = (row.accuracy for row in rows if row.accuracy is not None)
        members = tuple(index for index in scored if results.scores[index].status == "ok")
        comparison = comparisons.setdefault(members, len(comparisons))
        flat = [[*row.configuration, *row[1:]] for row in rows]
        views.append(
            {"task": task, "platform": platform, "estimator": estimator, "rows": flat, "comparison": comparison}
        )
    resources = _columns(tables["resources"], results.resources)
    resources["estimator_ms"] = [
        {
            label: round_up(ms)
            for label in labels
            if (ms := costs_of(unit, results.tasks[unit.origin.task], label).pose_ms) is not None
        }
        for unit in results.resources
    ]
    extras = defaultdict[str, set[str]](set)
    for unit in results.rows:
        extras[unit.origin.matcher].update(
            [extra for name, extra in EXTRAS.items() if name in unit.origin.libraries][:1]
        )
    return {
        "angles": ANGLES,
        "close_points": CLOSE_POINTS,
        "working_auc": WORKING_AUC,
        "why_withheld": WHY_WITHHELD,
        "tasks": [card.for_scripts() for card in cards],
        "platforms": [
            {"name": p.name, "device": p.device, "hardware": hardware_line(p), "shared_memory": p.shared_memory}
            for p in platforms_by_coverage(results)
        ],
        "matchers": [
            matcher.model_dump(include={"name", "title", "spec", "builtin", "licence", "commercial"})
            | {"colour": colour, "extras": sorted(extras[name])}
            for name, colour in matcher_colours(results).items()
            for matcher in [results.matchers[name]]
        ],
        "estimators": estimator_labels(results),
        "accuracy": _columns(tables["accuracy"], results.scores),
        "resources": resources,
        "views": views,
        "comparisons": [_comparison(site, results, members) for members in comparisons],
    }


def matcher_colours(results: Results) -> dict[str, int]:
    """A number for each matcher that has results, which the style sheet turns into a colour."""
    names = {unit.origin.matcher for unit in results.rows}
    return {name: position for position, name in enumerate(sorted(names))}


def hardware_line(platform: Platform) -> str:
    """The parts of a platform that a buyer would name, unless its name gives them."""
    parts = platform.hardware
    chip = parts.get("Board") or parts.get("GPU") or parts.get("CPU", "")
    if chip.removeprefix("NVIDIA ").removeprefix("GeForce ") in platform.name:
        return ""
    return ", ".join(part for part in (chip, parts.get("Power mode")) if part)


def _comparison(site: SiteWriter, results: Results, members: tuple[int, ...]) -> dict[str, Any]:
    """By angle: each member's interval, and one bit for each two members."""
    data: dict[str, Any] = {"members": members}
    if members:
        errors = np.array([results.scores[index].pose_error for index in members])
        for angle in ANGLES:
            low, high, beats = compare(errors, angle)
            bits = b64encode(np.packbits(beats, bitorder="little").tobytes()).decode()
            data[str(angle)] = {"low": low.round(1).tolist(), "high": high.round(1).tolist(), "beats": bits}
            close = _close_margins(errors, angle)
            if sum(map(len, close["margins"])) <= MAX_INLINE_MARGINS:
                data[str(angle)]["close"] = close
            else:
                data[str(angle)]["close_file"] = file = f"data/margins/{digest(close)[:20]}.js"
                site.write_data(file, close)
    return data


def _close_margins(errors: Floats, angle: float) -> dict[str, Any]:
    """The members by falling AUC, and for each its margins to those that follow closely, in tenths of a point."""
    auc = shares(errors, angle).mean(1)
    ranking = np.argsort(-auc, kind="stable")
    ends = np.searchsorted(-auc[ranking], CLOSE_POINTS + 1e-6 - auc[ranking], side="right")
    tenths = np.ceil(10 * margins(errors[ranking], angle)).astype(int)
    return {"ranking": ranking.tolist(), "margins": [tenths[i, i + 1 : end].tolist() for i, end in enumerate(ends)]}


def _columns(table: pd.DataFrame, units: Sequence[Unit]) -> dict[str, list[Any]]:
    """Figures that can decide a limit or a tie keep every digit, so that the page agrees with the downloads."""
    shown = table.drop(columns=table.columns.intersection(["checkpoints", "libraries", "conditions"]))
    shown["half_share"] = [unit.observed.half_share if unit.observed else None for unit in units]
    for name in shown.columns.intersection(ONLY_READ):
        shown[name] = shown[name].astype(float).map(round_up, na_action="ignore")
    return {str(name): [None if pd.isna(v) else v for v in column.tolist()] for name, column in shown.items()}
