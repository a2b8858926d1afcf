"""`contribute`, and `merge` of the file that it writes."""

import zipfile
from itertools import product

import pytest

from made_up import Maker
from matchbench import UserError, contribute, export, merge, verify
from matchbench.records.configuration import Configuration
from matchbench.study.contribution import new_rows
from matchbench.study.results import load_results
from matchbench.study.store import Study
from studies import calls, make_study, published_text, run, table, write_matcher

BOARD = {"platform": "Board", "device": "cpu", "resolutions": [64]}


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_only_the_new_rows_travel_and_merge(tmp_path):
    study, data, out = make_study(tmp_path, rendered=True), tmp_path / "data", tmp_path / "out"
    matcher = write_matcher(tmp_path)
    run(study, "orb", platform="Desktop")
    export(study, data)
    before = contents(data)

    done = contribute(data, out, matchers=[matcher], **BOARD)
    assert contents(data) == before and not done.left and not done.failures
    with zipfile.ZipFile(done.file) as archive:
        archive.extractall(tmp_path / "sent")
    sent = load_results(Study(tmp_path / "sent"))
    assert {(unit.origin.matcher, unit.origin.platform) for unit in sent.rows} == {("mine", "Board")}
    assert [unit.protocol for unit in sent.resources] == ["full"]
    assert not list(tmp_path.glob("sent/images/*")) and str(tmp_path) not in published_text(tmp_path / "sent")

    notes = []
    merge([done.file], data, notify=notes.append)
    assert verify(data)[1] == notes == []
    run(study, matcher)
    merged, direct = (table(s, "pairs").query("matcher == 'mine' and estimator == 'opencv'") for s in (data, study))
    assert merged.error.tolist() == direct.error.tolist() and merged.matches.min() > 0
    assert load_results(Study(data)).tasks == load_results(Study(study)).tasks
    assert all(path.exists() for path in before)

    calls(tmp_path)
    with pytest.raises(UserError, match="nothing to send"):
        contribute(data, out, matchers=[matcher], minutes=0.01, **BOARD)
    assert len(calls(tmp_path)) < 5  # at most the stored pair that shows a hidden change


@pytest.mark.parametrize(("published", "repeated"), [*product([False, True], repeat=2)])
def test_a_repeated_timing_is_sent_only_to_replace_a_disturbed_one(tmp_path, published, repeated):
    def timed(folder, disturbed):
        make = Maker(tmp_path / folder)
        slot = make.matcher("m"), 128, "native", make.platform("Board")
        make.resources(make.task("t", pairs=8), *slot, runtime_ms=5, disturbed=disturbed)
        return load_results(make.study)

    sent = new_rows(timed("work", repeated), timed("data", published), "Board")
    assert len(sent.rows) == (published and not repeated)


def test_published_accuracy_is_not_measured_again_and_the_time_is_kept(tmp_path, monkeypatch):
    from matchbench.runner import contribute as module
    from matchbench.runner.execute import Outcome

    study, steps, clock = make_study(tmp_path), [], [0.0]
    run(study, "orb", resolutions=[512], platform="Desktop")

    def execute(step):
        steps.append(step)
        clock[0] += 59
        return Outcome(step, step.context.results, {}, [], {})

    monkeypatch.setattr(module, "execute", execute)
    monkeypatch.setattr(module, "time", type("Clock", (), {"monotonic": lambda: clock[0]}))
    with pytest.raises(UserError, match="more --minutes"):
        contribute(study, tmp_path / "out", matchers=["orb"], minutes=2, platform="Board", device="cpu")
    assert [(step.resources[0].origins[0].configuration, len(step.accuracy)) for step in steps] == [
        (Configuration("orb", 512, "native"), 0),
        (Configuration("orb", 256, "native"), 1),
    ]
    assert steps[1].context.sweep.max_ms < steps[0].context.sweep.max_ms


@pytest.mark.parametrize(
    ("entry", "message"), [("../study.json", "leads out"), ("inner.zip", "unpack it first"), (None, "no zip or tar")]
)
def test_other_files_are_refused(tmp_path, entry, message):
    file = tmp_path / "sent.zip"
    file.write_text("not an archive")
    if entry:
        with zipfile.ZipFile(file, "w") as archive:
            archive.writestr(entry, "{}")
    with pytest.raises(UserError, match=message):
        merge([file], tmp_path / "merged")
    assert list(tmp_path.iterdir()) == [file]


@pytest.mark.parametrize(
    ("options", "message"), [({"minutes": 0}, "above zero"), ({"tasks": ["x"]}, "poses of walk"), ({}, "itself")]
)
def test_wrong_options(tmp_path, options, message):
    with pytest.raises(UserError, match=message):
        contribute(make_study(tmp_path), tmp_path / "out" if options else tmp_path, **options)
