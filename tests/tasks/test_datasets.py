"""`import dataset`, from a loopback server and from local copies."""

import hashlib
import io
import json
import os
import re
import shutil
import tarfile
import zipfile
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from loopback import serving
from matchbench import Options, UserError, archives, download_dataset, import_task
from matchbench.cli import main
from matchbench.files import sha256_bytes
from matchbench.matchers.catalogue import find_family
from matchbench.matchers.settings import read_changes, split_variant
from matchbench.runner.pictures import find_image_folder
from matchbench.tasks.datasets.entries import DATASETS
from matchbench.tasks.datasets.files import Download
from tasks.pixel_sources import write_sequences


def packed(files, suffix="zip"):
    data = io.BytesIO()
    if suffix == "zip":
        with zipfile.ZipFile(data, "w") as archive:
            for name, content in files.items():
                archive.writestr(name, content)
    else:
        with tarfile.open(fileobj=data, mode="w:gz") as archive:
            for name, content in files.items():
                member = tarfile.TarInfo(name)
                member.size = len(content)
                archive.addfile(member, io.BytesIO(content))
    return data.getvalue()


@pytest.fixture(scope="module")
def sequences(tmp_path_factory):
    """Two pairs, and one of the large sequences that papers leave out."""
    folder = write_sequences(tmp_path_factory.mktemp("hpatches"), ["i_dome", "v_wall", "v_talent"])
    (folder / "i_dome" / "noise").write_bytes(np.random.default_rng(0).bytes(300_000))  # so that it takes several reads
    return {f"release/{path.relative_to(folder)}": path.read_bytes() for path in folder.glob("*/*")}


@pytest.fixture(autouse=True)
def server(tmp_path, monkeypatch):
    """Every entry's addresses lead to it."""
    monkeypatch.setenv("MATCHBENCH_DATASETS", str(tmp_path / "cache"))
    with serving(b"", monkeypatch) as server:
        for name, entry in DATASETS.items():
            moved = tuple(file._replace(url=f"{server.url}/{file.name}") for file in entry.downloads)
            monkeypatch.setitem(DATASETS, name, replace(entry, downloads=moved))
        yield server


def offer(server, body, suffix="zip", checksum=None, **entry):
    server.body, file = body, Download(f"{server.url}/set.{suffix}", checksum)
    DATASETS["hpatches"] = replace(DATASETS["hpatches"], downloads=(file,), **{"pairs": 2, "check": False, **entry})


def imported(name, tmp_path, **options):
    return import_task("dataset", name, tmp_path / "study", "t", Options(**options), replace=True)[0].task


def kept(tmp_path):
    return [path for path in tmp_path.rglob("[!.]*") if path.is_file()]


@pytest.mark.parametrize(("suffix", "algorithm"), [("zip", "sha256"), ("tar.gz", "md5"), ("zip", None)])
def test_a_cut_download_goes_on_and_is_made_once(server, sequences, tmp_path, capsys, suffix, algorithm):
    body, server.script = packed(sequences, suffix), ["cut", 503, "cut"]
    offer(server, body, suffix, algorithm and hashlib.new(algorithm, body).hexdigest())
    task = imported("hpatches", tmp_path)
    assert capsys.readouterr().err.startswith("HPatches, 1.3 GB. Terms: MIT")
    assert len(server.seen) == 4 and server.seen[-1][1] > 0
    assert [(source.sha256, source.origin) for source in task.sources] == [
        (sha256_bytes(body), f"{server.url}/set.{suffix}")
    ]
    assert task.private and list(task.published().groups["label"]) == ["illumination", "viewpoint"]
    assert imported("hpatches", tmp_path) == task and len(server.seen) == 4
    assert find_image_folder(task, download_dataset(task.dataset)) == tmp_path / "cache/hpatches/set/release"


@pytest.mark.parametrize(
    ("checksum", "cause"), [("0" * 64, "its SHA-256 is"), ("0" * 32, "its MD5 is"), (None, "another kind of file")]
)
def test_a_wrong_file_is_not_kept(server, tmp_path, checksum, cause):
    offer(server, b"<title>Sign in</title>", checksum=checksum)
    with pytest.raises(UserError, match=cause):
        imported("hpatches", tmp_path)
    assert not kept(tmp_path)


