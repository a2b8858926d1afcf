"""`trajectory` and `euroc`, the choice of pairs, and the check of the poses."""

import shutil

import numpy as np
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from matchbench.errors import UserError
from matchbench.tasks.choice import Track, choose, limits_for
from matchbench.tasks.frame_lists import read_frame_list
from matchbench.tasks.options import Options
from tasks.sources import (
    MOUNT,
    SMALL,
    START,
    TYPED,
    VIEW,
    assert_poses,
    digests,
    frames,
    imported,
    motion,
    noise,
    pair_fields,
    pose,
    pose_file,
    poses_by_names,
    tum_row,
    words,
    write_rows,
)

RENDERED = f"{VIEW.fx},{VIEW.fy},{VIEW.cx},{VIEW.cy}"


def kalibr_camera(**more):
    lens = {
        "intrinsics": [60.5, 61.25, 31.5, 23.5],
        "distortion_model": "equidistant",
        "distortion_coeffs": [0.01, 0, 0, 0],
    }
    return {"camera_model": "pinhole", "resolution": [64, 48], **lens, **more}


@pytest.mark.parametrize("unit", [1e3, 1e6, 1e9])
def test_poses_are_interpolated_to_frames_named_in_any_unit(tmp_path, unit):
    truth = frames(tmp_path, lambda seconds: f"frame_{round((START + seconds) * unit)}.png")
    task = imported("trajectory", pose_file(tmp_path / "poses.txt"), intrinsics=TYPED, pairs=20)
    assert len(task.pairs) == 20 and set(task.reference.cameras) == {SMALL}
    assert_poses(task, truth)


def test_a_list_gives_times_and_an_offset_moves_them(tmp_path):
    truth = frames(tmp_path, lambda seconds: f"my frames/{seconds * 8:.0f}.png")
    listed = write_rows(
        tmp_path / "list.txt", [[START + 0.125 + index / 2 - 0.3, name] for index, name in enumerate(truth)]
    )
    assert_poses(
        imported("trajectory", pose_file(tmp_path / "poses.txt"), images=listed, intrinsics=TYPED, time_offset=0.3),
        truth,
    )


@pytest.mark.parametrize(
    "row", ["1,700,000,000.125\ta b.png", "a b.png;1700000000,125", "1700000000.125 a b.png 7 d.png"]
)
def test_a_frame_list_reads_the_same_in_any_spelling(tmp_path, row):
    _, names, stamps, *_ = read_frame_list(write_rows(tmp_path / "list.txt", [["Frames of today"], [row]]))
    assert (names, stamps.tolist()) == (["a b.png"], [START + 0.125])


def test_kitti_poses_go_with_the_images_in_counting_order(tmp_path):
    truth = frames(tmp_path, lambda seconds: f"{seconds * 2:.0f}.png", np.arange(0, 8, 0.5))
    source = write_rows(tmp_path / "00.txt", [words(T[:3]) for T in truth.values()])
    assert_poses(imported("trajectory", source, intrinsics=TYPED), truth)
    (tmp_path / "3.png").unlink()
    with pytest.raises(UserError, match=r"15 images.*16 poses"):
        imported("trajectory", source, intrinsics=TYPED)


def test_frame_numbers_are_not_taken_for_seconds(tmp_path):
    truth = frames(tmp_path, lambda seconds: f"{seconds * 2:06.0f}.png", np.arange(0, 8, 0.5))
    rows = [tum_row(index / 2, T) for index, T in enumerate(truth.values())]
    assert_poses(imported("trajectory", write_rows(tmp_path / "poses.txt", rows), intrinsics=TYPED), truth)
    with pytest.raises(UserError, match="names are not times"):
        imported("trajectory", write_rows(tmp_path / "poses.txt", rows[1:]), intrinsics=TYPED)


def test_frames_in_a_gap_or_outside_the_poses_are_left_out_and_counted(tmp_path):
    truth, notes = frames(tmp_path), []
    source = pose_file(tmp_path / "poses.txt", [*np.arange(1, 3.01, 0.05), *np.arange(5, 8, 0.05)])
    task = imported("trajectory", source, notes, intrinsics=TYPED)
    assert {view.name for view in task.views} == {*list(truth)[2:6], *list(truth)[10:]}
    assert "10 of 16 frames" in notes[1] and "2 lie before" in notes[1] and "4 lie between" in notes[1]
    assert len(imported("trajectory", source, intrinsics=TYPED, max_gap=2.0).views) == 14


