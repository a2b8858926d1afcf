"""`import bag`."""

import io
import sys
from dataclasses import replace

import cv2
import numpy as np
import pytest
from PIL import Image

pytest.importorskip("rosbags", reason="needs the robot extra")

from matchbench import verify
from matchbench.errors import UserError
from matchbench.study.store import Study
from matchbench.tasks.calibration import read_calibration
from tasks.bags import SUFFIXES, recording
from tasks.sources import (
    MOUNT,
    SMALL,
    START,
    TYPED,
    VIEW,
    assert_poses,
    digests,
    imported,
    motion,
    pictures_of,
    pose,
    pose_file,
    poses_by_names,
    snapshot,
    words,
)

TIMES = np.arange(0.125, 3, 0.5)
POSE_TIMES = np.arange(0, 3.01, 0.05)
ARM = pose((0, 0.3, 0.1), (0.2, 0, 0.4))  # from a link to the body
BODY_TREE = ("body", "link", ARM), ("/link", "camera", np.linalg.inv(MOUNT @ ARM))
COLOUR = np.random.default_rng(0).integers(0, 256, (48, 64, 3), np.uint8)
DEEP = np.random.default_rng(0).integers(0, 4096, (48, 64), np.uint16)


def ns(seconds):
    return START * 10**9 + round(seconds * 1e9)


def truth(suffix=".png", folder=""):
    return {f"{folder}{ns(seconds)}{suffix}": motion(seconds) for seconds in TIMES}


def camera(bag, topic="/cam/image_raw", frame="camera", info=SMALL):
    for seconds in TIMES:
        bag.image(topic, ns(seconds), COLOUR + np.uint8(seconds * 8), "rgb8", frame)
        if info:
            bag.info(f"{topic.rpartition('/')[0]}/camera_info", ns(seconds), info, frame)


def own_poses(bag, topic="/pose", **more):
    for seconds in POSE_TIMES:
        bag.pose(topic, ns(seconds), motion(seconds) @ (MOUNT if more else np.eye(4)), **more)


def tree(bag):
    bag.tf(1, *BODY_TREE, topic="/tf_static")
    for seconds in POSE_TIMES:
        bag.tf(ns(seconds), ("world", "body", motion(seconds) @ MOUNT))


def written(tmp_path, *parts, storage="ros1", name="run", compression=None):
    path = tmp_path / f"{name}{SUFFIXES[storage]}"
    with recording(path, storage, compression) as bag:
        for part in parts:
            part(bag)
    return path


@pytest.mark.parametrize(
    ("storage", "compression"),
    [("ros1", None), ("ros1", "LZ4"), ("mcap", None), ("mcap", "STORAGE"), ("sqlite3", None), ("sqlite3", "FILE")],
)
def test_every_storage_gives_the_poses_at_the_header_stamps(tmp_path, storage, compression):
    path = written(tmp_path, camera, tree, storage=storage, compression=compression)
    path = path.rename(path.with_stem("run #1? 50%41 é"))
    task = imported("bag", path, study=tmp_path / "s")
    assert_poses(task, truth(), 1e-5)
    assert set(task.reference.cameras) == {SMALL} and tmp_path.name not in task.model_dump_json()
    if path.is_dir() and not compression:
        (path / "metadata.yaml").unlink()
        for source in (path, *path.iterdir()):
            assert digests(imported("bag", source, study=tmp_path / "s")) == digests(task)


def test_the_study_keeps_only_the_chosen_frames_and_needs_the_bag_no_more(tmp_path):
    path = written(tmp_path, camera, own_poses)
    task = imported("bag", path, study=tmp_path / "s", pairs=1)
    path.unlink()
    assert len(list((tmp_path / "s" / "images").iterdir())) == 2 and verify(tmp_path / "s")[1] == []
    for name, picture in pictures_of(tmp_path / "s", task).items():
        np.testing.assert_array_equal(picture, COLOUR + np.uint8(TIMES[list(truth()).index(name)] * 8))


