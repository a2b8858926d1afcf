"""What every interactive page loads first: the study's tasks, platforms and matchers, and where their figures lie."""

from collections import defaultdict
from dataclasses import asdict
from typing import Any

import pandas as pd

from matchbench.files import digest
from matchbench.geometry.estimators import Estimator
from matchbench.geometry.kinds import KINDS
from matchbench.records.matcher import MatcherInfo
from matchbench.records.platform import Platform
from matchbench.study.join import estimator_labels, platforms_by_coverage
from matchbench.study.results import Results
from matchbench.study.statistics import CLOSE_POINTS, WORKING_AUC
from matchbench_site.comparisons import STEPS_PER_UNIT
from matchbench_site.coverage import BACKEND_TITLES, backend_of, lacking
from matchbench_site.output import DataFiles
from matchbench_site.tasks import WHY_WITHHELD, TaskCard
from matchbench_site.views import views

# The extra that installs a matcher, by the first of these that is among its libraries.
EXTRAS = {"vismatch": "vismatch", "kornia": "learned", "pycolmap": "colmap", "pycolmap-cuda12": "colmap"}
# The site imports no matcher, so a test holds this to the matchers' own list.
DEPLOYABLE = {"orb", "sift", "xfeat", "xfeat-lighterglue", "aliked", "aliked-lightglue", "disk", "disk-lightglue"}
ESTIMATOR_TITLES = {"opencv": "OpenCV", "usac": "USAC", "magsac": "MAGSAC", "poselib": "PoseLib"}


def selection_data(
    files: DataFiles, results: Results, tables: dict[str, pd.DataFrame], cards: list[TaskCard]
) -> dict[str, Any]:
    extras = defaultdict[str, set[str]](set)
    for unit in results.rows:
        extras[unit.origin.matcher].update(
            [extra for name, extra in EXTRAS.items() if name in unit.origin.libraries][:1]
        )
    colours, lacks = matcher_colours(results), lacking(results)
    matchers = [results.matchers[name] for name in colours]
    families = {m.family: _family(m) | {"colour": colours[m.name]} for m in matchers[::-1]}
    in_torch = {_settings_key(m): m.name for m in matchers if not backend_of(m)}
    tuned = {key[:2] for key in results.tuned}  # their resolutions are too many and too odd to offer as filters
    tuned_resolutions = {configuration.resolution for _, configuration in tuned}
    resolutions = {u.origin.resolution for u in results.rows if (u.origin.task, u.origin.configuration) not in tuned}
    return {
        "kinds": {name: asdict(kind) | {"symbol": kind.symbol.replace(" ", "\xa0")} for name, kind in KINDS.items()},
        "close_points": CLOSE_POINTS,
        "working_auc": WORKING_AUC,
        "steps_per_unit": STEPS_PER_UNIT,
        "why_withheld": WHY_WITHHELD,
        "tasks": [card.for_scripts() | {"lacks": lacks.get(card.task.name, [])} for card in cards],
        "platforms": [
            {"name": p.name, "device": p.device, "hardware": hardware_line(p), "shared_memory": p.shared_memory}
            for p in platforms_by_coverage(results)
        ],
        "families": [families[name] for name in sorted(families)],
        "matchers": [
            m.model_dump(include={"name", "title", "spec", "builtin", "licence", "commercial"})
            | {
                "family": m.family,
                "colour": colours[m.name],
                "backend": backend_of(m),
                "extras": sorted(extras[m.name]),
            }
            | ({"in_torch": in_torch.get(_settings_key(m))} if backend_of(m) else {})
            for m in matchers
        ],
        "estimators": estimator_labels(results),
        "estimator_titles": {label: estimator_title(label) for label in estimator_labels(results)},
        "backend_titles": BACKEND_TITLES,
        "reference_estimator": Estimator().label,
        "resolutions": sorted(resolutions or tuned_resolutions),
        "tuned_resolutions": sorted(tuned_resolutions),
        "precisions": sorted({unit.origin.precision for unit in results.rows}),
        **views(files, results, tables),
    }


def matcher_colours(results: Results) -> dict[str, int]:
    """For each matcher that has results, its family's number, which the style sheet turns into a colour."""
    matchers = sorted({(results.matchers[unit.origin.matcher].family, unit.origin.matcher) for unit in results.rows})
    numbers = {family: number for number, family in enumerate(dict(matchers))}
    return {name: numbers[family] for family, name in matchers}


def estimator_title(label: str) -> str:
    name, _, threshold = label.partition("@")
    return ESTIMATOR_TITLES.get(name, name) + (f" ({threshold.removesuffix('px')}\xa0px)" if threshold else "")


def hardware_line(platform: Platform) -> str:
    """The parts of a platform that a buyer would name, unless its name gives them."""
    parts = platform.hardware
    chip = parts.get("Board") or parts.get("GPU") or parts.get("CPU", "")
    if chip.removeprefix("NVIDIA ").removeprefix("GeForce ") in platform.name:
        return ""
    return ", ".join(part for part in (chip, parts.get("Power mode")) if part)


def _family(matcher: MatcherInfo) -> dict[str, Any]:
    return {
        "name": matcher.family,
        "title": matcher.title.partition("[")[0].strip() if matcher.variant_of else matcher.title,
        "deploys": matcher.builtin and matcher.family in DEPLOYABLE,
    }


def _settings_key(matcher: MatcherInfo) -> str:
    """Equal for variants that differ only in their back end."""
    return digest(matcher.family, {key: value for key, value in matcher.settings.items() if key != "backend"})