def test_keyframes_are_not_interpolated(tmp_path):
    truth = frames(tmp_path)
    task = imported("trajectory", pose_file(tmp_path / "poses.txt", np.arange(0.125, 8, 1)), intrinsics=TYPED)
    assert {view.name for view in task.views} == set(list(truth)[::2])


def test_a_pose_file_reads_the_same_as_a_spreadsheet_saves_it(tmp_path):
    frames(tmp_path)
    clean = pose_file(tmp_path / "poses.txt")
    rows = [
        line.replace(".", ",").split() for line in ["Time TX TY TZ QX QY QZ QW", *clean.read_text().splitlines()[::-1]]
    ]
    shuffled = [";".join(row[index] for index in (7, 4, 5, 6, 0, 1, 2, 3)) for row in rows]
    (tmp_path / "saved.csv").write_bytes("\r\n".join(["\ufeffRun 3;;;;;;;", *shuffled, ";;;;;;;"]).encode())
    assert (
        len({digests(imported("trajectory", path, intrinsics=TYPED)) for path in (clean, tmp_path / "saved.csv")}) == 1
    )


def test_a_comment_that_names_the_columns_gives_their_order(tmp_path):
    truth = frames(tmp_path)
    rows = [tum_row(name[:-4], T, scalar_first=True) for name, T in truth.items()]
    source = write_rows(tmp_path / "poses.txt", [["# each line: time [s] x y z qw qx qy qz"], *rows])
    assert_poses(imported("trajectory", source, intrinsics=TYPED), truth)


def test_body_poses_need_the_mount_and_kalibr_supplies_it_with_the_clock(tmp_path):
    truth = frames(tmp_path, lambda seconds: f"{START + seconds - 0.025:.3f}.png")
    source, calibration = pose_file(tmp_path / "poses.txt", mount=MOUNT), tmp_path / "chain.yaml"
    calibration.write_text(yaml.dump({"cam0": kalibr_camera(T_cam_imu=MOUNT.tolist(), timeshift_cam_imu=0.025)}))
    with pytest.raises(UserError, match="--body-to-camera calibration"):
        imported("trajectory", source, calibration=calibration)
    assert_poses(imported("trajectory", source, calibration=calibration, body_to_camera="calibration"), truth, 1e-5)
    for mount in (",".join(words(MOUNT)), str(write_rows(tmp_path / "mount.txt", MOUNT[:3]))):
        assert_poses(
            imported("trajectory", source, intrinsics=TYPED, body_to_camera=mount, time_offset=0.025), truth, 1e-5
        )


def test_a_second_camera_of_the_rig_gives_the_second_images(tmp_path):
    step = pose((0, 0.02, 0), (-0.3, 0, 0))
    truth = {f"left/{name}": T for name, T in frames(tmp_path / "left").items()}
    truth |= {f"right/{name}": T @ np.linalg.inv(step) for name, T in frames(tmp_path / "right").items()}
    (tmp_path / "chain.yaml").write_text(
        yaml.dump({"cam0": kalibr_camera(), "cam1": kalibr_camera(T_cn_cnm1=step.tolist())})
    )
    rig = {"images": tmp_path / "left", "images1": tmp_path / "right", "calibration": tmp_path / "chain.yaml"}
    source = pose_file(tmp_path / "poses.txt")
    with pytest.raises(UserError, match="--body-to-camera1"):
        imported("trajectory", source, **rig, camera="cam0", camera1="cam1")
    task = imported("trajectory", source, **rig, camera="cam0", camera1="cam1", body_to_camera1="calibration")
    assert {(a[0], b[0]) for a, b in poses_by_names(task)} == {("l", "r")}
    assert_poses(task, truth)
    both = imported("trajectory", source, **rig, camera="cam0", camera1="cam1", body_to_camera="calibration")
    assert digests(both) == digests(task)


