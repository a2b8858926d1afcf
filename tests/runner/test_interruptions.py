import errno
import os
import shutil
import signal
import subprocess
import sys

import pytest

from matchbench import verify
from matchbench.study.results import load_results
from matchbench.study.store import Study
from studies import Notes, alive, calls, command, make_study, run, same_tables, wait_until, write_matcher

# It stops at the seventh pair for as long as the file `hold` is there.
HELD = """
def match(self, image0, image1):
    if image0[0, 0, 0] == 6 and (HERE / "hold").exists():
        time.sleep(3)
        (HERE / "held").touch()
        time.sleep(1000)
    return super().match(image0, image1)
"""


@pytest.fixture
def twins(tmp_path):
    """A study with nothing measured, its matcher, and a copy that ran undisturbed."""
    study, matcher = make_study(tmp_path, pairs=8), write_matcher(tmp_path, HELD)
    calm = shutil.copytree(study, tmp_path / "calm")
    run(calm, matcher)
    calls(tmp_path)
    return study, matcher, calm


def start(study, matcher):
    options = "--resolutions", 64, "--only", "accuracy", "--workers", 1, "--device", "cpu"
    return subprocess.Popen(command("run", study, "--matchers", matcher, *options), stderr=subprocess.PIPE, text=True)


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
@pytest.mark.parametrize("name", ["SIGINT", "SIGKILL"])
@pytest.mark.slow
def test_a_stopped_run_leaves_no_worker_and_resumes_in_mid_task(tmp_path, twins, name):
    study, matcher, calm = twins
    (tmp_path / "hold").touch()
    with start(study, matcher) as process:
        wait_until((tmp_path / "held").exists)
        process.send_signal(getattr(signal, name))
        assert "Traceback" not in process.communicate()[1]
    assert process.returncode != 0
    [worker] = {pid for _, pid, _ in calls(tmp_path)}
    wait_until(lambda: not alive(worker), 10)
    assert not load_results(Study(study)).scores
    (tmp_path / "hold").unlink()
    run(study, matcher)
    assert len(calls(tmp_path)) == 2 + 3  # the pairs that were left, and the checks that the matcher repeats itself
    assert same_tables(study, calm)


@pytest.mark.slow
def test_a_disk_that_fills_at_any_write_loses_nothing(tmp_path, twins, monkeypatch):
    empty, matcher, calm = twins
    for writes in (0, 2, 3, 4, 5, 8):  # the matcher's record, correspondences, scores, matches, and two tables
        study, room = shutil.copytree(empty, tmp_path / f"full-{writes}"), iter(range(writes))

        def fsync(descriptor, room=room):
            if next(room, None) is None:
                raise OSError(errno.ENOSPC, "No space left on device")

        with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
            patch.setattr(os, "fsync", fsync)
            run(study, matcher)
        assert not load_results(Study(study)).damaged
        run(study, matcher)
        assert same_tables(study, calm)
        assert verify(study)[1] == []


def test_a_damaged_journal_is_named_and_redone(twins):
    study, matcher, calm = twins
    (study / "work").mkdir()
    (study / "work" / "journal.sqlite").write_bytes(b"not a database" * 100)
    notes = Notes()
    run(study, matcher, notes=notes)
    assert "journal.sqlite" in notes.text
    assert same_tables(study, calm)


def test_a_second_writer_waits(twins):
    study, matcher, calm = twins
    with Study(study).writing():
        process = start(study, matcher)
        assert "Waiting for another" in process.stderr.readline()
        assert not (study / "matchers").exists()
    process.communicate()
    assert process.returncode == 0
    assert same_tables(study, calm)
