import re
import runpy
import shutil
import struct
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from matchbench.errors import UserError
from matchbench.geometry.metrics import pose_errors
from matchbench.tasks.colmap_model import MODELS, read_model
from tasks.sources import VIEW, assert_poses, digests, imported, noise, pose, poses_by_names, words, write_rows

# The second image barely moves from the first, and the last sees other points than the rest.
PLACES = {"a.png": 0, "b.png": 0.01, "sub/c.png": 1, "d.png": 2, "e.png": 3}
TRUTH = {name: pose((0, -0.1 * x, 0.02), (x, 0, 0)) for name, x in PLACES.items()}


def write_model(root, camera="SIMPLE_RADIAL 64 48 60 32 24 -0.05"):
    images, tracks = [["# Image list"]], {point: [] for point in range(10, 90)}
    for index, (name, T) in enumerate(TRUTH.items()):
        noise(root / "images" / name, seed=index)
        seen, back = range(50, 90) if name == "e.png" else range(10, 50), np.linalg.inv(T)
        images.append(
            [3 * index + 1, *words(Rotation.from_matrix(back[:3, :3]).as_quat(scalar_first=True), back[:3, 3]), 7, name]
        )
        images.append([*(f"1.5 2.5 {point}" for point in seen), "3 4 -1"])
        for position, point in enumerate(seen):
            tracks[point] += [3 * index + 1, position]
    images[1:1] = [[99, 1, 0, 0, 0, 5, 0, 0, 7, "unmatched.png"], []]
    folder = root / "sparse" / "0"
    write_rows(folder / "cameras.txt", [[7, camera]])
    write_rows(folder / "images.txt", images)
    write_rows(
        folder / "points3D.txt", [[point, point % 3, 0, 8, 0, 0, 0, 0.5, *track] for point, track in tracks.items()]
    )
    return folder


def as_binary(text, binary):
    binary.mkdir()
    pytest.importorskip("pycolmap").Reconstruction(text).write_binary(binary)
    return binary


def test_images_are_paired_by_shared_points_and_a_usable_baseline(tmp_path):
    write_model(tmp_path / "project")
    task = imported("colmap", tmp_path / "project")
    assert {"".join(Path(name).name[0] for name in names) for names in poses_by_names(task)} == {
        "ac",
        "ad",
        "bc",
        "bd",
        "dc",
    }
    assert_poses(task, TRUTH)
    camera = task.reference.cameras[0]
    assert (camera.fy, camera.cx, camera.cy, camera.distortion) == (60, 31.5, 23.5, (-0.05, 0, 0, 0))


def test_a_text_model_that_lost_its_blank_lines_or_gained_some_reads_the_same(tmp_path):
    folder = write_model(tmp_path)
    clean, text = imported("colmap", folder), (folder / "images.txt").read_text()
    (tmp_path / "images" / "sub").rename(tmp_path / "images" / "été 1")
    text = text.replace("sub/", "été 1/")
    for changed in (text.replace("\n\n", "\n"), "\ufeff" + text.replace("\n", "\r\n\r\n").replace("/", "\\")):
        (folder / "images.txt").write_bytes(changed.encode())
        assert digests(imported("colmap", folder)) == digests(clean)


