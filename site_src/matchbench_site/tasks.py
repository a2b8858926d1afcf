"""What the site shows of each task: its card, its pair results, its pictures and its correspondences."""

from base64 import b64encode
from collections import Counter, defaultdict
from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from matchbench.files import sha256_bytes
from matchbench.geometry.arrays import Floats
from matchbench.geometry.scoring import PairGeometry
from matchbench.study.examples import common_pairs, example_pairs, preview_pair, shown_pairs
from matchbench.study.previews import PREVIEW_PX, preview
from matchbench.study.results import Results
from matchbench.study.schema import Scores
from matchbench.study.store import Study
from matchbench.tasks.datasets.entries import DATASETS
from matchbench.tasks.manifest import Task
from matchbench.tasks.references import Withheld
from matchbench_site.output import SiteWriter
from matchbench_site.subsets import by_group

# A task within both limits is drawn whole. A larger one is drawn for its example pairs, which bounds time and size.
WHOLE_CORRESPONDENCES, WHOLE_PAIRS = 3_000_000, 200
CARD_PX = 320
WHY_WITHHELD = (
    "Its pictures, correspondences and reference geometry are withheld because it is private: "
    "its images are confidential, or their terms do not allow republishing."
)
LARGEST_ERROR = 1e12  # a homography can send a corner anywhere
STEPS = 2**16 - 1  # across an image


@dataclass(frozen=True)
class TaskCard:
    task: Task  # as published
    measured: bool
    preview: list[str | None] | None  # the addresses of two small pictures
    pictures: str  # "shown", "withheld" or "absent"
    picture_count: int
    pairs_file: str

    @property
    def title(self) -> str:
        return (self.task.title or self.task.name).removesuffix(" (rendered)" * self.task.rendered)  # pages add it

    @property
    def contents(self) -> str:
        """A sentence on which of the task's pictures the site holds."""
        if self.task.private:
            return f"{self.task.name} is private, so the site holds none of its pictures."
        return f"{self.task.name}: the site holds {self.picture_count} of its {len(self.task.views)} pictures, reduced."

    @property
    def dataset(self) -> dict[str, Any] | None:
        """For a task that `import dataset` can fetch."""
        if not (entry := DATASETS.get(self.task.dataset)):
            return None
        whole = entry.pairs == len(self.task.pairs)
        return {"name": entry.name, "size": entry.size, "terms": entry.terms, "whole": whole}

    def for_scripts(self) -> dict[str, Any]:
        return {
            **self.task.model_dump(include={"name", "description", "credit", "poses_from", "rendered", "sizing"}),
            "dataset": self.dataset,
            "title": self.title,
            "kind": self.task.kind.name,
            "pairs": len(self.task.pairs),
            "pictures": self.pictures,
            "origins": sorted({source.origin for source in self.task.sources} - {""}),
            "file": self.pairs_file,
        }


def write_task(site: SiteWriter, results: Results, task: Task, pool: Executor) -> TaskCard:
    task = task.published()
    units = {i: unit for i, unit in enumerate(results.scores) if unit.origin.task == task.name and unit.status == "ok"}
    files = {index: _points_file(unit) for index, unit in units.items()}
    sharing: dict[str, list[Scores]] = defaultdict(list)  # estimators score the same correspondences
    for index, unit in units.items():
        sharing[files[index]].append(unit)
    total = sum(sum(group[0].matches) for group in sharing.values())
    whole = total <= WHOLE_CORRESPONDENCES and len(task.pairs) <= WHOLE_PAIRS

    pictures: dict[int, str | None] = {}
    small: list[str | None] = [None]
    held: set[int] = set()
    drawn: dict[str, list[int]] = {}
    if not task.private:
        written = pool.map(partial(_write_points, site, results, task, whole), sharing.values())
        drawn = dict(zip(sharing, written, strict=True))
        picture = partial(_write_picture, site, results.study, task, results.study.image_paths(task))
        pairs = [task.pairs[pair] for pair in set[int]().union(*drawn.values())]
        views = sorted({view for pair in pairs for view in (pair.view0, pair.view1)})
        pictures = dict(zip(views, pool.map(partial(picture, PREVIEW_PX), views), strict=True))
        chosen = task.pairs[preview_pair(task, list(units.values()))]
        small = [picture(CARD_PX, chosen.view0), picture(CARD_PX, chosen.view1)]
        held = {view for view, name in (*pictures.items(), (chosen.view0, small[0]), (chosen.view1, small[1])) if name}

    drawable = not isinstance(task.reference, Withheld)  # as a private task's is
    data = {
        "whole": whole,
        "shared": _shared_pairs([kept for kept in drawn.values() if kept], len(task.pairs)),
        "views": [[view.width, view.height, pictures.get(index)] for index, view in enumerate(task.views)],
        "pairs": [[pair.view0, pair.view1, pair.label] for pair in task.pairs],
        "groupings": by_group(results, task, units),
        "scores": {
            index: _pair_results(unit)
            | {"points": files[index] if drawable else None, "drawn": drawn.get(files[index], [])}
            for index, unit in units.items()
        },
    }
    pairs_file = site.write_by_content("pairs", data)
    state = "withheld" if task.private else "shown" if held else "absent"
    measured = any(unit.origin.task == task.name for unit in results.rows)
    return TaskCard(task, measured, small if all(small) else None, state, len(held), pairs_file)


