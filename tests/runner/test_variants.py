"""Settings, estimators and cores in a sweep, and trials on some of a task's pairs."""

import copy
import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from matchbench import Reporter, Sweep, UserError, run_sweep
from matchbench.matchers.given_settings import GivenSettings
from matchbench.meters import cpu
from matchbench.runner.execute import execute, open_run
from matchbench.runner.plan import plan
from matchbench.runner.trials import expand
from matchbench.study.results import load_results
from matchbench.study.store import Study
from studies import ORACLE, calls, cli, make_study, published_text, run, table, write_matcher

KEEPS = """
settings = {"keep": 80, "file": "", "mode": "a"}
ranges = {"keep": (5, 80), "mode": ["a", "b"]}

def __init__(self, device, precision):
    self.keep = int(Path(self.settings["file"]).read_text()) if self.settings["file"] else self.settings["keep"]

def match(self, *images):
    return [points[: self.keep] for points in super().match(*images)]
"""


def counts(study):
    return table(study, "pairs").groupby("matcher").matches.max().to_dict()


def test_set_gives_the_cross_product_for_each_matcher_that_has_the_key(tmp_path):
    study, mine = make_study(tmp_path, pairs=1), write_matcher(tmp_path, KEEPS)
    sets = "--set", "keep=20,80", "--set", "ratio=0.8,0.9", "--set", "features=512"
    matchers = f"{mine},orb,sift[ratio=0.7,features=99]"
    done = cli(
        "run", study, "--matchers", matchers, *sets, "--resolutions", 64, "--only", "accuracy", "--device", "cpu"
    )
    assert done.returncode == 0, done.stderr
    assert counts(study) == {
        "mine": 80,
        "mine[keep=20]": 20,
        **dict.fromkeys(["orb[features=512]", "orb[features=512,ratio=0.9]", "sift[features=99,ratio=0.7]"], 0),
    }
    assert table(study, "accuracy").family.tolist() == ["mine", "mine", "orb", "orb", "sift"]
    assert [work.origin.matcher for work in run(study, mine, set={"keep": [20, 30]}).plan.accuracy] == ["mine[keep=30]"]
    assert len(table(study, "accuracy")) == 6


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"kept": [5]}, r"None of these matchers has a setting 'kept'.*keep \(a whole number from 5 to 80\)"),
        ({"keep": [4]}, "cannot take keep=4"),
        ({"mode": ["c"]}, r"mode \(a, b\)"),
        ({"keep": 5}, "needs a list"),
        ({"features": range(100, 1100), "levels": [1, 2, 3]}, "limit of 2,000 variants"),
    ],
)
def test_a_wrong_key_or_value_is_refused(tmp_path, values, message):
    with pytest.raises(UserError, match=message):
        run(make_study(tmp_path, pairs=1), write_matcher(tmp_path, KEEPS), "orb", set=values)


def test_each_checkpoint_is_a_variant_that_goes_stale_by_itself(tmp_path):
    study, mine = make_study(tmp_path, pairs=1), write_matcher(tmp_path, KEEPS)
    (tmp_path / "alice").mkdir()
    files = ["a.pt", str(tmp_path / "alice/b.pt")]
    for file, count in zip(files, (10, 20), strict=True):
        (tmp_path / file).write_text(str(count))
    run(study, mine, set={"file": files})
    assert sorted(counts(study).values()) == [10, 20]
    assert "alice" not in published_text(study / "tables", study / "matchers")
    (tmp_path / "a.pt").write_text("30")
    assert list(counts(study).values()) == [20]
    assert [work.origin.matcher for work in run(study, mine, set={"file": files}).plan.accuracy] == ["mine[file=a.pt]"]
    assert counts(study)["mine[file=a.pt]"] == 30


def test_values_may_be_arrays_and_paths_and_no_folder_is_published(tmp_path):
    study, mine = make_study(tmp_path, pairs=1), write_matcher(tmp_path, KEEPS)
    (tmp_path / "alice").mkdir()
    (tmp_path / "alice/w.dat").write_text("7")
    run(study, mine, set={"keep": np.linspace(10, 20, 2)})
    run(study, mine, set={"file": [Path("alice/w.dat")]})
    assert sorted(counts(study).values()) == [7, 10, 20]
    assert "alice" not in published_text(study / "tables", study / "matchers")


@pytest.mark.parametrize(
    "reading",
    [
        "def keep(self): return Mine.settings['keep']",
        "def __init__(self, *_): self.settings = {'keep': 80}\ndef keep(self): return self.settings['keep']",
    ],
)
def test_a_variant_that_would_run_the_defaults_fails(tmp_path, reading):
    match = "def match(self, *images): return [points[: self.keep()] for points in super().match(*images)]"
    study, mine = (
        make_study(tmp_path, pairs=1),
        write_matcher(tmp_path, f"settings = {{'keep': 80}}\n{reading}\n{match}"),
    )
    run(study, mine, set={"keep": [30, 80]})
    assert counts(study) == {"mine": 80} and "self.settings" in table(study, "accuracy").reason[1]


