import hashlib
import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest

from made_up import Maker
from matchbench import verify
from matchbench.cli.site import site as site_command
from matchbench.errors import UserError
from matchbench.study.join import join
from matchbench.study.results import load_results
from matchbench_site import build, build_site
from matchbench_site.columns import COLUMNS


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def small(root, **about):
    make = Maker(root)
    task = make.task("t", pairs=3, **about)
    make.scores(task, make.matcher("m"), 128, "native", make.platform("p"), errors=[1, 2, 30])
    return make, task


def test_the_same_study_gives_the_same_bytes_wherever_it_lies(study, site, tmp_path):
    shutil.copytree(study.parent, tmp_path / "moved")
    build_site(tmp_path / "moved" / "study", tmp_path / "site")
    assert contents(tmp_path / "site") == contents(site)


@pytest.mark.parametrize("folder", [".", "downloads"])
def test_checksums_list_every_file(site, folder):
    files = contents(site / folder)
    listed = dict(line.split("  ")[::-1] for line in files.pop("SHA256SUMS").decode().splitlines())
    assert listed == {name: hashlib.sha256(data).hexdigest() for name, data in files.items()}


def test_downloads_hold_the_tables_and_explain_every_column(site):
    columns = set()
    for name in ("accuracy", "resources", "pairs", "configurations"):
        text, parquet = pd.read_csv(site / f"downloads/{name}.csv"), pd.read_parquet(site / f"downloads/{name}.parquet")
        assert text.shape == parquet.shape
        assert set(text.matcher) == {"'=1+1", "classic", "net"}
        columns |= set(text)
    assert columns == set(COLUMNS)


def test_no_file_names_a_local_path(study, site):
    assert not [name for name, data in contents(site).items() if str(study.parents[1]).encode() in data]


def test_a_task_made_private_leaves_nothing_of_itself_behind(tmp_path):
    make, task = small(tmp_path)
    out = tmp_path / "site"
    build_site(make.study.root, out)
    assert list(out.glob("pictures/*")) and list(out.glob("data/points/*"))
    assert b'"fx"' in (out / "downloads/manifest.json").read_bytes()
    make.put(task.model_copy(update={"private": True}))
    build_site(make.study.root, out)
    assert not (out / "pictures").exists() and not (out / "data/points").exists()
    (published,) = json.loads((out / "downloads/manifest.json").read_bytes())["tasks"]
    assert list(published["reference"]) == ["digest"]
    assert [view["sha256"] for view in published["views"]] == [view.sha256 for view in task.views]


def test_the_command_says_which_pictures_the_site_holds(tmp_path, capsys):
    make, _ = small(tmp_path)
    make.task("secret", pairs=1, private=True)
    site_command(make.study.root, tmp_path / "site")
    said = capsys.readouterr().out
    assert "t: the site holds 6 of its 6 pictures" in said and "secret is private, so the site holds none" in said


def test_changed_and_missing_images_are_not_published(tmp_path):
    make, _ = small(tmp_path)
    first, *others = sorted(make.images.rglob("*.jpg"))
    for path in others:
        shutil.copy(first, path)
    first.unlink()
    build_site(make.study.root, tmp_path / "site")
    assert not (tmp_path / "site/pictures").exists()
    assert "no pictures" in (tmp_path / "site/index.html").read_text("utf-8")


def test_a_failed_build_changes_nothing(site, tmp_path, monkeypatch):
    make, _ = small(tmp_path)
    out = shutil.copytree(site, tmp_path / "site")

    def full_disk(*arguments):
        raise OSError("No space left on device")

    monkeypatch.setattr(build, "write_pages", full_disk)
    for folder in (out, tmp_path / "new"):
        with pytest.raises(OSError, match="No space"):
            build_site(make.study.root, folder)
    assert contents(out) == contents(site)
    assert not (tmp_path / "new").exists()


def test_a_build_interrupted_while_moving_in_puts_the_old_site_back(site, tmp_path, monkeypatch):
    make, _ = small(tmp_path)
    out, replace = shutil.copytree(site, tmp_path / "site"), Path.replace

    def interrupted(source, target):
        if source.name == "tables.html" and target == out / "tables.html":
            raise KeyboardInterrupt
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", interrupted)
    with pytest.raises(KeyboardInterrupt):
        build_site(make.study.root, out)
    assert contents(out) == contents(site)