@pytest.mark.parametrize("kind", ["PoseStamped", "PoseWithCovarianceStamped", "Odometry", "TransformStamped"])
def test_a_topic_of_a_bodys_poses_reaches_the_camera_through_tf(tmp_path, kind):
    def static(bag):
        bag.tf(1, *BODY_TREE, topic="/tf_static")

    def lost(bag):
        bag.pose("/pose", ns(1.01), ((0, 0, 0), (0, 0, 0, 0)), kind)

    path = written(tmp_path, camera, static, lost, lambda bag: own_poses(bag, kind=kind), storage="mcap")
    assert_poses(imported("bag", path), truth(), 1e-5)
    assert_poses(imported("bag", path, body_to_camera=",".join(words(MOUNT))), truth(), 1e-5)


def test_a_named_body_that_tf_does_not_tie_to_the_camera_needs_its_mount(tmp_path):
    path = written(tmp_path, camera, lambda bag: own_poses(bag, kind="Odometry"))
    with pytest.raises(UserError, match=r"from 'body' to 'camera'.*--body-to-camera"):
        imported("bag", path)
    assert_poses(imported("bag", path, body_to_camera=",".join(words(MOUNT))), truth(), 1e-5)


def test_a_chain_of_moving_links_is_followed_in_both_directions(tmp_path):
    """A map that corrects the odometry, a gimbal, and a marker that hangs from the body."""

    def links(bag):
        for step, seconds in enumerate(np.arange(0, 3.01, 0.025)):
            drift, gimbal = pose((0, 0, 0), (0, 0.05 * seconds, 0)), pose((0.1 * seconds, 0, 0), (0, 0, 0.1))
            body = motion(seconds) @ np.linalg.inv(gimbal)
            bag.tf(ns(seconds), ("odom", "body", np.linalg.inv(drift) @ body), ("body", "camera", gimbal))
            bag.pose("/mocap", ns(seconds), body @ ARM, "TransformStamped", child="marker")
            if step % 20 == 0:
                bag.tf(ns(seconds), ("map", "odom", drift), ("body", "marker", ARM))

    path = written(tmp_path, camera, links)
    with pytest.raises(UserError, match=r"several topics of poses.*--pose-topic: /mocap \(121 .*/tf \("):
        imported("bag", path)
    for topic in ("/tf", "mocap"):
        assert_poses(imported("bag", path, pose_topic=topic), truth(), 1e-5)
    drifting = {
        name: pose((0, 0, 0), (0, -0.05 * s, 0)) @ T for s, (name, T) in zip(TIMES, truth().items(), strict=True)
    }
    assert_poses(imported("bag", path, pose_topic="/tf", world_frame="odom"), drifting, 1e-5)


def test_the_check_names_the_frame_that_unnamed_poses_describe(walk, tmp_path):
    folder, poses = walk
    with recording(tmp_path / "run.bag") as bag:
        bag.tf(1, *BODY_TREE, topic="/tf_static")
        for step, (name, T) in enumerate(poses.items()):
            bag.compressed("/cam/image/compressed", ns(step), (folder / name).read_bytes(), "rgb8; png compressed bgr8")
            bag.info("/cam/camera_info", ns(step), VIEW)
            bag.pose("/pose", ns(step), T)
    with pytest.raises(UserError, match=r"those of camera \(--body-frame camera\) fit far better"):
        imported("bag", tmp_path / "run.bag", check=True, pairs=3)
    task = imported("bag", tmp_path / "run.bag", body_frame="camera")
    assert_poses(task, {f"{ns(step)}.png": T for step, T in enumerate(poses.values())}, 1e-5)