def test_euroc_reads_its_layout(tmp_path):
    sensor = tmp_path / "V1" / "mav0" / "cam0"
    truth = frames(sensor / "data", lambda seconds: f"{round((START + seconds) * 1e9)}.png")
    write_rows(sensor / "data.csv", [["#timestamp [ns]", "filename"], *([name[:-4], name] for name in truth)], ",")
    (sensor / "sensor.yaml").write_text(yaml.dump(kalibr_camera(T_BS={"data": np.linalg.inv(MOUNT).ravel().tolist()})))
    header = "#timestamp, p_RS_R_x [m], p_RS_R_y [m], p_RS_R_z [m], q_RS_w [], q_RS_x [], q_RS_y [], q_RS_z [], v"
    rows = [[*tum_row(START * 10**9 + step * 10**7, motion(step / 100) @ MOUNT, True), 0] for step in range(800)]
    for lines in (rows, [[header], *rows]):
        write_rows(sensor.parent / "state_groundtruth_estimate0" / "data.csv", lines, ",")
        assert_poses(imported("euroc", tmp_path / "V1"), truth)
    with pytest.raises(UserError, match="one camera's folder"):
        imported("euroc", tmp_path / "V1", images=sensor / "data", camera1="cam1")


def test_a_camera_that_only_turns_gives_no_pairs_and_says_why(tmp_path):
    frames(tmp_path)
    rows = [tum_row(START + step / 20, pose((0, step / 400, 0), (0.001 * (step % 3), 0, 0))) for step in range(161)]
    with pytest.raises(UserError, match=r"No pairs.*too short a baseline"):
        imported("trajectory", write_rows(tmp_path / "poses.txt", rows), intrinsics=TYPED)


@given(st.integers(0, 1000), st.floats(0.3, 30), st.floats(0, 0.3))
def test_chosen_pairs_are_distinct_spread_and_from_easy_to_hard(seed, speed, sway):
    times = np.arange(600) / 10
    way = speed * np.interp(times, (0, 10, 40, 60), (0, 10, 10, 30))  # half of the time is a stop
    track = Track(SMALL, times, np.array([pose((0, sway * np.sin(d / speed), 0), (0, 0, d)) for d in way]))
    options = Options(pairs=40, seed=seed)
    limits = limits_for(track, track, options)
    chosen, _ = choose(track, track, limits, options)
    first, second = way[np.transpose(chosen)]
    baselines = np.abs(second - first) / limits.max_baseline
    assert len({frozenset(pair) for pair in chosen}) == 40 and limits.max_baseline == pytest.approx(3 * speed, rel=0.06)
    assert 0.15 < baselines.min() < 0.35 and 0.7 < baselines.max() <= 1 + 1e-6
    assert np.histogram(first, 5, (0, way[-1]))[0].min() >= 5
    assert (
        chosen
        == choose(track, track, limits, options)[0]
        != choose(track, track, limits, Options(pairs=40, seed=seed + 1))[0]
    )


@pytest.mark.parametrize(
    ("invert", "scalar_first", "advice"),
    [
        (True, False, "add --invert-poses\\) fit"),
        (False, True, "and the poses in the other quaternion order \\(--quaternion wxyz"),
        (True, True, "--invert-poses.*wxyz"),
    ],
)
def test_a_misread_trajectory_stops_the_import_with_advice(walk, tmp_path, invert, scalar_first, advice):
    folder, truth = walk
    rows = [tum_row(name[:-4], np.linalg.inv(T) if invert else T, scalar_first) for name, T in truth.items()]
    source, notes = write_rows(tmp_path / "poses.txt", rows), []
    given = {"images": folder, "intrinsics": RENDERED, "check": True, "pairs": 5}
    with pytest.raises(UserError, match=advice):
        imported("trajectory", source, **given)
    assert not list(tmp_path.glob("study*"))
    mended = imported(
        "trajectory", source, notes, **given, invert_poses=invert, quaternion="wxyz" if scalar_first else None
    )
    assert_poses(mended, truth)
    assert notes[-1].startswith("Checked the poses")


@pytest.mark.parametrize("count", [1, 4])
def test_an_inverted_list_stops_the_import(walk, tmp_path, count):
    folder, truth = walk
    names, notes = list(truth), []
    rows = [
        pair_fields(a, b, np.linalg.inv(truth[a]) @ truth[b], VIEW, VIEW)
        for a, b in zip(names[:count], names[2:], strict=False)
    ]
    source = write_rows(tmp_path / "p.txt", rows)
    with pytest.raises(UserError, match="inverse poses \\(add --invert-poses\\) fit far better"):
        imported("pairs", source, images=folder, check=True)
    assert_poses(imported("pairs", source, notes, images=folder, check=True, invert_poses=True), truth)
    assert notes[-1].startswith("Checked the poses")


