"""Whole searches, on matchers whose best variant is known."""

import json

import pytest

import matchbench
from matchbench import Limits, UserError, choose, tune, verify
from matchbench.cli import tuning_view
from matchbench.geometry.metrics import auc
from matchbench.study.costs import Costs
from matchbench.study.store import Study
from matchbench.tuning.costing import Costing
from matchbench.tuning.split import split_pairs
from matchbench.tuning.verdict import Tuning
from studies import Notes, calls, cli, make_study, table, write_matcher
from tuning.made_up_matchers import EFFORT

SMALL = {"resolutions": [128], "estimators": ["opencv"], "quick": True, "device": "cpu"}
LIMITS = Limits(max_ms=60)


class Interrupting(Notes):
    def working_on(self, what):
        if "effort=8" in what:
            raise KeyboardInterrupt


@pytest.mark.slow
def test_a_search_that_is_stopped_goes_on_to_the_best_that_fits(tmp_path):
    study, matcher = make_study(tmp_path, pairs=30), write_matcher(tmp_path, EFFORT)
    with pytest.raises(KeyboardInterrupt) as stopped:
        tune(study, limits=LIMITS, matchers=[matcher], reporter=Interrupting(), **SMALL)
    so_far, split = stopped.value.so_far, split_pairs(Study(study).task("walk"))
    assert not so_far.finished and so_far.best["matcher"] == "mine[effort=8]"
    assert table(study, "accuracy").empty
    earlier, task = calls(tmp_path), Study(study).task("walk")
    assert {int(first) for *_, first, _ in earlier} <= {*split.search, *task.resource_pairs}

    notes = Notes()
    tuning = tune(study, limits=LIMITS, matchers=[matcher], reporter=notes, **SMALL)
    best, efforts = tuning.best, [effort for effort, *_ in earlier + calls(tmp_path)]
    assert "Going on from" in notes.text and "mine[effort=999] at 128 px (native) is left out" in notes.text
    assert efforts.count("150") <= 4  # two calls in each search
    assert (best["matcher"], tuning.reference["matcher"], best["ahead"]) == ("mine[effort=8]", "mine", True)
    assert 8 <= best["runtime_ms"] <= 60

    pairs = table(study, "pairs").set_index(["matcher", "pair"]).error
    own, other = (auc(pairs[name][list(split.held_out)], 10) for name in ("mine[effort=8]", "mine"))
    assert best["held_out_auc"] == own and best["held_out"]["walk"]["difference"] == pytest.approx(own - other)
    assert table(study, "configurations").set_index("matcher").tuned.to_dict() == {"mine": False, best["matcher"]: True}
    assert choose(study, limits=LIMITS).best.items() <= best.items()
    assert verify(study)[1] == []
    assert matchbench.load(best["spec"], resolution=best["resolution"], estimator=best["estimator"])


@pytest.mark.slow
def test_a_finalist_that_misses_the_limit_when_measured_gives_way(tmp_path, monkeypatch):
    monkeypatch.setattr(Costing, "times", lambda *arguments, **options: Costs(1, 1, 2, 2, 2))
    study, matcher = make_study(tmp_path, pairs=20), write_matcher(tmp_path, EFFORT)
    tuning = tune(study, limits=Limits(max_ms=100), matchers=[matcher], set={"effort": [2, 150]}, **SMALL)
    assert tuning.best["matcher"] == "mine[effort=2]"
    assert table(study, "configurations").set_index("matcher").runtime_ms["mine[effort=150]"] > 100


@pytest.mark.slow
def test_the_command_says_when_the_reference_row_is_as_good_or_nothing_fits(tmp_path):
    study, matcher = make_study(tmp_path, pairs=20), write_matcher(tmp_path, EFFORT)
    options = "--matchers", matcher, "--resolutions", "128", "--estimator", "opencv", "--quick", "--device", "cpu"
    done = cli("tune", study, *options, "--set", "effort=1")
    assert done.returncode == 0, done.stderr
    for words in ("the reference row is as good", "share images", "matchbench.load(", "deploy"):
        assert words in done.stdout
    done = cli("tune", study, *options, "--set", "effort=1", "--max-memory", "1MB", "--json")
    assert done.returncode == 3 and json.loads(done.stdout)["best"] is None


@pytest.mark.parametrize(
    ("spec", "precision", "flags", "warns"),
    [
        ("orb", "native", "--estimator usac", False),
        ("xfeat[backend=onnxruntime]", "fp16", "--precision fp16 --estimator usac --device cuda", False),
        ("xfeat", "mp", "--precision fp32 --estimator usac --device cuda", True),
    ],
)
def test_the_deploy_command_for_a_winner_on_a_gpu(spec, precision, flags, warns):
    best = {"spec": spec, "family": spec.split("[")[0], "resolution": 256, "precision": precision, "estimator": "usac"}
    shown = tuning_view._usage(best, Tuning(["walk"], "desk", "cuda:1", 10, "deg", "longest", LIMITS, 1))
    assert shown.endswith(f"--resolution 256 {flags} -o deployed") and ("another variant" in shown) == warns


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"minutes": 0}, "above zero"),
        ({"angle": 3}, "one of 5, 10, 20"),
        ({"tasks": "hall"}, "no task 'hall'"),
        ({"matchers": ["orb"], "set": {"layers": [1]}}, "a setting 'layers'"),
        ({"limits": Limits(max_p95_ms=9), "quick": True}, "cannot keep a limit"),
    ],
)
def test_wrong_options_are_refused(tmp_path, options, message):
    with pytest.raises(UserError, match=message):
        tune(make_study(tmp_path, pairs=20), **options)