KILLED_BUILDS = """
import os, shutil, sys
from pathlib import Path
from matchbench_site import build_site

study, old, *outs = map(Path, sys.argv[1:])
for renames, out in enumerate(outs):
    shutil.copytree(old, out)
    if not os.fork():
        calls, replace = iter(range(renames, -1, -1)), os.replace
        os.replace = lambda *paths: replace(*paths) if next(calls) else os._exit(9)
        build_site(study, out)
        os._exit(0)
    assert os.wait()[1]
"""


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
def test_a_build_recovers_from_one_that_was_killed_at_any_of_its_first_renames(site, tmp_path):
    make, _ = small(tmp_path)
    outs = [tmp_path / f"site{renames}" for renames in range(4)]
    subprocess.run([sys.executable, "-c", KILLED_BUILDS, make.study.root, site, *outs], check=True)
    for out in (tmp_path / "fresh", *outs):
        build_site(make.study.root, out)
        assert contents(out) == contents(tmp_path / "fresh")


def test_two_builds_at_once_take_turns(tmp_path):
    make, _ = small(tmp_path)
    with ThreadPoolExecutor() as pool:
        list(pool.map(build_site, [make.study.root] * 3, [tmp_path / "site"] * 3))
    assert verify(tmp_path / "site")[1] == []


def test_a_site_is_not_written_into_a_study(tmp_path):
    study = small(tmp_path)[0].study.root.rename(tmp_path / "data")
    for out in (study, tmp_path):
        with pytest.raises(UserError, match="which is a study"):
            build_site(study, out)


def test_a_rebuild_removes_only_its_own_files(site, tmp_path):
    make, _ = small(tmp_path)
    out = shutil.copytree(site, tmp_path / "site")
    edited = next(out.glob("data/points/*")).relative_to(out).as_posix()
    mine = {"CNAME": b"mine", "pictures/holiday.jpg": b"mine", edited: b"mine"}
    for name, data in {**mine, "../outside": b"mine"}.items():
        (out / name).write_bytes(data)
    with (out / "SHA256SUMS").open("a") as listing:
        listing.write(f"{hashlib.sha256(b'mine').hexdigest()}  ../outside\n")
    build_site(make.study.root, out)
    build_site(make.study.root, tmp_path / "fresh")
    assert contents(out) == contents(tmp_path / "fresh") | mine
    assert (tmp_path / "outside").exists()


@pytest.mark.parametrize("name", ["index.html", "SHA256SUMS", "static", "data/study.js/notes.txt"])
def test_someone_elses_file_is_never_replaced(tmp_path, name):
    make, _ = small(tmp_path)
    path = tmp_path / "site" / name
    path.parent.mkdir(parents=True)
    path.write_text(f"{'0' * 64}  index.html\n")
    before = contents(tmp_path / "site")
    with pytest.raises(UserError, match="did not write"):
        build_site(make.study.root, tmp_path / "site")
    assert contents(tmp_path / "site") == before


@pytest.mark.parametrize("folder", ["scores", "points"])
def test_a_damaged_study_is_refused_by_name(tmp_path, folder):
    make, _ = small(tmp_path)
    (path,) = (make.study.root / folder).iterdir()
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(UserError, match=f"{path.name}.*matchbench run"):
        build_site(make.study.root, tmp_path / "site")


def test_a_study_without_results_is_refused(tmp_path):
    make = Maker(tmp_path)
    make.task("t", pairs=1)
    with pytest.raises(UserError, match="no current results"):
        build_site(make.study.root, tmp_path / "site")


def test_a_platforms_own_out_of_memory_is_never_hidden_by_borrowed_accuracy(tmp_path):
    make, task = small(tmp_path)
    slot, board = (make.matcher("m"), 128, "native"), make.platform("board")
    make.scores(task, *slot, board, status="oom")
    make.resources(task, *slot, board, **make.costs(board, 1, 128))
    assert [row.status for row in join(load_results(make.study), ["opencv"])["t", "board", "opencv"]] == ["oom"]
