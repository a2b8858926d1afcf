"""Poses in the forms that tools write them, and what other files are told."""

import io
import json
import pickle
import zipfile
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from matchbench.errors import UserError
from matchbench.tasks.posefiles import read_poses
from tasks.sources import MOUNT, SMALL, START, TYPED, assert_poses, frames, imported, motion, tum_row, words, write_rows

TIMES = np.arange(0.125, 4, 0.5)
ROS_POSE = ",".join(
    f"field.pose.pose.{part}"
    for part in (
        "position.x",
        "position.y",
        "position.z",
        "orientation.x",
        "orientation.y",
        "orientation.z",
        "orientation.w",
    )
)
TABLES = {
    "EuRoC's state": ("#time(ns),px,py,pz,qw,qx,qy,qz,vx,vy,vz", "{ns},{p},{w},{q},0.4,0,0", {}),
    "rostopic": (
        f"%time,field.header.seq,field.header.stamp,field.header.frame_id,{ROS_POSE},field.twist.linear.x",
        "{late},{i},{ns},map,{p},{q},{w},0.4",
        {},
    ),
    "seconds and nanoseconds": ("counter,sec,nsec,x,y,z,qx,qy,qz,qw", "{i},{s},{fraction},{p},{q},{w}", {}),
    "pandas": (",qw,qx,qy,qz,x,y,z,timestamp,remark", '{i},{w},{q},{p},{t},"fine, so far"', {}),
    "as wide as a matrix": ("num,t,x,y,z,qx,qy,qz,qw,a,b,c", "{i},{t},{p},{q},{w},1,,0", {}),
    "a comment with spaces": ("# time x y z qw qx qy qz", "{t},{p},{w},{q}", {}),
    "a position by other names": ("time,east,north,up,qw,qx,qy,qz", "{t},{p},{w},{q}", {}),
    "VINS": ("", "{ns},{p},{w},{q},0.4,0,0,", {"quaternion": "wxyz"}),
    "unnamed and as wide as a matrix": ("", "{t},{p},{q},{w},0.4,0,0,7", {"quaternion": "xyzw"}),
    "seven columns": ("", "{p},{q},{w}", {}),
    "seven columns, scalar first": ("", "{p},{w},{q}", {"quaternion": "wxyz"}),
    "seven named columns": ("qw,qx,qy,qz,tx,ty,tz", "{w},{q},{p}", {}),
    "a time and a matrix": ("", "{t},{rows}", {}),
    "stacked 4 x 4": ("", "{stacked}\n0 0 0 1\n", {}),
    "stacked 3 x 4": ("", "{stacked}", {}),
    "Open3D's log": ("", "{i} {i} 9\n{stacked}\n0 0 0 1", {}),
}