def test_other_contents_are_refused_from_a_server_and_recorded_of_a_local_copy(server, sequences, tmp_path):
    offer(server, packed(sequences), contents="0" * 64)
    with pytest.raises(UserError, match="does not hold the published files"):
        imported("hpatches", tmp_path)
    assert "files differ" in imported("hpatches", tmp_path, images=tmp_path / "cache").description


@pytest.mark.parametrize("suffix", ["zip", "tgz"])
@pytest.mark.parametrize("name", ["../out", "a/../../../out", "..\\out", "{root}/out", "C:out"])
def test_an_archive_that_leads_out_of_its_folder_is_refused(server, tmp_path, name, suffix):
    offer(server, packed({"a/fine": b"1", name.format(root=tmp_path): b"2"}, suffix), suffix)
    with pytest.raises(UserError, match="leads out of its folder"):
        imported("hpatches", tmp_path)
    assert not kept(tmp_path)


def test_links_are_not_unpacked_and_damage_and_bombs_are_refused(tmp_path, monkeypatch):
    with tarfile.open(tmp_path / "a.tar", "w") as archive:
        link = tarfile.TarInfo("link")
        link.type, link.linkname = tarfile.SYMTYPE, str(tmp_path)
        archive.addfile(link)
        archive.addfile(tarfile.TarInfo("link/out"))
    archives.unpack(tmp_path / "a.tar", tmp_path / "a")
    assert not (tmp_path / "out").exists() and not (tmp_path / "a/link").is_symlink()
    whole = packed({"x": np.random.default_rng(0).bytes(99_999)}, "tgz")
    for body, limit, cause in ((whole[:50_000], 10**6, "damaged"), (whole, 1000, "past the limit")):
        monkeypatch.setattr(archives, "MAX_BYTES", limit)
        (tmp_path / "b.tgz").write_bytes(body)
        with pytest.raises(UserError, match=cause):
            archives.unpack(tmp_path / "b.tgz", tmp_path / "b")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a", "a.tar", "b.tgz"]


def test_offline_it_says_which_file_to_put_where(server, sequences, tmp_path):
    body, folder, server.script = packed(sequences), tmp_path / "cache" / "hpatches", [503] * 5
    offer(server, body, checksum=sha256_bytes(body))
    with pytest.raises(UserError) as refused:
        imported("hpatches", tmp_path)
    assert f"{server.url}/set.zip" in str(refused.value) and str(folder) in str(refused.value)
    (folder / "set.zip").write_bytes(body[:-1])
    with pytest.raises(UserError, match="is not the published file"):
        imported("hpatches", tmp_path)
    (folder / "set.zip").write_bytes(body)
    assert len(imported("hpatches", tmp_path).pairs) == 2 and len(server.seen) == 5 and (folder / "set.zip").exists()


def test_nothing_is_requested_before_the_terms_are_accepted(server, tmp_path):
    with pytest.raises(UserError, match="add --accept-terms"):
        imported("scannet1500", tmp_path)
    assert not server.seen
    with pytest.raises(UserError, match="its SHA-256 is"):
        imported("scannet1500", tmp_path, accept_terms=True)


def test_a_part_does_not_pass_for_the_whole(server, sequences, tmp_path):
    offer(server, packed(sequences), pairs=540)
    with pytest.raises(UserError, match="holds 2 pairs, and HPatches has 540"):
        imported("hpatches", tmp_path)
    assert imported("hpatches", tmp_path, pairs=2).title == "HPatches (2 of 540 pairs)"


