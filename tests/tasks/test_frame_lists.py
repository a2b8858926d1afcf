"""Which images a folder or list gives, and that depth maps are not among them."""

import cv2
import numpy as np
import pytest
from PIL import Image

from matchbench.errors import UserError
from tasks.sources import (
    START,
    TYPED,
    VIEW,
    assert_poses,
    frames,
    imported,
    pair_fields,
    pose_file,
    tum_row,
    write_rows,
)

TIMES = np.arange(0.125, 4, 0.5)


def depth_map(path, kind="holes"):
    """A floor, a wall and a box, as a sensor or a renderer gives them."""
    rows, columns = np.indices((48, 64))
    metres = np.minimum(4 + columns / 100, 60 / (rows + 1.0))
    if kind == "holes":
        metres[:, :4] = 0
    path.parent.mkdir(parents=True, exist_ok=True)
    cv2.imwrite(str(path), metres.astype(np.float32) if kind == "float" else (1000 * metres).astype(np.uint16))
    return path


@pytest.mark.parametrize(
    ("colour", "depth"), [("frame{}.jpg", "depth{}.png"), ("{}.jpg", "{}.png"), ("{}_c.png", "{}_b.png")]
)
def test_depth_maps_beside_photographs_are_left_out(tmp_path, colour, depth):
    truth, notes = frames(tmp_path, lambda seconds: colour.format(f"{int(seconds * 2):06}"), TIMES), []
    for index in range(len(TIMES)):
        depth_map(tmp_path / depth.format(f"{index:06}"))
    source = write_rows(tmp_path / "poses.txt", [tum_row(index, T) for index, T in enumerate(truth.values())])
    task = imported("trajectory", source, notes, intrinsics=TYPED)
    assert {view.name for view in task.views} == truth.keys() and "Left out 8 depth maps" in " ".join(notes)
    assert_poses(task, truth)


@pytest.mark.parametrize("folder", ["depth", "b"])
@pytest.mark.parametrize(
    "row",
    [
        "{t} {colour} {late} {depth}",
        "{late} {depth} {t} {colour}",
        "{late} {depth}\n{t} {colour}",
        "{depth},{colour},{t}",
    ],
)
def test_a_list_gives_the_photographs_and_their_own_times(tmp_path, row, folder):
    truth = frames(tmp_path, lambda seconds: f"a/{seconds}.png", TIMES)
    lines = []
    for seconds in TIMES:
        depth = depth_map(tmp_path / folder / f"{seconds}.png").relative_to(tmp_path)
        lines.append(
            [row.format(t=START + seconds, late=START + seconds + 0.1, colour=f"a/{seconds}.png", depth=depth)]
        )
    listing = write_rows(tmp_path / "associations.txt", lines)
    assert_poses(imported("trajectory", pose_file(tmp_path / "poses.txt"), images=listing, intrinsics=TYPED), truth)


@pytest.mark.parametrize(
    ("name", "kind", "cause"),
    [
        ("depth/{}.png", "holes", "by its name"),
        ("a/{}.depth.png", "holes", "by its name"),
        ("a/{}.png", "holes", "seems to be a depth map"),
        ("a/{}.png", "rendered", "seems to be a depth map"),
        ("a/{}.tiff", "float", "seems to be a depth map"),
    ],
)
def test_depth_maps_alone_are_refused_in_any_format(tmp_path, name, kind, cause):
    names = [name.format(START + seconds) for seconds in TIMES]
    paths = [depth_map(tmp_path / name, kind) for name in names]
    listing = write_rows(tmp_path / "list.txt", zip(START + TIMES, names, strict=True))
    for images in (paths[0].parent, listing):
        with pytest.raises(UserError, match=cause):
            imported("trajectory", pose_file(tmp_path / "poses.txt"), images=images, intrinsics=TYPED)
    with pytest.raises(UserError, match=cause):
        imported("pairs", write_rows(tmp_path / "p.txt", [pair_fields(*names[:2])]))


def test_a_divers_photographs_are_no_depth_maps(tmp_path):
    truth = frames(tmp_path, lambda seconds: f"depth_12m_{START + seconds}.jpg", TIMES)
    assert_poses(imported("trajectory", pose_file(tmp_path / "poses.txt"), intrinsics=TYPED), truth)