def table(form):
    header, row, _ = TABLES[form]
    lines = [header]
    for i, seconds in enumerate(TIMES):
        T, ns = motion(seconds), START * 10**9 + round(seconds * 1e9)
        t, *values = tum_row(START + seconds, T)
        parts = {"p": ",".join(values[:3]), "q": ",".join(values[3:6]), "w": values[6], "rows": ",".join(words(T[:3]))}
        times = {"t": t, "ns": ns, "late": ns + 2 * 10**8, "s": ns // 10**9, "fraction": ns % 10**9}
        lines.append(row.format(i=i, stacked="\n".join(" ".join(words(line)) for line in T[:3]), **parts, **times))
    return "\n".join(lines) + "\n"


@pytest.mark.parametrize("form", TABLES)
def test_each_form_of_table_gives_the_same_poses(tmp_path, form):
    truth, text = frames(tmp_path, times=TIMES), table(form)
    quoted = "\r\n".join(",".join(f'"{cell}"' for cell in line.split(",")) for line in text.splitlines())
    for saved in (text, *([quoted] if "," in text and " " not in text else [])):
        (tmp_path / "poses.csv").write_bytes(saved.encode())
        assert_poses(imported("trajectory", tmp_path / "poses.csv", intrinsics=TYPED, **TABLES[form][2]), truth, 1e-5)


def test_an_unnamed_quaternion_order_is_said(tmp_path):
    frames(tmp_path, times=TIMES)
    imported("trajectory", write_rows(tmp_path / "p.txt", [[table("seven columns")]]), notes := [], intrinsics=TYPED)
    assert "read as x y z w" in notes[0]


def test_rows_that_name_their_images_go_with_those(tmp_path):
    truth = frames(tmp_path, times=TIMES)
    rows = [["file x y z qx qy qz qw"], *(tum_row(name, truth[name]) for name in sorted(truth, key=lambda n: n[::-1]))]
    assert_poses(imported("trajectory", write_rows(tmp_path / "p.txt", rows), intrinsics=TYPED), truth)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("num,t,x,y,qx,qy,qz,qw\n0,1.5,0,0,0,0,0,1\n1,2.5,1,0,0,0,0,1", "the header lacks z"),
        (table("VINS"), "--quaternion xyzw or wxyz"),
        (table("seconds and nanoseconds").partition("\n")[2], "10 fields.*Add a header"),
        (table("seconds and nanoseconds").replace("sec,nsec", "a,b"), "which column is the time"),
        (table("as wide as a matrix").replace("a,b", "tx,b"), "x and tx name the same"),
        (table("as wide as a matrix").partition("\n")[2].replace(",,", ",2,"), "no header names the columns"),
        (table("seven named columns").partition("\n")[2], "last four are not of length 1"),
        ("0 1 2 3 10 20 90\n1 2 2 3 10 20 91\n", "Euler angles"),
        (table("stacked 4 x 4").rsplit("\n", 4)[0], "ends inside a matrix"),
        ("0 1 2 3\n1 2 2 3\n2 3 2 3\n", "needs a rotation"),
        (table("EuRoC's state")[:-90], "line 9: this row has"),
    ],
)
def test_a_doubtful_table_is_refused_with_the_way_forward(tmp_path, text, cause):
    with pytest.raises(UserError, match=cause):
        read_poses(write_rows(tmp_path / "p.txt", [[text]]))


@settings(max_examples=200)
@given(st.sampled_from(list(TABLES)), st.integers(0, 2000), st.integers(0, 60), st.text(',;"\n 0.e#x', max_size=3))
def test_a_damaged_table_is_read_or_refused_and_never_crashes(tmp_path_factory, form, at, cut, inserted):
    text, path = table(form), tmp_path_factory.getbasetemp() / "damaged.txt"
    path.write_text(text[: at % len(text)] + inserted + text[at % len(text) + cut :])
    with suppress(UserError):
        trajectory = read_poses(path, TABLES[form][2].get("quaternion")).trajectory
        assert np.isfinite(trajectory.at(trajectory.times_s)).all()


@pytest.mark.parametrize(
    ("image", "file"), [("frame-{:06}.color.jpg", "frame-{:06}.pose.txt"), ("color/{}.jpg", "pose/{}.txt")]
)
def test_each_image_takes_the_matrix_of_its_number(tmp_path, image, file):
    truth, notes = frames(tmp_path, lambda seconds: image.format(int(seconds * 2) * 5), TIMES), []
    for index, T in enumerate(truth.values()):
        path = write_rows(tmp_path / file.format(5 * index), np.full((4, 4), -np.inf) if index == 3 else T)
    write_rows(path.with_name("camera-intrinsics.txt"), np.eye(3))
    images = (tmp_path / image).parent
    task = imported("trajectory", path.parent, notes, study=tmp_path / "s", images=images, intrinsics=TYPED)
    assert len(task.views) == 7 and "Left out 1 poses" in notes[0]
    assert_poses(task, {name.rpartition("/")[2]: T for name, T in truth.items()})


def test_transforms_json_gives_poses_names_and_cameras(tmp_path):
    truth = frames(tmp_path, lambda seconds: f"images/{seconds * 8:.0f}.png", TIMES)
    listed = [
        {"file_path": f"./{name}", "transform_matrix": (T @ np.diag([1, -1, -1, 1])).tolist(), "fl_x": 60.5 + i % 2}
        for i, (name, T) in enumerate(truth.items())
    ]
    lens = {"camera_model": "OPENCV", "fl_y": 61.25, "cx": 32, "cy": 24, "w": 64, "h": 48}
    (source := tmp_path / "transforms.json").write_text(json.dumps({**lens, "frames": listed[::-1]}))
    task = imported("trajectory", source)
    assert_poses(task, truth)
    for view, camera in zip(task.views, task.reference.cameras, strict=True):
        assert camera == replace(SMALL, fx=60.5 + list(truth).index(view.name) % 2)
    typed = imported("trajectory", source, images=tmp_path / "images", intrinsics=TYPED)
    assert_poses(typed, {name.removeprefix("images/"): T for name, T in truth.items()})
    assert set(typed.reference.cameras) == {SMALL}