def test_poses_and_calibration_may_come_from_files(tmp_path):
    path = written(tmp_path, lambda bag: camera(bag, info=None), lambda bag: bag.tf(1, *BODY_TREE, topic="/tf_static"))
    with pytest.raises(UserError, match=r"no topic of CameraInfo.*--calibration"):
        imported("bag", path)
    with pytest.raises(UserError, match=r"no topic of poses.*--poses FILE"):
        imported("bag", path, intrinsics=TYPED)
    assert_poses(imported("bag", path, intrinsics=TYPED, poses=pose_file(tmp_path / "own.txt")), truth(), 1e-5)
    body = pose_file(tmp_path / "body.txt", mount=MOUNT)
    assert_poses(imported("bag", path, intrinsics=TYPED, poses=body, body_frame="body"), truth(), 1e-5)


def test_several_cameras_are_listed_and_depth_is_not_among_them(tmp_path):
    step, wide = pose((0, 0.02, 0), (0.3, 0, 0)), replace(SMALL, fx=50, lens="fisheye", distortion=(0.01, 0, 0, 0))

    def rig(bag):
        camera(bag, "/right/image_raw", "right", wide)
        bag.tf(1, ("camera", "right", step), topic="/tf_static")

    def depth(bag):
        bag.image("/cam/aligned_depth_to_color/image_raw", ns(1), DEEP, "16UC1")

    assert_poses(imported("bag", written(tmp_path, camera, depth, tree, name="rgbd")), truth(), 1e-5)
    path = written(tmp_path, camera, rig, depth, tree)
    with pytest.raises(UserError, match=r"--image-topic: /cam/image_raw \(6 Image\), /right/image_raw \(6 Image\)\.$"):
        imported("bag", path)
    with pytest.raises(UserError, match="holds depth maps"):
        imported("bag", path, image_topic="/cam/aligned_depth_to_color/image_raw")
    task = imported("bag", path, image_topic="/cam/image_raw", image_topic1="/right/image_raw")
    assert_poses(task, truth(folder="0/") | {name: T @ step for name, T in truth(folder="1/").items()}, 1e-5)
    assert {task.reference.cameras[pair.view1] for pair in task.pairs} == {wide}


def test_stereo_images_of_one_frame_need_the_second_cameras_place(tmp_path):
    path = written(tmp_path, camera, lambda bag: camera(bag, "/right/image_raw"), tree)
    topics, step = {"image_topic": "/cam/image_raw", "image_topic1": "/right/image_raw"}, pose((0, 0, 0), (0.3, 0, 0))
    with pytest.raises(UserError, match="--body-to-camera1"):
        imported("bag", path, **topics)
    task = imported("bag", path, **topics, body_to_camera1=",".join(words(np.linalg.inv(step) @ MOUNT)))
    assert_poses(task, truth(folder="0/") | {name: T @ step for name, T in truth(folder="1/").items()}, 1e-5)


def test_two_bags_and_the_parts_of_a_split_one(tmp_path):
    (tmp_path / "split").mkdir()
    written(tmp_path / "split", camera, name="run_0")
    written(tmp_path / "split", tree, name="run_1")
    task = imported("bag", tmp_path / "split", source1=written(tmp_path, camera, own_poses, storage="mcap"))
    assert_poses(task, truth(folder="0/") | truth(folder="1/"), 1e-5)
    written(tmp_path / "split", tree, name="other")
    with pytest.raises(UserError, match="different bags"):
        imported("bag", tmp_path / "split")


FLAT = np.full((48, 64, 3), (200, 120, 30), np.uint8)
LUMA, BLUE, RED = cv2.cvtColor(FLAT, cv2.COLOR_RGB2YUV_I420).ravel()[[0, 48 * 64, -1]]
GREY = np.dstack([(DEEP / 4095 * 255).round()] * 3)
ENCODED = {
    "bgr8": (COLOUR[..., ::-1], COLOUR),
    "rgba8": (np.dstack([COLOUR, COLOUR[..., 0]]), COLOUR),
    "bgra8": (np.dstack([COLOUR[..., ::-1], COLOUR[..., 0]]), COLOUR),
    "mono8": (COLOUR[..., 0], COLOUR[..., :1]),
    "mono16": (DEEP.astype(">u2"), GREY),
    "16UC1": (DEEP, GREY),
    "32FC1": (DEEP.astype(np.float32), GREY),
    "rgb16": ((COLOUR * (4095 / 255)).round().astype(np.uint16), COLOUR),
    "bayer_grbg8": (np.tile(np.uint8([[120, 200], [30, 120]]), (24, 32)), FLAT),
    "bayer_rggb16": (np.tile(np.uint16([[3212, 1927], [1927, 482]]), (24, 32)), FLAT),
    "yuv422": (np.tile(np.uint8([[BLUE, LUMA], [RED, LUMA]]), (48, 32, 1)), FLAT),
    "yuv422_yuy2": (np.tile(np.uint8([[LUMA, BLUE], [LUMA, RED]]), (48, 32, 1)), FLAT),
    "nv21": (np.vstack([np.full((48, 64), LUMA), np.tile(np.uint8([RED, BLUE]), (24, 32))]), FLAT),
}