def test_bounds_say_that_smooth_frames_are_photographs(tmp_path):
    depth_map(tmp_path / "a.png", "rendered")
    task = imported("pairs", write_rows(tmp_path / "p.txt", [pair_fields("a.png", "a.png")]), bounds=(1000, 4000))
    assert task.views[0].decoding.bounds == (1000, 4000)


@pytest.mark.parametrize("kind", ["thermal", "low contrast", "black border", "mosaic"])
def test_photographs_of_sixteen_bits_still_import(walk, tmp_path, kind):
    grey = np.asarray(Image.open(next(walk[0].glob("*.png"))).convert("L"), float)
    noise = np.random.default_rng(0).normal(0, 3, grey.shape)
    counts = 7000 + cv2.GaussianBlur(grey, None, 2) * (1 if kind == "low contrast" else 20) + noise
    if kind == "black border":
        counts[:, :30] = 0
    if kind == "mosaic":
        counts = grey * 16 * np.tile([[0.5, 1], [1, 0.7]], (VIEW.height // 2, VIEW.width // 2))
    (tmp_path / "depth_study").mkdir()
    cv2.imwrite(str(tmp_path / "depth_study" / "depth_camera_ir.png"), counts.astype(np.uint16))
    source = write_rows(tmp_path / "p.txt", [pair_fields(*["depth_study/depth_camera_ir.png"] * 2, None, VIEW, VIEW)])
    assert imported("pairs", source).views[0].decoding.bounds


def test_two_cameras_in_one_folder_are_not_mixed(tmp_path):
    truth = frames(tmp_path, lambda seconds: f"{START + seconds}_right.png", TIMES)
    frames(tmp_path, lambda seconds: f"{START + seconds}_left.png", TIMES)
    with pytest.raises(UserError, match=r"two images share each time.*_left\.png and .*_right\.png"):
        imported("trajectory", pose_file(tmp_path / "poses.txt"), intrinsics=TYPED)
    assert_poses(
        imported("trajectory", tmp_path / "poses.txt", images=tmp_path / "*_right.png", intrinsics=TYPED), truth
    )


@pytest.mark.parametrize(
    "name", ["{s}_{ns:09}.png", "{s}-{ns}.png", "img_{s}_{ms:03}.png", "{s}.{ns:09}_cam0.png", "cam1_{s}{ns:09}.jp2"]
)
def test_a_name_gives_its_time_in_one_part_or_two(tmp_path, name):
    def named(seconds):
        return name.format(s=START + int(seconds), ns=round(seconds % 1 * 1e9), ms=round(seconds % 1 * 1e3))

    truth = frames(tmp_path, named, TIMES - 0.1)
    assert_poses(imported("trajectory", pose_file(tmp_path / "poses.txt"), intrinsics=TYPED), truth)


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("", "{id} {t} {name}"),
        ("", "{t},{id},{name}"),
        ("", "{t} cam0 {name} {exposure}"),
        ("", "{name};{t};{exposure}"),
        ("", "{s} {ns} {name}"),
        ("", "{s}{ns:09} {t} {exposure} {name}"),
        ("", '"{t}","{name}","right/{name}"'),
        ("arrival,timestamp,file", "{late},{t},{name}"),
        ("# arrival sec nanosec file", "{late} {s} {ns} {name}"),
    ],
)
def test_a_lists_further_columns_are_passed_over(tmp_path, header, row):
    truth = frames(tmp_path, lambda seconds: f"{seconds * 8:.0f} of May.png", TIMES)
    lines = [
        row.format(
            id=i,
            t=START + s,
            late=START + s + 0.2,
            s=START + int(s),
            ns=round(s % 1 * 1e9),
            name=name,
            exposure=i % 3 + 0.5,
        )
        for i, (s, name) in enumerate(zip(TIMES, truth, strict=True))
    ]
    listing = write_rows(tmp_path / "list.txt", [[header], *([line] for line in lines)])
    assert_poses(imported("trajectory", pose_file(tmp_path / "poses.txt"), images=listing, intrinsics=TYPED), truth)


def test_two_times_in_a_row_need_a_header(tmp_path):
    truth = frames(tmp_path, times=TIMES)
    listing = write_rows(tmp_path / "list.txt", zip(START + TIMES, START + TIMES + 0.2, truth, strict=True))
    with pytest.raises(UserError, match="Add a header"):
        imported("trajectory", pose_file(tmp_path / "poses.txt"), images=listing, intrinsics=TYPED)