@pytest.mark.parametrize(
    "read", [lambda s: s["a"], lambda s: s.get("a"), lambda s: {**s}["a"], lambda s: dict(**s)["a"],
             lambda s: ({} | s)["a"], lambda s: (s | {})["a"], lambda s: copy.deepcopy(s)["a"],
             lambda s: json.loads(json.dumps(s))["a"], lambda s: "{a}".format_map(s) and 2],
)  # fmt: skip
def test_every_way_of_reading_the_settings_counts(read):
    given = GivenSettings(SimpleNamespace(settings={"a": 1}), {"a": 2})
    assert not given.was_read and read(given) == 2 and given.was_read


def test_ambiguous_variants_are_refused(tmp_path, monkeypatch):
    study, mine = make_study(tmp_path, pairs=1), write_matcher(tmp_path, KEEPS)
    with pytest.raises(UserError, match="both in a matcher's name and with --set"):
        run(study, f"{mine}[keep=9]", set={"keep": [10]})
    with pytest.raises(UserError, match="the hash stands for a path"):
        run(study, f"{mine}[file=w.pt#0123abcd]")
    (tmp_path / "other").mkdir()
    monkeypatch.chdir(tmp_path / "other")
    for folder, count in ((tmp_path, 10), (Path(), 20)):
        (folder / "w.pt").write_text(str(count))
    with pytest.raises(UserError, match="may mean"):
        run(study, mine, set={"file": ["w.pt"]})
    run(study, f"{mine}[keep=9]")
    shutil.copy(tmp_path / "answers.json", tmp_path / "other")
    with pytest.raises(UserError, match="already has another matcher called 'mine'"):
        run(study, write_matcher(tmp_path / "other", KEEPS + "# another").replace(":Mine", ":Mine[keep=10]"))


def test_ranges_may_mean_something_else(tmp_path):
    assert not run(make_study(tmp_path, pairs=1), write_matcher(tmp_path, "ranges = [(0, 64), (64, 128)]")).failures


@pytest.fixture(scope="module")
def rendered(tmp_path_factory):
    """Four pairs with real texture."""
    published = Study(Path(__file__).parents[2] / "data")
    task, study = published.task("rendered-viewpoint"), Study.create(tmp_path_factory.mktemp("rendered") / "study")
    reference = type(task.reference)(cameras=task.reference.cameras, poses=task.reference.poses[:4])
    study.put(task.model_copy(update={"pairs": task.pairs[:4], "reference": reference}))
    shutil.copytree(published.root / "images", study.root / "images")
    return study.root


def test_variants_that_share_work_give_what_each_gives_alone(tmp_path, rendered):
    together, alone = (shutil.copytree(rendered, tmp_path / name) for name in ("together", "alone"))
    options = {"resolutions": [256], "estimator": "usac,magsac@0.5px"}
    run(together, "orb", "sift", set={"ratio": [0.7, 0.9]}, **options)
    for name in table(together, "accuracy").matcher.unique():
        run(alone, name, **options)
    pairs = table(together, "pairs")
    pd.testing.assert_frame_equal(pairs, table(alone, "pairs"))
    assert set(pairs.estimator) == {"usac", "magsac@0.5px"} and pairs.groupby("matcher").matches.sum().nunique() == 4
    assert pairs.query("matcher == 'sift[ratio=0.9]'").groupby("estimator").error.min().max() < 2


def test_a_variant_that_fails_costs_only_its_own_row(tmp_path, rendered):
    torch = pytest.importorskip("torch")
    if not os.environ.get("MATCHBENCH_WEIGHTS"):
        pytest.skip("needs XFeat's weights in MATCHBENCH_WEIGHTS")
    torch.save({}, tmp_path / "empty.pt")
    study = shutil.copytree(rendered, tmp_path / "study")
    run(study, "xfeat", f"xfeat-lighterglue[matcher_checkpoint={tmp_path}/empty.pt]", workers=1)
    assert table(study, "accuracy").status.tolist() == ["ok", "failed"]


def test_rows_leave_when_the_users_checkpoint_of_a_built_in_matcher_changes(tmp_path, rendered):
    torch = pytest.importorskip("torch")
    torch.save({}, tmp_path / "mine.pt")
    study = shutil.copytree(rendered, tmp_path / "study")
    run(study, f"xfeat[checkpoint={tmp_path}/mine.pt]")
    assert len(table(study, "accuracy")) == 1
    torch.save({"other": 1}, tmp_path / "mine.pt")
    assert table(study, "accuracy").empty


