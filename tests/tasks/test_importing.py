"""What an import does to a study."""

import re
import shlex
import shutil
from dataclasses import fields

import pytest

from matchbench.cli import main
from matchbench.errors import UserError
from matchbench.study.importing import import_task
from matchbench.study.store import Study
from matchbench.tasks.formats import FORMATS
from matchbench.tasks.options import Options
from tasks.sources import imported, noise, pair_fields, pose, snapshot, write_rows


@pytest.fixture
def source(tmp_path):
    for seed, name in enumerate("abc"):
        noise(tmp_path / "data" / f"{name}.png", seed=seed)
    return write_rows(tmp_path / "data" / "p.txt", [pair_fields("a.png", "b.png")])


def run(source, study, name="t", **settings):
    return import_task("pairs", source, study, name, Options(check=False), **settings)[0]


def test_a_failed_import_leaves_the_study_absent_or_as_it_was(source, tmp_path):
    bad = write_rows(source.with_name("bad.txt"), [pair_fields("a.png", "c.png"), pair_fields("a.png", "gone.png")])
    with pytest.raises(UserError):
        run(bad, tmp_path / "s")
    assert not (tmp_path / "s").exists()
    run(source, tmp_path / "s")
    before = snapshot(tmp_path / "s")
    with pytest.raises(UserError):
        run(bad, tmp_path / "s", replace=True)
    assert snapshot(tmp_path / "s") == before


def test_the_same_import_again_changes_nothing(source, tmp_path):
    run(source, tmp_path / "s", private=True, title="Mine", origin="a web page", day_night=True)
    before = snapshot(tmp_path / "s")
    assert run(source, tmp_path / "s").outcome == "Kept"
    assert snapshot(tmp_path / "s") == before


@pytest.mark.parametrize("other", [pair_fields("a.png", "c.png"), pair_fields("a.png", "b.png", pose((0, 0, 1)))])
def test_replacing_needs_the_flag_and_keeps_a_task_private(source, tmp_path, other):
    first = run(source, tmp_path / "s", private=True).task
    write_rows(source, [other])
    with pytest.raises(UserError, match="--replace"):
        run(source, tmp_path / "s")
    assert Study(tmp_path / "s").task("t") == first
    task, outcome = run(source, tmp_path / "s", replace=True)
    assert outcome == "Replaced" and task.private and Study(tmp_path / "s").task("t") != first
    assert not run(source, tmp_path / "s", private=False).task.private


def test_importing_again_restores_a_withheld_task_from_any_folder(source, tmp_path):
    original = run(source, tmp_path / "s", private=True, title="Mine", credit="Us", origin="a web page").task
    published = Study.create(tmp_path / "published")
    published.put(original.published())
    moved = shutil.move(source.parent, tmp_path / "elsewhere") / source.name
    for study in (published, Study(tmp_path / "s")):
        assert run(moved, study.root) == (original, "Restored")
        assert all(path.is_file() for path in study.image_paths(study.task("t")))


@pytest.mark.parametrize("spelling", ["{}/data/{}", "../data/{}", "../lists/../data/./{}"])
def test_no_local_path_gets_into_a_task(source, tmp_path, spelling):
    names = [spelling.format(*([tmp_path, name] if spelling[0] == "{" else [name])) for name in ("a.png", "b.png")]
    task = run(write_rows(tmp_path / "lists" / "p.txt", [pair_fields(*names)]), tmp_path / "s").task
    assert [view.name for view in task.views] == ["a.png", "b.png"] and tmp_path.name not in task.model_dump_json()
    assert Study(tmp_path / "s").image_paths(task) == [source.with_name(view.name) for view in task.views]


def test_a_name_that_would_leave_its_folder_on_windows_is_a_message(source, tmp_path):
    noise(source.with_name("c:a.png"))
    with pytest.raises(UserError, match="stay inside its folder"):
        run(write_rows(source, [pair_fields("c:a.png", "b.png")]), tmp_path / "s")


@pytest.mark.parametrize("name", ["</script><b>", "=1+1", "../x", "夜间 Nacht", "[red]"])
def test_the_command_treats_names_as_text(source, tmp_path, capsys, name):
    study = tmp_path / "my study's"
    with pytest.raises(SystemExit) as ended:
        main(["import", "pairs", str(source), "--study", str(study), "--task", name])
    *_, check, result, _, tuning, _, following = capsys.readouterr().out.splitlines()
    assert not ended.value.code and check.startswith("Could not check") and result.startswith(f"Imported {name}: 1 ")
    assert shlex.split(tuning)[:5] == ["matchbench", "tune", str(study), "--task", name]
    assert shlex.split(following)[:3] == ["matchbench", "run", str(study)]
    assert Study(study).task(name) and {path.name for path in tmp_path.iterdir()} == {"data", study.name}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"pairs": 0}, "--pairs must be"),
        ({"time_offset": 0.1}, "--time-offset does not apply"),
        ({"bayer": "XYZW"}, "--bayer is one of"),
        ({"bounds": (5, 5)}, "--bounds takes"),
        ({"bounds": (0, 9)}, "all of these have 8"),
    ],
)
def test_an_option_that_cannot_take_effect_is_refused(source, options, cause):
    with pytest.raises(UserError, match=cause):
        imported("pairs", source, **options)


@pytest.mark.parametrize("format", ["pairs", "csv", "colmap", "trajectory", "euroc", "rubik", "sthereo", "bag", "zip"])
@pytest.mark.parametrize("name", ["nothing", "a.png", "empty.txt", "."])
def test_the_wrong_source_is_a_message(source, tmp_path, format, name):
    source.with_name("empty.txt").touch()
    with pytest.raises(UserError):
        imported(
            format,
            source.parent / name,
            study=tmp_path / "s",
            intrinsics="60,60,32,24" if format == "trajectory" else None,
        )
    assert not (tmp_path / "s").exists()


@pytest.mark.parametrize("format", [None, *FORMATS])
def test_help_shows_a_format_exactly_the_options_that_it_takes(capsys, tmp_path, format):
    with pytest.raises(SystemExit):
        main(["import", *filter(None, [format]), "--help"])
    shown = set(re.findall(r"^  (--[\w-]+)", capsys.readouterr().out, re.MULTILINE))
    assert {"--study", "--private", "--pairs"} <= shown and ("--image-topic" in shown) == (format == "bag")
    samples = {
        "sizing": "shortest",
        "axes": "ros",
        "bayer": "BGGR",
        "quaternion": "xyzw",
        "time_unit": "s",
        "bounds": (0, 1),
    }
    for field in fields(Options) if format else ():
        options = Options(**{field.name: samples.get(field.name.rstrip("1"), tmp_path / "x")})
        with pytest.raises((UserError, TypeError)) as refused:
            import_task(format, tmp_path / "nothing", tmp_path / "s", "t", options)
        assert ("does not apply" in str(refused.value)) == (f"--{field.name.replace('_', '-')}" not in shown)
