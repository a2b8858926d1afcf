"""Whatever is merged, imported or run into an export, what it publishes holds nothing private."""

import shutil
import subprocess
from pathlib import Path

import pytest

from made_up import Maker
from matchbench import Options, UserError, export, import_task, merge, verify
from matchbench.study.results import load_results
from matchbench.study.store import Study
from studies import Notes, run, table
from tasks.sources import noise, pair_fields, write_rows

ROOT = Path(__file__).parents[2]
needs_git = pytest.mark.skipif(not shutil.which("git"), reason="needs git")


def git(folder, *arguments):
    return subprocess.run(["git", "-C", folder, *arguments], check=True, capture_output=True, text=True).stdout


def leaks(folder, home, files=None):
    """The files that hold poses, image names, pictures, correspondences or a local path."""
    files = files or [path.relative_to(folder) for path in folder.rglob("*") if path.is_file()]
    words = (b'"poses":', b'"fx"', b".jpg", b"secret", str(home).encode())
    return [
        path
        for path in files
        if {"points", "images", "previews"} & set(path.parts) or any(w in (folder / path).read_bytes() for w in words)
    ]


def as_version_0_1(folder):
    (folder / "study.json").write_text('{"format": 1}\n')
    (folder / ".gitignore").unlink(missing_ok=True)


def measured(root, platform="desk", **about):
    make = Maker(root)
    task = make.task("t", pairs=40, **about)
    slot = make.matcher("m"), 128, "native", make.platform(platform)
    make.scores(task, *slot, errors=make.errors(task, 1))
    return make, task, slot


@pytest.mark.parametrize("old", [False, True])
@pytest.mark.parametrize("update", [lambda study, out: merge([study], out), export])
def test_adding_a_private_task_to_an_export_adds_its_figures_only(tmp_path, update, old):
    make, task, slot = measured(tmp_path, private=True)
    export(make.study.root, public := tmp_path / "public")
    if old:
        as_version_0_1(public)
    make.scores(task, slot[0], 256, *slot[2:], errors=make.errors(task, 2))
    update(make.study.root, public)
    assert table(public, "accuracy").resolution.tolist() == [128, 256]
    assert leaks(public, tmp_path) == []
    assert verify(public)[1] == []


def test_the_published_study_is_known_to_be_an_export(tmp_path):
    public = shutil.copytree(ROOT / "data", tmp_path / "data")
    as_version_0_1(public)
    before = {path.relative_to(public) for path in public.rglob("*")}
    merge([measured(tmp_path, private=True)[0].study.root], public)
    added = [path.relative_to(public) for path in public.rglob("*") if path.is_file()]
    assert leaks(public, tmp_path, set(added) - before) == []
    assert "t" in set(table(public, "accuracy").task)


def test_a_working_study_of_version_0_1_is_not_taken_for_an_export(tmp_path):
    theirs, mine = measured(tmp_path / "theirs")[0].study.root, Maker(tmp_path / "mine")
    mine.task("own", pairs=1)
    as_version_0_1(mine.study.root)
    with pytest.raises(UserError, match=r"study to work in|not empty"):
        export(theirs, mine.study.root)
    results = merge([theirs], mine.study.root)
    assert len(list(results.points(results.scores[0], range(40)))) == 40


@pytest.mark.parametrize("update", [lambda study, out: merge([study], out), export])
def test_a_task_made_private_is_withdrawn_from_its_export(tmp_path, update):
    make, task, _ = measured(tmp_path)
    export(make.study.root, public := tmp_path / "public")
    assert leaks(public, tmp_path)
    make.put(task.model_copy(update={"private": True}))
    update(make.study.root, public)
    assert leaks(public, tmp_path) == []
    assert len(table(public, "accuracy")) == 1 and verify(public)[1] == []


def test_merging_a_public_task_into_an_export_brings_no_path_and_no_original(tmp_path):
    make, _, _ = measured(tmp_path)
    export(make.study.root, public := tmp_path / "public")
    before = sorted(public.rglob("[!.]*"))
    merge([make.study.root], public)
    assert sorted(public.rglob("[!.]*")) == before