@pytest.mark.parametrize("name", ["usac", "magsac"])
def test_usac_recovers_exact_poses_from_stored_matches(tmp_path, name):
    study = make_study(tmp_path, pairs=3)
    run(study, write_matcher(tmp_path), resolutions=[512])
    calls(tmp_path)
    run(study, resolutions=None, estimator=f"{name}@0.01px")
    errors = table(study, "pairs").query(f"estimator == '{name}@0.01px'").error
    assert len(errors) == 3 and errors.max() < 0.05 and not calls(tmp_path)


@pytest.mark.parametrize("label", ["ransac", "usac@0px", "usac@", ""])
def test_a_wrong_estimator_is_refused(label):
    with pytest.raises(UserError, match="--estimator"):
        Sweep(estimator=label)


@pytest.mark.skipif(sys.platform != "linux" or cpu.usable_cores() < 2, reason="needs Linux and two cores")
def test_cores_hold_for_a_library_that_pins_its_own_threads(tmp_path):
    body = f"""
    def __init__(self, *_):
        import threading
        thread = threading.Thread(target=time.sleep, args=(99,), daemon=True)
        thread.start()
        os.sched_setaffinity(thread.native_id, {cpu.allowed_cores()[-1:]})

    def match(self, *images):
        log(len(set().union(*(os.sched_getaffinity(int(thread)) for thread in os.listdir("/proc/self/task")))))
        return super().match(*images)
    """
    study, before = make_study(tmp_path, pairs=1), cpu.allowed_cores()
    run(study, write_matcher(tmp_path, body), only=None, quick=True, cores=1)
    assert {line[0] for line in calls(tmp_path)} == {"1", "match"} and cpu.allowed_cores() == before
    row = table(study, "resources").iloc[0]
    assert row.platform.endswith("(1 core)") and row.threads == 1
    with pytest.raises(UserError, match="more than the"):
        run(study, "orb", cores=9999)


def test_a_trial_on_some_pairs_gives_no_row_and_a_later_one_goes_on_from_it(tmp_path, rendered):
    study, sweep = Study(shutil.copytree(rendered, tmp_path / "study")), Sweep(matchers=["sift"], resolutions=[256])
    with study.writing(), open_run(load_results(study), sweep, Reporter()) as context:
        outcome = execute(plan([replace(trial, pairs=(3, 1)) for trial in expand(context)], context))
    [scores] = outcome.partial.values()
    assert not outcome.results.rows and (study.work / "journal.sqlite").exists()
    run_sweep(study.root, replace(sweep, only="accuracy"))
    whole = table(study.root, "pairs").error
    assert {pair: score.error for pair, score in scores.items()} == {1: whole[1], 3: whole[3]}


NOTEBOOK = """
import matchbench
cell = {"__name__": "__main__", "__file__": __import__("os").path.abspath("cell")}

def measure(source):
    exec(compile(source, "<cell>", "exec"), cell)
    sweep = matchbench.Sweep(matchers=[cell["Mine"]], set={"less": [0, 1]}, resolutions=[64], only="accuracy")
    work = matchbench.run_sweep("study", sweep).plan.accuracy
    print(len(work), *matchbench.read_tables("study")["pairs"].matches)
"""
CELL = """
COUNT = {count}
def count(less): return COUNT - less
class Mine(Oracle):
    settings = dict(less=0)
    kinds = set("a set has no fixed order".split())
    def match(self, *images):
        return *(points[:count(self.settings["less"])] for points in super().match(*images)), None
"""


def test_a_class_from_a_notebook_is_measured_and_known_again(tmp_path):
    make_study(tmp_path, pairs=1)
    printed = ""
    for sizes in ((30,), (30, 40)):  # two kernels
        script = NOTEBOOK + "".join(f"measure({ORACLE + CELL.format(count=count)!r})\n" for count in sizes)
        printed += subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert printed.splitlines() == ["2 30 29", "0 30 29", "2 40 39"]


@pytest.mark.parametrize(
    ("change", "matcher", "refused"),
    [
        ("pass", "library.Mine", False),
        ("library.Mine.keep = 30", "library.Mine", True),
        ("library.Mine.settings['a'] = 2", "library.Mine", True),
        ("library.LIMIT = 30", "library.Mine", True),
        ("library.LIMIT = 30", "type('Sub', (library.Mine,), {})", True),
        ("pass", "type('Sub', (library.Mine,), {'keep': 30})", False),
    ],
)
def test_a_value_changed_after_the_import_is_not_ignored(tmp_path, change, matcher, refused):
    make_study(tmp_path, pairs=1)
    (tmp_path / "library.py").write_text(f"{ORACLE}\nLIMIT = 80\nclass Mine(Oracle): keep = 80; settings = {{'a': 1}}")
    sweep = f"matchbench.Sweep(matchers=[{matcher}], resolutions=[64], only='accuracy')"
    script = f"import library, matchbench\n{change}\nmatchbench.plan_sweep('study', {sweep})"
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, "has another value when that file" in done.stderr) == (refused, refused), done.stderr