def test_the_binary_form_gives_the_same_task_and_is_refused_when_cut_short(tmp_path):
    text = write_model(tmp_path)
    binary = as_binary(text, tmp_path / "binary")
    assert digests(imported("colmap", binary)) == digests(imported("colmap", text))
    for path in (binary / f"{name}.bin" for name in ("cameras", "images", "points3D")):
        whole = path.read_bytes()
        for damaged in (whole[:3], whole[: len(whole) // 2], whole[:-1], struct.pack("<Q", 2**62) + whole[8:]):
            path.write_bytes(damaged)
            with pytest.raises(UserError, match=f"{path.name} ends early"):
                read_model(binary)
        path.write_bytes(whole)


@pytest.mark.parametrize("model", MODELS)
def test_each_lens_projects_as_colmap_does_or_is_refused_by_name(tmp_path, model):
    pycolmap = pytest.importorskip("pycolmap")
    if not hasattr(pycolmap.CameraModelId, model):
        pytest.skip(f"this pycolmap has no {model}")
    theirs = pycolmap.Camera.create_from_model_name(7, model, 60, 64, 48)
    theirs.params = theirs.params + 0.01 * np.arange(1, len(theirs.params) + 1)
    text = write_model(tmp_path, " ".join([model, "64 48", *words(theirs.params)]))
    rays = np.array([[0.3, -0.2, 1], [-0.5, 0.1, 1]])
    for folder in (text, as_binary(text, tmp_path / "binary")):
        if MODELS[model][1] is None:
            with pytest.raises(UserError, match=f"'{model}' is not supported"):
                read_model(folder)
        else:
            np.testing.assert_allclose(
                read_model(folder).cameras[7].to_pixels(rays[:, :2]), theirs.img_from_cam(rays) - 0.5
            )


def test_the_documented_route_leads_from_frames_to_a_task(walk, tmp_path, monkeypatch):
    pytest.importorskip("pycolmap")
    folder, truth = walk
    shutil.copytree(folder, tmp_path / "frames")
    page = (Path(__file__).parents[2] / "docs" / "own-data.md").read_text("utf-8")
    (tmp_path / "script.py").write_text(re.search(r"```python\n(import pycolmap.*?)```", page, re.DOTALL)[1])
    monkeypatch.chdir(tmp_path)
    runpy.run_path("script.py")
    task = imported("colmap", tmp_path / "sparse" / "0", images=tmp_path / "frames", check=True)
    errors = [max(pose_errors(T, np.linalg.inv(truth[b]) @ truth[a])) for (a, b), T in poses_by_names(task).items()]
    assert len(errors) >= 15 and np.median(errors) < 3 and task.views[0].width == VIEW.width


def test_the_largest_model_of_a_project_is_taken_and_a_smaller_one_is_named_as_such(tmp_path):
    whole, notes = write_model(tmp_path), []
    expected = digests(imported("colmap", whole, study=tmp_path / "whole"))
    shutil.copytree(whole, whole.with_name("1"))
    (whole / "images.txt").write_text("".join((whole / "images.txt").read_text().splitlines(True)[:9]))
    assert digests(imported("colmap", tmp_path, notes, study=tmp_path / "s")) == expected
    assert "largest model" in notes[0] and "0 (4 images)" in notes[0]
    assert len(imported("colmap", whole, notes := [], study=tmp_path / "small").pairs) == 2
    assert "a larger model, of 6 images" in notes[0]


def write_rig(folder, moved):
    """c.png is taken by a second camera, together with a.png. `moved` holds the poses that images.txt lacks."""

    def fields(T):
        return words(Rotation.from_matrix(T[:3, :3]).as_quat(scalar_first=True), T[:3, 3])

    (folder / "cameras.txt").write_text("7 PINHOLE 64 48 60 60 32 24\n8 PINHOLE 64 48 60 60 32 24\n")
    (folder / "images.txt").write_text((folder / "images.txt").read_text().replace("7 sub/c", "8 sub/c"))
    back = {name: np.linalg.inv(T) for name, T in moved.items()}
    write_rows(folder / "rigs.txt", [["1 2 CAMERA 7 CAMERA 8 1", *fields(back["sub/c.png"] @ moved["a.png"])]])
    held = {
        "a.png": "2 CAMERA 7 1 CAMERA 8 7",
        "b.png": "1 CAMERA 7 4",
        "d.png": "1 CAMERA 7 10",
        "e.png": "1 CAMERA 7 13",
    }
    rows = [[frame, 1, *fields(back[name]), images] for frame, (name, images) in enumerate(held.items(), 1)]
    write_rows(folder / "frames.txt", [*rows, ["9 1 1 0 0 0 5 0 0 1 CAMERA 7 99"]])


@pytest.mark.parametrize("binary", [False, True])
def test_poses_come_from_frames_and_rigs_where_the_images_disagree(tmp_path, binary):
    folder, notes = write_model(tmp_path), []
    moved = TRUTH | {name: TRUTH[name] @ pose((0.2, 0, 0), (0, 0.1, 0)) for name in ("sub/c.png", "d.png")}
    if binary:
        stale = (as_binary(folder, tmp_path / "old") / "images.bin").read_bytes()
    write_rig(folder, moved)
    if binary:
        folder = as_binary(folder, tmp_path / "binary")
        (folder / "images.bin").write_bytes(stale)
    assert_poses(imported("colmap", folder, notes), moved)
    assert re.search(r"disagrees with frames.* 2 images", notes[0])


@pytest.mark.parametrize("part", ["cameras", "images", "points3D", "rigs"])
def test_a_model_is_told_which_part_it_lacks(tmp_path, part):
    write_rig(folder := write_model(tmp_path), TRUTH)
    (folder / f"{part}.txt").unlink()
    with pytest.raises(UserError, match=rf"lacks {part}\.txt \(the"):
        imported("colmap", tmp_path)