@needs_git
def test_a_task_restored_in_an_export_can_be_run_and_is_not_committed(tmp_path):
    names = [noise(tmp_path / f"secret{index}.png").name for index in range(2)]
    pairs = write_rows(tmp_path / "pairs.txt", [pair_fields(*names)])
    import_task("pairs", pairs, tmp_path / "study", "t", Options(check=False), private=True)
    export(tmp_path / "study", public := tmp_path / "public")
    [(_, outcome)] = import_task("pairs", pairs, public, "t", Options(check=False))
    assert outcome == "Restored"
    run(public, "orb")
    run(public, threshold=2.0)  # from the stored correspondences
    assert table(public, "accuracy").status.tolist() == ["ok", "ok"]
    git(public, "init")
    git(public, "add", ".")
    assert leaks(public, tmp_path, list(map(Path, git(public, "ls-files").split()))) == []
    git(public, "checkout-index", "--all", f"--prefix={tmp_path}/clone/")
    assert verify(public)[1] == verify(tmp_path / "clone")[1] == []
    assert table(tmp_path / "clone", "accuracy").equals(table(public, "accuracy"))


@needs_git
def test_git_ignores_what_a_run_leaves_in_the_published_study(tmp_path):
    shutil.copy(ROOT / ".gitignore", tmp_path)
    git(tmp_path, "init")
    paths = ["data/local/t.json", "data/work/journal", "data/damaged/x", "data/.lock"]
    assert git(tmp_path, "check-ignore", *paths).split() == paths


def test_an_update_keeps_the_rows_that_only_the_export_holds(tmp_path):
    make, task, slot = measured(tmp_path / "mine")
    export(make.study.root, public := tmp_path / "public")
    merge([measured(tmp_path / "theirs", "board")[0].study.root], public)
    make.scores(task, *slot, errors=[1.0] * 40)
    make.put(task.model_copy(update={"title": "New title"}))
    results = export(make.study.root, public)
    assert table(public, "accuracy").set_index("platform").success_5["desk"] == 100
    assert [unit.origin.platform for unit in results.scores] == ["board", "desk"]
    assert results.tasks["t"].title == "New title" and verify(public)[1] == []


def test_an_update_follows_a_changed_matcher_unless_that_loses_rows(tmp_path):
    make, task, slot = measured(tmp_path / "mine")
    for name in ("own", "shared"):
        export(make.study.root, tmp_path / name)
    merge([measured(tmp_path / "theirs", "board")[0].study.root], tmp_path / "shared")
    make.scores(task, make.matcher("m", revision="2"), *slot[1:], errors=[1.0] * 40)
    results = export(make.study.root, tmp_path / "own", notify=(notes := Notes()).note)
    assert "1 of the export's rows are stale" in notes.text
    assert len(results.stored_scores) == len(results.matches) == len(list(tmp_path.glob("own/points/*"))) == 1
    assert table(tmp_path / "own", "accuracy").success_5.tolist() == [100]
    with pytest.raises(UserError, match=r"would lose it: the matcher 'm' differs"):
        export(make.study.root, tmp_path / "shared")
    assert len(table(tmp_path / "shared", "accuracy")) == 2


def test_an_export_to_publish_never_becomes_a_bundle(tmp_path):
    make, _, _ = measured(tmp_path, private=True)
    export(make.study.root, tmp_path / "public")
    with pytest.raises(UserError, match="cannot become a bundle"):
        export(make.study.root, tmp_path / "public", for_resources=True)


def test_a_private_bundle_names_only_the_images_that_it_needs(tmp_path):
    make, task, _ = measured(tmp_path, private=True)
    export(make.study.root, tmp_path / "bundle", for_resources=True)
    names = {view.name for view in load_results(Study(tmp_path / "bundle")).tasks["t"].views if ".jpg" in view.name}
    assert names == {view.name for pair in task.resource_pairs for view in task.views_of(pair)}


def test_an_export_says_which_pictures_it_holds(tmp_path):
    make, notes = measured(tmp_path)[0], Notes()
    export(make.study.root, tmp_path / "public", notify=notes.note)
    assert f"t: the export holds {len(list(tmp_path.glob('public/previews/*')))} of its 80 pictures" in notes.text


def test_an_export_clears_what_a_killed_one_left(tmp_path):
    (tmp_path / ".export-killed" / "study").mkdir(parents=True)
    export(measured(tmp_path)[0].study.root, tmp_path / "public")
    assert not list(tmp_path.glob(".export-*"))


def test_an_export_that_outgrows_a_csv_file_keeps_the_table_as_parquet(tmp_path, monkeypatch):
    study, public = measured(tmp_path)[0].study.root, tmp_path / "public"
    export(study, public)
    monkeypatch.setattr("matchbench.study.tables.MAX_EXPORTED_CSV", (public / "tables/pairs.csv").stat().st_size - 1)
    export(study, public)
    merge([study], tmp_path / "working")
    kept, all_files = ({path.name for path in (root / "tables").iterdir()} for root in (public, tmp_path / "working"))
    assert all_files - kept == {"pairs.csv"} and verify(public)[1] == []