@pytest.mark.parametrize("encoding", ENCODED)
def test_each_encoding_gives_its_picture(tmp_path, encoding):
    stored, expected = ENCODED[encoding]

    def images(bag):
        for seconds in TIMES:
            bag.image("/image", ns(seconds), stored, encoding, padding=4, height=48)

    bounds = (0, 4095) if stored.itemsize > 1 else None
    task = imported("bag", written(tmp_path, images, own_poses), study=tmp_path / "s", intrinsics=TYPED, bounds=bounds)
    for picture in pictures_of(tmp_path / "s", task).values():
        assert np.abs(picture - expected.astype(int)).max() <= (2 if encoding.startswith(("yuv", "nv")) else 0)


@pytest.mark.parametrize(
    ("format", "bayer"),
    [("jpeg", None), ("bayer_bggr8; jpeg compressed ", "BGGR"), ("bayer_bggr8; jpeg compressed mono8", None)],
)
def test_compressed_frames_are_kept_byte_for_byte(tmp_path, format, bayer):
    Image.fromarray(COLOUR[..., 0]).save(data := io.BytesIO(), "JPEG")

    def images(bag):
        for seconds in TIMES:
            bag.compressed("/image/compressed", ns(seconds), data.getvalue(), format)

    task = imported("bag", written(tmp_path, images, own_poses), study=tmp_path / "s", intrinsics=TYPED)
    assert {path.read_bytes() for path in Study(tmp_path / "s").image_paths(task)} == {data.getvalue()}
    assert task.views[0].decoding.bayer == bayer


def test_camera_info_gives_the_region_and_for_rectified_images_the_projection(tmp_path):
    turn = pose((0.02, 0.05, 0), (0, 0, 0))
    whole = replace(
        SMALL, width=200, height=150, fx=121, fy=122.5, cx=83, cy=77, lens="radtan", distortion=(-0.1, 0, 0, 0)
    )

    def images(bag):
        for topic in ("/cam/image_raw", "/cam/image_rect_color"):
            camera(bag, topic, info=None)
        bag.info(
            "/cam/camera_info", 1, whole, R=turn[:3, :3], P=replace(whole, fx=100), binning=2, roi=(20, 30, 96, 128)
        )

    path = written(tmp_path, images, own_poses)
    raw, rectified = (imported("bag", path, image_topic=f"/cam/image_{kind}") for kind in ("raw", "rect_color"))
    assert raw.reference.cameras[0] == replace(SMALL, lens="radtan", distortion=whole.distortion)
    assert rectified.reference.cameras[0] == replace(SMALL, fx=50)
    assert_poses(rectified, {name: T @ turn.T for name, T in truth().items()}, 1e-5)


def each_image(write):
    return lambda bag: [write(bag, ns(seconds)) for seconds in TIMES]


