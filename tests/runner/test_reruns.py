import shutil

import pytest
from PIL import Image

from matchbench import UserError, verify
from matchbench.files import sha256_bytes
from matchbench.study.store import Study
from studies import Notes, calls, cli, make_study, run, same_tables, table, write_matcher

CHECK_CALLS = 2  # a stored pair of a user's matcher is repeated, in a job that repeats its first pair


@pytest.fixture
def measured(tmp_path):
    study, matcher = make_study(tmp_path), write_matcher(tmp_path)
    run(study, matcher)
    calls(tmp_path)
    return study, matcher


def test_a_rerun_does_only_what_is_missing(tmp_path, measured):
    study, matcher = measured
    assert not run(study, matcher).plan.accuracy
    assert len(calls(tmp_path)) == CHECK_CALLS
    run(study, matcher, resolutions=[64, 128])
    assert {size for *_, size in calls(tmp_path)[CHECK_CALLS:]} == {"128"}
    run(study, matcher, redo=True)
    assert {size for *_, size in calls(tmp_path)} == {"64"}


def test_an_edit_makes_rows_stale_and_undoing_it_brings_them_back(tmp_path, measured):
    study, matcher = measured
    notes = Notes()
    run(study, write_matcher(tmp_path, "edited = True"), resolutions=[128], notes=notes)
    assert table(study, "accuracy").resolution.tolist() == [128]
    assert "stale" in notes.text
    assert write_matcher(tmp_path) == matcher
    assert not run(study, matcher).plan.accuracy
    assert table(study, "accuracy").resolution.tolist() == [64]


@pytest.mark.parametrize(
    ("options", "label"), [({"threshold": 0.5}, "opencv@0.5px"), ({"estimator": "poselib"}, "poselib")]
)
def test_another_estimator_needs_neither_matcher_nor_images(tmp_path, measured, options, label):
    pytest.importorskip(options.get("estimator", "cv2"))
    study, _ = measured
    shutil.rmtree(tmp_path / "images")
    run(study, resolutions=None, only=None, **options)
    assert table(study, "accuracy")[["matcher", "estimator"]].to_numpy().tolist() == [
        ["mine", "opencv"],
        ["mine", label],
    ]
    assert not calls(tmp_path)


def test_new_reference_poses_are_scored_without_matching(tmp_path, measured):
    study, matcher = measured
    before, task = table(study, "pairs"), Study(study).task("walk")
    reference = type(task.reference)(cameras=task.reference.cameras, poses=task.reference.poses[::-1])
    Study(study).put(task.model_copy(update={"reference": reference}))
    assert table(study, "accuracy").empty
    run(study, matcher)
    assert (table(study, "pairs").error != before.error).all()
    assert len(calls(tmp_path)) == CHECK_CALLS


def test_a_full_measurement_supersedes_a_quick_one_and_never_the_reverse(tmp_path):
    study, matcher = make_study(tmp_path, pairs=1), write_matcher(tmp_path)
    seen = []
    for quick in (True, False, True):
        work = run(study, matcher, only="resources", quick=quick).plan.resources
        seen.append((len(work), *table(study, "resources").protocol))
    assert seen == [(1, "quick"), (1, "full"), (0, "full")]


def test_a_failed_row_is_tried_again_and_never_replaces_a_result(tmp_path):
    study = make_study(tmp_path)
    matcher = write_matcher(tmp_path, "def __init__(self, device, precision): (HERE / 'licence').read_text()")
    assert run(study, matcher).failures
    (tmp_path / "licence").touch()
    assert not run(study, matcher).failures
    (tmp_path / "licence").unlink()
    assert run(study, matcher, redo=True).failures
    assert table(study, "accuracy").status.tolist() == ["ok"]
    assert verify(study)[1] == []


@pytest.mark.parametrize("folder", ["matches", "points", "scores", "matchers", "platforms"])
def test_a_damaged_file_is_named_and_redone(tmp_path, measured, folder):
    study, matcher = measured
    whole = shutil.copytree(study, tmp_path / "whole")
    [path] = (study / folder).iterdir()
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)
    assert any(path.name in fault for fault in verify(study)[1])
    notes = Notes()
    run(study, matcher, notes=notes)
    assert path.name in notes.text
    assert same_tables(study, whole)
    assert verify(study)[1] == []


def test_changed_and_missing_images_are_named_before_any_matcher_runs(tmp_path, measured):
    study, matcher = measured
    Image.new("RGB", (9, 9)).save(tmp_path / "images" / "1.png")
    (tmp_path / "images" / "4.png").unlink()
    with pytest.raises(UserError, match=r"1\.png has changed.*4\.png is missing"):
        run(study, matcher, resolutions=[128])
    assert not calls(tmp_path)


