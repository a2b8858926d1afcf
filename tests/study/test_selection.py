"""`choose` against pandas, and `compare` as a gate."""

import json
import re
import shutil
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from made_up import Maker
from matchbench import Limits, UserError, choose, compare, read_tables
from matchbench.records.measurement import PairReadings
from matchbench.study.selection import select
from studies import cli

DATA = Path(__file__).parents[2] / "data"
KEY = ["matcher", "resolution", "precision", "estimator"]


@cache
def published_tables():
    return read_tables(DATA)


def on_cpu(name):
    return published_tables()[name].query("platform == 'Cloud VM, 2 AMD EPYC cores'").reset_index(drop=True)


def test_the_configurations_table_has_the_other_tables_figures():
    rows = on_cpu("configurations").merge(on_cpu("accuracy"), on=["task", *KEY], suffixes=("", "_"))
    rows = rows.merge(on_cpu("resources"), on=["task", *KEY[:3]], suffixes=("", "__"))
    assert len(rows) == len(on_cpu("accuracy"))
    assert rows.auc_10.tolist() == rows.auc_10_.tolist() and rows.runtime_ms.tolist() == rows.runtime_ms__.tolist()
    assert (rows.total_ms > rows.runtime_ms).all()


def test_the_selection_agrees_with_pandas_on_seeded_views():
    rows, random, winners = on_cpu("configurations"), np.random.default_rng(0), set()
    for _ in range(100):
        alike = rows[rows.unit == random.choice(["deg", "deg", "px"])].task.unique()
        tasks = [*dict.fromkeys(random.choice(alike, random.integers(1, 4)).tolist())]
        rank_by, angle = random.choice(["worst", "mean"]), random.choice([5, 10, 20])
        most_ms, most_gib = np.exp(random.uniform((2, -2.5), (7, 0.5)))
        each = rows[rows.task.isin(tasks)].groupby(KEY)
        auc = each[f"auc_{angle}"].agg("min" if rank_by == "worst" else "mean")
        measured = each.total_ms.count() == len(tasks)
        expected = auc[measured & (each.total_ms.max() <= most_ms) & (each.memory_gib.max() <= most_gib)]
        choice = select(rows, tasks, rows.platform[0], Limits(max_total_ms=most_ms, max_gib=most_gib), angle, rank_by)
        assert {tuple(row[key] for key in KEY): row["auc"] for row in choice.fits} == pytest.approx(expected.to_dict())
        if choice.best:
            assert choice.best["auc"] == pytest.approx(expected.max())
            winners.add(choice.best["matcher"])
    assert len(winners) > 3


def test_choose_prints_a_sentence_or_one_object_and_says_when_nothing_fits():
    best = choose(DATA, "euroc_v1_01", Limits(max_total_ms=20)).best
    arguments = "choose", DATA, "--task", "euroc_v1_01", "--max-total-ms"
    assert best["total_ms"] <= 20 and json.loads(cli(*arguments, 20, "--json").stdout)["best"] == best
    assert f"AUC {best['auc']:.1f}" in cli(*arguments, 20).stdout
    nothing = cli(*arguments, 0, "--json")
    assert (nothing.returncode, json.loads(nothing.stdout)) == (3, {"best": None, "fits": []})
    assert not choose(DATA, "strecha", Limits(max_j=1e9)).fits  # energy was not measured
    assert {row["estimator"] for row in choose(DATA, "strecha", reference=True).fits} == {"opencv"}


@pytest.mark.parametrize(
    ("options", "words"), [({}, "Name one or more tasks"), ({"tasks": "strech"}, "no task 'strech'")]
)
def test_choose_names_what_is_wrong(options, words):
    with pytest.raises(UserError, match=words):
        choose(DATA, **options)


def test_a_run_shows_what_it_measured_beside_the_baselines(tmp_path):
    study = shutil.copytree(DATA, tmp_path / "study")
    options = "--matchers", "orb", "--resolutions", 64, "--only", "accuracy", "--device", "cpu"
    shown = cli("run", study, "--tasks", "rendered-viewpoint", *options).stdout
    assert re.search(r"orb +64 ", shown) and re.search(r"xfeat +1024 ", shown)


def version(root, skill, calls_ms, seed):
    """A study of ten configurations of one matcher, on a task that is the same for all."""
    make = Maker(root)
    task, platform = make.task("street", pairs=60, size=(24, 24)), make.platform("desk")
    make.random, matcher = np.random.default_rng(seed), make.matcher("mine", revision=str(seed))
    for resolution in range(100, 110):
        slot = matcher, resolution, "native", platform
        make.scores(task, *slot, errors=make.errors(task, skill), keep="none")
        unit = make.resources(task, *slot, runtime_ms=float(np.median(calls_ms)))
        pairs = (PairReadings(calls_ms=calls_ms),) * 4
        make.put(unit.model_copy(update={"measurement": unit.measurement.model_copy(update={"pairs": pairs})}))
    return make.study.root


def test_the_gate_trips_on_a_loss_and_not_on_noise(tmp_path):
    old, limits = version(tmp_path / "old", 1, (10, 11, 15), 0), {"max_auc_drop": 1, "max_slowdown": 10}
    noisy = compare(old, version(tmp_path / "noisy", 1, (11, 14, 15), 1), **limits)
    assert noisy.passed and min(each.auc_change for each in noisy.differences) < -1
    worse = compare(old, version(tmp_path / "worse", 0, (10, 11, 15), 2), **limits)
    assert not worse.passed and all(each.lost > each.won and each.high < 0 for each in worse.differences)
    slower = cli("compare", old, version(tmp_path / "slower", 1, (20, 22, 30), 0), "--max-slowdown", 10, "--json")
    assert slower.returncode == 3
    assert json.loads(slower.stdout)["differences"][0]["cost_change_percent"]["runtime_ms"] == 100


def test_a_gate_with_nothing_to_judge_does_not_pass(tmp_path):
    old, new = (version(tmp_path / name, 1, (1, 1, 1), 0) for name in ("old", "new"))
    shutil.rmtree(new / "resources")
    with pytest.raises(UserError, match="needs a row that was timed"):
        compare(old, new, max_slowdown=10)


def test_each_matcher_against_a_baseline():
    found = pd.DataFrame(map(vars, compare(DATA, baseline="sift").differences))
    found = found[found.precision != "fp16"]  # only the GPU has it
    rows = on_cpu("accuracy")
    rows = rows[rows.matcher != "sift"].merge(rows[rows.matcher == "sift"], on=["task", "resolution", "estimator"])
    rows = rows.set_index(["task", "matcher_x", "resolution", "precision_x", "estimator"])
    expected = (rows.auc_10_x - rows.auc_10_y).to_dict()
    assert found.set_index(["task", *KEY]).auc_change.to_dict() == pytest.approx(expected)
    assert "against sift" in cli("compare", DATA, "--baseline", "sift").stdout