def _shared_pairs(drawn: list[list[int]], count: int) -> list[int]:
    """Where some configurations lack some pairs, a few that the most of them have."""
    if all(len(kept) == count for kept in drawn):
        return []
    holders, common = Counter(pair for kept in drawn for pair in kept), common_pairs(count)
    most = max(holders.values())
    widest = [pair for pair, number in holders.items() if number == most]
    return sorted(sorted(widest, key=lambda pair: (pair not in common, pair))[: len(common)])


def _points_file(unit: Scores) -> str:
    return f"data/points/{unit.origin.key(unit.points, unit.reference_digest)}.js"


def _write_picture(
    site: SiteWriter, study: Study, task: Task, paths: list[Path | None], longest_px: int, view: int
) -> str | None:
    """The address of a reduced copy, or None where the image that was measured is not here."""
    jpeg = preview(study, task.views[view], paths[view], longest_px)
    if jpeg is None:
        return None
    name = f"pictures/{sha256_bytes(jpeg)[:20]}.jpg"
    site.write(name, jpeg)
    return name


def _thousandths(errors: Sequence[float]) -> list[int]:
    """To the viewer's digits, but a failed pair stays beyond its threshold. Infinity, which JSON lacks, is -1."""
    given = np.array(errors)
    exact = np.minimum(given, LARGEST_ERROR)
    step = 10.0 ** np.digitize(exact, (1, 10, 100))
    rounded = (np.rint(1000 * exact / step) * step).astype(np.int64)
    rounded += (rounded % 1000 == 0) & (1000 * exact > rounded) & (rounded > 0)  # thresholds are whole numbers
    whole: list[int] = np.where(np.isinf(given), -1, rounded).tolist()
    return whole


def _pair_results(unit: Scores) -> dict[str, Any]:
    counts = {column: getattr(unit, column) for column in ("matches", "correct", "inliers", "dropped")}
    errors = {column: _thousandths(getattr(unit, column)) for column in unit.kind.error_columns}
    return {**counts, "errors": errors, "examples": example_pairs(unit.error, unit.kind.thresholds)}


def _write_points(site: SiteWriter, results: Results, task: Task, whole: bool, group: list[Scores]) -> list[int]:
    """`group` scored one set of correspondences. Returns the pairs that were written."""
    unit = group[0]
    if isinstance(task.reference, Withheld) or not (
        (matches := results.matches.get(unit.origin.key())) and matches.file
    ):
        return []
    results.study.check_points(matches)
    pairs = range(len(task.pairs)) if whole else sorted({pair for scores in group for pair in shown_pairs(scores)})
    packed = {
        pair: _packed(points, task.geometry(pair, unit.origin.resolution))
        for pair, points in results.points(unit, pairs)
    }
    site.write_data(_points_file(unit), packed)
    return list(packed)


def _packed(points: Floats, geometry: PairGeometry) -> dict[str, str]:
    """Green and red correspondences, each N x 4 little-endian uint16 from one edge of its image to the other."""
    camera0, camera1, correct = geometry.camera0, geometry.camera1, geometry.correct(points)
    across = (points + 0.5) / (camera0.width, camera0.height, camera1.width, camera1.height)
    steps = np.rint(across.clip(0, 1) * STEPS).astype("<u2")
    return {"green": b64encode(steps[correct].tobytes()).decode(), "red": b64encode(steps[~correct].tobytes()).decode()}