def test_an_inverted_mount_stops_the_import(walk, tmp_path):
    folder, truth = walk
    source = write_rows(tmp_path / "poses.txt", [tum_row(name[:-4], T @ MOUNT) for name, T in truth.items()])
    mount = ",".join(words(np.linalg.inv(MOUNT)))
    with pytest.raises(UserError, match="inverse of --body-to-camera"):
        imported("trajectory", source, images=folder, intrinsics=RENDERED, body_to_camera=mount, check=True, pairs=4)


def test_across_modalities_each_camera_is_checked_against_itself(walk, tmp_path):
    folder, truth = walk
    shutil.copytree(folder, tmp_path / "visible")
    for seed, name in enumerate(truth):
        noise(tmp_path / "thermal" / name, (VIEW.width, VIEW.height), seed)
    rows, notes = [tum_row(name[:-4], np.linalg.inv(T)) for name, T in truth.items()], []
    given = {
        "images": tmp_path / "visible",
        "images1": tmp_path / "thermal",
        "intrinsics": RENDERED,
        "check": True,
        "pairs": 3,
    }
    with pytest.raises(UserError, match=r"within one camera.*--invert-poses"):
        imported("trajectory", write_rows(tmp_path / "poses.txt", rows), **given)
    imported("trajectory", tmp_path / "poses.txt", notes, **given, invert_poses=True)
    assert "within one camera" in notes[-2] and "across the two cameras" in notes[-1]


def test_frames_from_one_and_poses_from_zero_are_not_paired_by_number(tmp_path):
    truth = frames(tmp_path, lambda seconds: f"{seconds * 2 + 1:06.0f}.png", np.arange(0, 8, 0.5))
    source = write_rows(tmp_path / "poses.txt", [tum_row(index, T) for index, T in enumerate(truth.values())])
    with pytest.raises(UserError, match="numbered from 1, and as many poses from 0"):
        imported("trajectory", source, intrinsics=TYPED)
    listing = write_rows(tmp_path / "frames.txt", enumerate(truth))
    assert_poses(imported("trajectory", source, intrinsics=TYPED, images=listing), truth)


@pytest.mark.parametrize("uptime_s", [2, 61, 1500, 52340, 400_000])
def test_nanoseconds_since_boot_are_told_by_their_spacing(tmp_path, uptime_s):
    truth = frames(tmp_path, lambda seconds: f"{round((uptime_s + seconds) * 1e9)}.png")
    rows = [tum_row(round((uptime_s + step / 100) * 1e9), motion(step / 100)) for step in range(800)]
    assert_poses(imported("trajectory", write_rows(tmp_path / "poses.txt", rows), intrinsics=TYPED), truth)


def test_a_unit_that_cannot_be_told_is_asked_for(tmp_path):
    truth = frames(tmp_path, lambda seconds: f"{round((520 + seconds) * 1e6)}.png")
    rows = [tum_row(round((520 + step / 100) * 1e6), motion(step / 100)) for step in range(800)]
    with pytest.raises(UserError, match="--time-unit"):
        imported("trajectory", write_rows(tmp_path / "poses.txt", rows), intrinsics=TYPED)
    assert_poses(imported("trajectory", tmp_path / "poses.txt", intrinsics=TYPED, time_unit="us"), truth)


def test_a_header_gives_the_quaternions_order_whatever_it_calls_the_time(tmp_path):
    truth = frames(tmp_path)
    rows = [tum_row(name[:-4], T, scalar_first=True) for name, T in truth.items()]
    source = write_rows(tmp_path / "poses.csv", [["when,x,y,z,qw,qx,qy,qz"], *rows], ",")
    assert_poses(imported("trajectory", source, intrinsics=TYPED), truth)


def test_typed_decimal_commas_do_not_become_more_terms(tmp_path):
    frames(tmp_path)
    with pytest.raises(UserError, match="decimal commas"):
        imported("trajectory", pose_file(tmp_path / "poses.txt"), intrinsics=TYPED, distortion="-0,28;0,07;0;0")