def blank_images(folder, sizes):
    first = {}
    for name, size in sizes.items():
        (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
        if size in first:
            os.link(first[size], path)
        else:
            Image.new("1", size).save(first.setdefault(size, path), "PNG", compress_level=1)


def test_megadepths_list(shared_data, tmp_path):
    listed = json.loads((listing := shared_data / "paper_lists/megadepth_1500.json").read_text())
    sizes = {
        name: tuple(round(length) for length in np.multiply(pair[f"size{side}_hw"][::-1], pair[f"scale{side}"]))
        for pair in listed
        for side, name in enumerate(pair["pair_names"])
    }
    blank_images(tmp_path / "copy", sizes)
    shutil.copy(listing, tmp_path / "copy")
    task = imported("megadepth1500", tmp_path, images=tmp_path / "copy")
    assert len({view.name for view in task.views}) == 806 and task.private
    np.testing.assert_allclose(task.reference.poses, [np.ravel(pair["T_0to1"][:3]) for pair in listed], atol=1e-7)
    camera = task.reference.cameras[0]
    assert (camera.width, camera.height, camera.cx, camera.cy) == (1271, 953, 635, 476)


def test_scannets_list_has_the_colour_cameras_intrinsics(shared_data, tmp_path):
    shutil.copytree(
        shared_data / "paper_lists/scannet_test_1500", tmp_path / "copy/lists", copy_function=shutil.copyfile
    )
    listed = np.load(tmp_path / "copy/lists/test.npz")
    names = [f"scene{scene:04}_00/color/{frame}.jpg" for scene, _, *frames in listed["name"] for frame in frames]
    blank_images(tmp_path / "copy", dict.fromkeys(names, (1296, 968)))
    task = imported("scannet1500", tmp_path, images=tmp_path / "copy")
    np.testing.assert_allclose(task.reference.poses, listed["rel_pose"], atol=1e-7)
    camera = task.reference.cameras[[view.name[:9] for view in task.views].index("scene0711")]
    assert (camera.fx, camera.fy, camera.cx, camera.cy) == (1163.45, 1164.79, 653.626, 481.6)  # as SuperGlue lists it


@pytest.mark.parametrize("name", ["buddha", "strecha"])
def test_camera_files_give_the_poses_of_an_independent_list(shared_data, tmp_path, name):
    def by_pair(task):
        geometries = (task.geometry(pair, 512) for pair in range(len(task.pairs)))
        return {
            tuple(view.sha256 for view in task.views_of(pair)): [*g.T_0to1.ravel(), g.camera0.fx, g.camera1.cx]
            for pair, g in enumerate(geometries)
        }

    ours = by_pair(imported(name, tmp_path, images=shared_data / name, check=False))
    [(task, _)] = import_task("pairs", shared_data / name / "pairs.txt", tmp_path / "study", "u", Options(check=False))
    both = ours.keys() & (listed := by_pair(task)).keys()
    assert len(both) == {"buddha": 51, "strecha": 94}[name]
    np.testing.assert_allclose([ours[pair] for pair in both], [listed[pair] for pair in both], atol=2e-3)


def test_wxbs_roadscene_and_tum(shared_data, tmp_path):
    wxbs = imported("wxbs", tmp_path, images=shared_data / "wxbs").published()
    assert [len(pairs) for pairs in wxbs.groups["label"].values()] == [13, 5, 15]
    roads = imported("roadscene", tmp_path, images=shared_data / "roadscene", pairs=60)
    assert roads.title == "RoadScene (60 of 221 pairs)" and "differ" not in roads.description
    office = imported("tum_fr3_office", tmp_path / "other", images=shared_data / "tum_fr3_office", pairs=4)
    assert len(office.pairs) == 4 and not office.private


@pytest.mark.parametrize("entry", [entry for entry in DATASETS.values() if entry.protocol], ids=lambda e: e.name)
def test_each_protocol_is_shown_and_names_settings_that_exist(entry, capsys, request):
    with pytest.raises(SystemExit):
        main(["datasets", entry.name])
    shown = capsys.readouterr().out
    assert all(text in shown for text in (*entry.protocol.published, "not measured by matchbench", entry.terms))
    page = (request.config.rootpath / "docs/standard-tasks.md").read_text("utf-8")
    assert all(figures in page for figures in re.findall(r"[\d.]{4}/[\d./]{9}", entry.protocol.published[0]))
    options = dict(zip(entry.protocol.run[::2], entry.protocol.run[1::2], strict=True))
    family, settings = split_variant(options["--matchers"])
    assert read_changes(family, find_family(family).declared, settings)