@pytest.mark.parametrize(
    ("part", "cause"),
    [
        (each_image(lambda bag, t: bag.image("/cam/image", 0, COLOUR, "rgb8", arrival=t)), "header stamps"),
        (each_image(lambda bag, t: bag.image("/cam/image", t, COLOUR, "8SC3")), "encoding '8SC3'"),
        (each_image(lambda bag, t: bag.image("/cam/image", t, COLOUR, "rgb8", height=50)), "does not fit 64 x 50"),
        (
            each_image(lambda bag, t: bag.image("/cam/image", t, COLOUR[:40], "rgb8")),
            r"run\.bag.cam.image.\d+\.png is 64 x 40",
        ),
        (each_image(lambda bag, t: bag.compressed("/cam/image", t, b"\0\0\0\1", "h264")), "compressed as 'h264'"),
        (lambda bag: camera(bag, info=replace(SMALL, fx=70)), "changes during the recording"),
        (lambda bag: (camera(bag), bag.tf(1, ("a", "camera", ARM), ("b", "camera", ARM))), "the parents a and b"),
    ],
)
def test_a_bag_that_cannot_be_used_is_refused_with_its_cause(tmp_path, part, cause):
    with pytest.raises(UserError, match=cause):
        imported("bag", written(tmp_path, part, own_poses, lambda bag: bag.info("/cam/camera_info", 1, SMALL)))


@pytest.mark.parametrize("storage", SUFFIXES)
def test_a_cut_off_bag_is_named_and_leaves_the_study_as_it_was(tmp_path, storage):
    path = written(tmp_path, camera, tree, storage=storage)
    imported("bag", path, study=tmp_path / "s")
    before, file = snapshot(tmp_path / "s"), next(path.glob("run*")) if path.is_dir() else path
    whole = file.read_bytes()
    for share in (0, 0.01, 0.5, 0.97):
        file.write_bytes(whole[: int(share * len(whole))])
        for study in ("s", "new"):
            with pytest.raises(UserError, match=r"run.* cut off.*can repair"):
                imported("bag", path, study=tmp_path / study)
    assert snapshot(tmp_path / "s") == before and not (tmp_path / "new").exists()


def test_the_missing_extra_is_named(tmp_path, monkeypatch):
    path = written(tmp_path, camera)
    monkeypatch.setitem(sys.modules, "rosbags.typesys", None)
    with pytest.raises(UserError, match=r"robot extra \(pip install .rosbags"):
        imported("bag", path)


@pytest.mark.parametrize("storage", ["ros1", "mcap"])
def test_a_real_flight_as_a_bag_gives_the_poses_and_pixels_of_its_folder(shared_data, tmp_path, storage):
    mav0 = shared_data / "euroc_v1_01" / "mav0"
    calibration = read_calibration(mav0 / "cam0" / "sensor.yaml")
    with recording(path := tmp_path / f"flight{SUFFIXES[storage]}", storage) as bag:
        bag.tf(1, ("imu", "cam0", np.linalg.inv(calibration.T_body_to_camera)), topic="/tf_static")
        for line in (mav0 / "state_groundtruth_estimate0" / "data.csv").read_text().splitlines()[1:]:
            x, y, z, w, *vector = map(float, line.split(",")[1:8])
            bag.tf(int(line.split(",")[0]), ("world", "imu", ((x, y, z), (*vector, w))))
        for file in sorted((mav0 / "cam0" / "data").iterdir()):
            bag.image("/cam0/image_raw", int(file.stem), np.asarray(Image.open(file).convert("L")), "mono8", "cam0")
            bag.info("/cam0/camera_info", int(file.stem), calibration.camera, "cam0")
    folder, task = imported("euroc", mav0, study=tmp_path / "a"), imported("bag", path, study=tmp_path / "b")
    assert len(task.pairs) == 100 and task.reference.cameras == folder.reference.cameras
    assert [(a[:-4], b[:-4]) for a, b in poses_by_names(task)] == [(a[:-4], b[:-4]) for a, b in poses_by_names(folder)]
    np.testing.assert_allclose(task.reference.poses, folder.reference.poses, atol=1e-8)
    pictures = pictures_of(tmp_path / "a", folder).values(), pictures_of(tmp_path / "b", task).values()
    assert all(np.array_equal(one, other) for one, other in zip(*pictures, strict=True))
