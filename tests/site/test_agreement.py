"""The page, `matchbench.choose` and a computation in pandas give the same answers."""

import json
import math
from functools import cache
from urllib.parse import urlencode

import numpy as np
import pandas as pd
import pytest

import made_up
from matchbench import Limits, choose, read_tables
from matchbench.study import selection
from matchbench_site import build_site

VIEWS = 150  # for each way of loading; Chromium ignores a flood of more than 200 navigations
CONFIGURATION = ["matcher", "resolution", "precision"]
KEY = [*CONFIGURATION, "estimator"]
COSTS = {
    "max_ms": "runtime_ms", "max_total_ms": "total_ms", "max_frame_ms": "frame_ms", "max_p95_ms": "p95_ms",
    "max_gib": "memory_gib", "max_total_gib": "total_memory_gib", "max_j": "energy_j",
}  # fmt: skip
CANNOT_RUN = ["oom", "unsupported", "failed"]
FOLLOW = """async (fragments) => {
    const seen = [];
    for (const fragment of fragments) {
        location.hash = fragment;
        await new Promise((done) => addEventListener("hashchange", done, { once: true }));
        while (document.querySelector("[aria-busy]")) await new Promise((done) => setTimeout(done));
        const rows = [...document.querySelectorAll("tr[data-matcher]")].map((tr) => {
            const { matcher, resolution, precision, estimator, best } = tr.dataset;
            const [auc, nested] = [tr.querySelector(".gauge b")?.textContent, tr.matches(".nested")];
            return { key: [matcher, Number(resolution), precision, estimator], best: best != null, auc, nested };
        });
        seen.push({ rows, gain: document.querySelector("#gain")?.textContent });
    }
    return seen;
}"""


@pytest.fixture(scope="module")
def varied(tmp_path_factory):
    return made_up.varied(tmp_path_factory.mktemp("varied"))


def pose_times(study):
    """From the stored files, and not from the product's own sums."""
    for path in study.glob("resources/*.json"):
        unit = json.loads(path.read_bytes())["record"]
        slot, measured = {k: unit["origin"][k] for k in ("task", "platform", *CONFIGURATION)}, unit["measurement"]
        for label, ms in measured["estimator_ms"].items():
            yield slot | {"estimator": label, "pose_ms": ms}
        for label, times in measured["pose_times"].items():
            pose = pd.Series(times["pairs_ms"]).median()
            tail = np.add(measured["tail"]["calls_ms"], times["tail_ms"])
            figures = {"frame_ms": measured["frame_match_ms"] + pose, "p95_ms": np.percentile(tail, 95)}
            yield slot | {"estimator": label, "pose_ms": pose, **figures}


def runnable(study):
    """For each platform, every row that runs there, with its own accuracy if it has any."""
    tables, poses = read_tables(study), pd.DataFrame(pose_times(study))
    scored, timed = tables["accuracy"].query("status == 'ok'"), tables["resources"]
    by_platform = {}
    for platform in timed.platform.unique():
        rows = scored.sort_values("platform", key=lambda names, own=platform: names != own)
        rows = rows.drop_duplicates(["task", *KEY])[["task", *KEY, "auc_5", "auc_10", "auc_20"]]
        rows = rows.merge(timed[timed.platform == platform], "left", ["task", *CONFIGURATION])
        rows = rows.merge(poses[poses.platform == platform], "left", ["task", *KEY])
        by_platform[platform] = rows[~rows.status.isin(CANNOT_RUN)].assign(total_ms=lambda r: r.runtime_ms + r.pose_ms)
    return by_platform


def is_reference(rows):
    return (rows.estimator == "opencv") & ~rows.matcher.str.contains("[", regex=False)