def test_moved_images_are_found_and_remembered(tmp_path, measured):
    study, matcher = measured
    (tmp_path / "disk").mkdir()
    with pytest.raises(UserError, match="holds none"):
        run(study, matcher, images=tmp_path / "disk")
    (tmp_path / "images").rename(tmp_path / "disk" / "moved")
    run(study, matcher, resolutions=[128], images=tmp_path / "disk")
    run(study, matcher, resolutions=[256])
    assert table(study, "accuracy").status.tolist() == ["ok"] * 3


def test_a_dry_run_lists_the_work_and_changes_nothing(tmp_path, measured):
    study, matcher = measured
    before = {path: path.stat().st_mtime_ns for path in study.rglob("*")}
    lines = cli("run", study, "--matchers", matcher, "--resolutions", "64,128", "--dry-run").stdout.splitlines()
    assert [line.split("mine")[1].split()[0] for line in lines if "match and score" in line] == ["128"]
    assert any(line.startswith("3 jobs, estimated at about") for line in lines)
    assert before == {path: path.stat().st_mtime_ns for path in study.rglob("*")}
    assert len(calls(tmp_path)) == CHECK_CALLS


def test_a_newer_format_is_refused(measured):
    study, matcher = measured
    (study / "study.json").write_text('{"format": 2}')
    with pytest.raises(UserError, match="format 2"):
        run(study, matcher)


@pytest.mark.parametrize("field", [b'"from_the_future":1', b'"dropped":[1000000000000000000000000000000]'])
def test_a_record_that_this_version_cannot_have_written_stops_the_run_and_nothing_is_lost(measured, field):
    study, matcher = measured
    [path] = (study / "matches").iterdir()
    content = path.read_bytes().partition(b'"record":')[2][:-3] + b"," + field + b"}"
    path.write_bytes(b'{"sha256":"%s","record":%s}\n' % (sha256_bytes(content).encode(), content))
    with pytest.raises(UserError, match="not written by this version"):
        run(study, matcher)
    assert path.exists() and any((study / "points").iterdir())


def test_a_matcher_that_is_edited_during_a_run_gives_no_result_under_its_old_hash(tmp_path):
    class Edits(Notes):
        def start(self, phase, expected_s):
            write_matcher(tmp_path, "edited = True")

    study = make_study(tmp_path)
    failures = run(study, write_matcher(tmp_path), only=None, quick=True, notes=Edits()).failures
    assert ["changed during the run" in failure.reason for failure in failures] == [True, True]


def test_new_matches_take_the_other_estimators_rows_with_them(tmp_path):
    body = """
    def match(self, *images):
        return [points[: int((HERE / "count").read_text())] for points in super().match(*images)]
    """
    study, matcher = make_study(tmp_path, pairs=1), write_matcher(tmp_path, body)
    for count in (None, 80, 3):  # the first attempt fails
        if count:
            (tmp_path / "count").write_text(str(count))
        run(study, matcher, redo=True)
        assert table(study, "accuracy").estimator.tolist() == ["opencv"]
        run(study, threshold=0.5)
        assert table(study, "pairs").matches.tolist() == [count] * 2 * bool(count)


def test_running_out_of_memory_in_a_redo_keeps_the_result(tmp_path):
    body = "def __init__(self, device, precision): bytearray(2**60 * (HERE / 'crowded').exists())"
    study, notes = make_study(tmp_path), Notes()
    run(study, write_matcher(tmp_path, body))
    (tmp_path / "crowded").touch()
    run(study, f"{next(tmp_path.glob('matcher_*.py'))}:Mine", redo=True, notes=notes)
    assert table(study, "accuracy").status.tolist() == ["ok"]
    assert "earlier result is kept" in notes.text
    assert verify(study)[1] == []


def test_scoring_what_was_never_matched_is_an_error(measured):
    with pytest.raises(UserError, match="No stored correspondences"):
        run(measured[0], threshold=0.5, resolutions=[512])


def test_verify_names_a_lost_record(measured):
    shutil.rmtree(measured[0] / "platforms")
    assert "no record of it" in verify(measured[0])[1][0]


@pytest.mark.parametrize("place", ["scores", "work/pictures", "work/journal.sqlite"])
def test_a_link_in_a_study_leads_no_write_outside(tmp_path, place):
    study = make_study(tmp_path)
    (study / "work").mkdir()
    (study / place).symlink_to(tmp_path / "outside")
    with pytest.raises(UserError, match="is a link"):
        run(study, "orb")
    assert not (tmp_path / "outside").exists()
