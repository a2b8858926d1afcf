"""Which of two results stands."""

import shutil
import sys
from datetime import UTC, datetime

import pytest

from matchbench import UserError, merge
from matchbench.meters import cpu
from matchbench.runner.resources import findings
from matchbench.study.results import load_results
from matchbench.study.store import Study
from studies import Notes, make_study, run, table, write_matcher

QUICK = {"only": "resources", "quick": True}


@pytest.fixture
def timed(tmp_path, monkeypatch):
    """Measures ORB on a machine that is busy or idle, and returns whether there was work, and the row."""
    own = make_study(tmp_path, pairs=1)

    def measure(busy, study=own, **options):
        monkeypatch.setattr(findings, "is_busy", lambda cores: busy)
        work = run(study, "orb", **QUICK, **options).plan.resources
        return bool(work), table(study, "resources").iloc[0]

    return measure


def test_a_disturbed_measurement_never_displaces_a_clean_one(timed):
    _, clean = timed(busy=False)
    notes = Notes()
    measured, row = timed(busy=True, redo=True, notes=notes)
    assert measured and row.runtime_ms == clean.runtime_ms and not row.disturbed
    assert "earlier result is kept, since this attempt was disturbed" in notes.text


def test_a_disturbed_measurement_is_tried_again_until_it_is_clean(timed):
    seen = [(measured, "busy" in row.warnings) for measured, row in map(timed, (True, True, False, False))]
    assert seen == [(True, True), (True, True), (True, False), (False, False)]


@pytest.mark.parametrize("order", [1, -1])
def test_a_merge_keeps_the_clean_measurement(tmp_path, timed, order):
    other = shutil.copytree(tmp_path / "study", tmp_path / "other")
    timed(busy=True)
    _, clean = timed(busy=False, study=other)
    merge([tmp_path / "study", other][::order], tmp_path / "merged")
    assert table(tmp_path / "merged", "resources").runtime_ms.tolist() == [clean.runtime_ms]


@pytest.mark.skipif(cpu.usable_cores() < 2, reason="needs two cores")
def test_a_thread_limit_makes_another_platform(tmp_path, monkeypatch):
    study = make_study(tmp_path, pairs=1)
    run(study, "orb", **QUICK)
    run(study, "orb", platform="named", **QUICK)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert run(study, "orb", **QUICK).plan.resources
    assert sorted("OMP_NUM_THREADS=1" in name for name in table(study, "resources").platform) == [False, False, True]
    with pytest.raises(UserError, match="thread limits"):
        run(study, "orb", platform="named", redo=True, **QUICK)


@pytest.mark.skipif(sys.platform != "linux", reason="needs ulimit -v")
def test_out_of_memory_is_tried_again_once_more_is_free(tmp_path, monkeypatch):
    import resource

    body = "def __init__(self, *_): bytearray(2**60 * (HERE / 'crowded').exists())"
    study, matcher, real = make_study(tmp_path, pairs=1), write_matcher(tmp_path, body), resource.getrlimit
    (tmp_path / "crowded").touch()
    with monkeypatch.context() as patch:
        patch.setattr(resource, "getrlimit", lambda kind: (2**28, -1) if kind == resource.RLIMIT_AS else real(kind))
        run(study, matcher, only=None, quick=True)
        plan = run(study, matcher, only=None, quick=True).plan
    assert not plan.accuracy and not plan.resources
    assert [table(study, name).status[0] for name in ("accuracy", "resources")] == ["oom", "oom"]
    (tmp_path / "crowded").unlink()
    run(study, matcher, only=None, quick=True)
    assert [table(study, name).status[0] for name in ("accuracy", "resources")] == ["ok", "ok"]


def test_the_later_run_stands_whatever_the_clock_says(tmp_path, monkeypatch):
    from matchbench.matchers import catalogue

    study = make_study(tmp_path, pairs=1)
    for version in ("1", "2", "1"):
        monkeypatch.setattr(catalogue, "versions", lambda modules, version=version: {"opencv": version})
        assert run(study, "orb", only=None, quick=True).plan.resources
        assert [table(study, name).libraries[0] for name in ("accuracy", "resources")] == [f"opencv=={version}"] * 2
        plan = run(study, "orb", only=None, quick=True).plan
        assert not plan.accuracy and not plan.resources
        results = load_results(Study(study))
        for unit in (*results.matches.values(), *results.rows):  # the next run seems to be decades earlier
            Study(study).put(unit.model_copy(update={"created": datetime(2090, 1, 1, tzinfo=UTC)}))