def test_tum_vis_layout(tmp_path):
    root, sensor = tmp_path / "room", tmp_path / "room" / "mav0" / "cam1"
    truth = frames(sensor / "data", lambda seconds: f"{round((START + seconds) * 1e9)}.png", TIMES)
    write_rows(sensor / "data.csv", [["#timestamp [ns]", "filename"], *([name[:-4], name] for name in truth)], ",")
    rows = [tum_row(START * 10**9 + step * 10**7, motion(step / 100) @ MOUNT, True) for step in range(400)]
    poses = write_rows(root / "mav0" / "mocap0" / "data.csv", rows, ",")
    with pytest.raises(UserError, match=r"camchain\.yaml. Add --calibration"):
        imported("euroc", root, camera="cam1")
    typed = {"intrinsics": TYPED, "body_to_camera": ",".join(words(MOUNT)), "study": tmp_path / "typed"}
    assert_poses(imported("euroc", root, camera="cam1", **typed), truth, 1e-5)
    assert_poses(imported("trajectory", poses, images=sensor / "data.csv", quaternion="wxyz", **typed), truth, 1e-5)
    lens = {"intrinsics": [60.5, 61.25, 31.5, 23.5], "distortion_coeffs": [0] * 4}
    chain = {"cam0": lens | {"T_cam_imu": np.eye(4).tolist()}, "cam1": lens | {"T_cam_imu": MOUNT.tolist()}}
    write_rows(root / "dso" / "camchain.yaml", [[yaml.dump(chain)]])
    assert_poses(imported("euroc", root, camera="cam1"), truth, 1e-5)


def saved(write):
    write(data := io.BytesIO())
    return data.getvalue()


def workbook(file):
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("[Content_Types].xml", "<Types/>")


@pytest.mark.parametrize(
    ("content", "seems"),
    [
        (saved(lambda file: np.savez(file, K=np.eye(3))), "NumPy archives and arrays are not read"),
        (saved(lambda file: np.save(file, np.eye(3))), "NumPy"),
        (saved(workbook), "a spreadsheet. Export it as CSV"),
        (pickle.dumps({"K": 1}), "pickle"),
        (b"#ROSBAG V2.0\nE\0\0\0\xff", "import bag"),
        (b"\x89MCAP0\r\n\1", "import bag"),
        (b"\0\0\0\x20ftypisom\xff", "a video.*--images"),
        (np.eye(4).tobytes(), "a binary file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_binary_file_is_named_for_what_it_is_wherever_it_is_given(tmp_path, content, seems):
    (path := tmp_path / "file").write_bytes(content)
    source = write_rows(tmp_path / "p.txt", [[table("seven columns")]])
    for format, file, options in [
        ("pairs", path, {}),
        ("csv", path, {}),
        ("trajectory", path, {"intrinsics": TYPED}),
        ("trajectory", source, {"calibration": path}),
        ("trajectory", source, {"intrinsics": TYPED, "images": path}),
    ]:
        with pytest.raises(UserError, match=seems) as refused:
            imported(format, file, **options)
        assert "UTF-8" not in str(refused.value)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("p.txt", "0 1 2".encode("utf-16"), "Save it as UTF-8"),
        ("p.txt", "# été".encode("latin-1"), "Save it as UTF-8"),
        ("p.json", b'{"poses": [1, 2]}', "is JSON, and not a list of poses"),
        ("p.txt", b'{"poses": [1, 2]}', "seems to be JSON"),
        ("p.yaml", b"%YAML:1.0\nfx: 1", "--calibration"),
        ("images.txt", b"# Image list with two lines\n1 1 0 0 0 0 0 0 1 a.png", "import colmap"),
    ],
)
def test_other_text_is_named_for_what_it_is(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(UserError, match=cause):
        imported("trajectory", tmp_path / name, intrinsics=TYPED)