def by_pandas(rows, task, angle, rank_by, limits, estimator=None, reference=False):
    rows = rows[rows.task.isin(task)]
    rows = rows[is_reference(rows)] if reference else rows
    rows = rows[rows.estimator == estimator] if estimator else rows
    for key, most in limits.items():
        rows = rows[rows[COSTS[key]] <= most]
    groups = rows.groupby(KEY)
    auc = groups[f"auc_{angle}"].min() if rank_by == "worst" else groups[f"auc_{angle}"].agg(math.fsum) / len(task)
    return auc[groups.size() == len(task)]


def seeded_views(by_platform, seed):
    """Limits lie exactly on a measured figure, or one bit below it."""
    random = np.random.default_rng(seed)
    for _ in range(VIEWS):
        platform = str(random.choice(sorted(by_platform)))
        rows, limits = by_platform[platform], {}
        task = random.choice(sorted(set(rows.task)), random.choice([1, 1, 2, 3]), replace=False).tolist()
        for key in random.choice(list(COSTS), random.integers(3), replace=False).tolist():
            edge = random.choice(sorted(rows[rows.task.isin(task)][COSTS[key]].dropna()) or [1e9])
            limits[key] = float(random.choice([edge, np.nextafter(edge, 0)]))
        options = {"angle": int(random.choice([5, 10, 20])), "rank_by": str(random.choice(["worst", "mean"]))}
        narrower = [{}, {}, {}, {"reference": 1}, {"estimator": "usac"}][random.integers(5)]
        yield platform, task, limits, options | narrower


@pytest.mark.parametrize("inline_bytes", [10**9, 0], ids=["at once", "on demand"])
def test_the_page_choose_and_pandas_agree(visit, varied, tmp_path, monkeypatch, inline_bytes):
    monkeypatch.setattr("matchbench_site.output.MAX_INLINE_BYTES", inline_bytes)
    build_site(varied, tmp_path)
    results = cache(lambda root, load=selection.load_sound_results: load(selection.Study(root)))
    monkeypatch.setattr(selection, "load_sound_results", lambda study: results(study.root))
    table = cache(lambda tasks, build=selection.configurations_table: build(results(varied), tasks))
    monkeypatch.setattr(selection, "configurations_table", lambda _, tasks: table(tuple(tasks)))
    by_platform = runnable(varied)
    views = list(seeded_views(by_platform, inline_bytes))
    fragments = [
        urlencode({"n": n, "platform": platform, "task": task, "variants": ["a", "b"]} | limits | options, doseq=True)
        for n, (platform, task, limits, options) in enumerate(views)
    ]
    seen, kinds = visit("index", base=tmp_path.as_uri(), fresh=True).evaluate(FOLLOW, fragments), set()
    for (platform, task, limits, options), fragment, page in zip(views, fragments, seen, strict=True):
        truth = by_pandas(by_platform[platform], task, limits=limits, **options)
        choice = choose(varied, task, Limits(**limits), platform=platform, **options)
        fits = {tuple(row[column] for column in KEY): row["auc"] for row in choice.fits}
        rows = {tuple(row["key"]): row for row in page["rows"]}
        assert fits == truth.to_dict(), fragment
        assert {key: float(row["auc"]) for key, row in rows.items()} == pytest.approx(fits, abs=0.0501), fragment
        standing = [key for key, row in rows.items() if not row["nested"]]
        assert standing == [key for key in fits if key in standing] and standing[:1] == list(fits)[:1], fragment
        best = {key for key, row in rows.items() if row["best"]}
        assert best == set(truth[(truth == truth.max()) & (truth > 0)].index), fragment
        references = truth[is_reference(truth.reset_index()).to_numpy()]
        gains = bool(len(references) and truth.max() >= 10 and not choice.best["reference"])
        assert bool(page["gain"]) == gains, fragment
        if gains:
            assert float(page["gain"].split()[2]) == pytest.approx(truth.max() - references.max(), abs=0.0501)
        kinds |= {(len(task) > 1, "none" if not best else "tie" if len(best) > 1 else "gain" if gains else "one")}
    assert kinds == {(several, kind) for several in (False, True) for kind in ("none", "tie", "gain", "one")}
