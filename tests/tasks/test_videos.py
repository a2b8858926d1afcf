"""A video as --images."""

from fractions import Fraction

import numpy as np
import pytest
from PIL import Image

from matchbench.errors import UserError
from tasks.sources import (
    SMALL,
    START,
    TYPED,
    assert_poses,
    frames,
    imported,
    motion,
    pictures_of,
    pose_file,
    tum_row,
    words,
    write_rows,
)

av = pytest.importorskip("av", reason="needs the robot extra")

UNEVEN_MS = np.cumsum([0, *np.random.default_rng(0).integers(1, 4, 79) * 40])  # a camera that drops frames
SCENE = np.asarray(Image.fromarray(np.random.default_rng(0).integers(0, 256, (12, 50, 3), np.uint8)).resize((200, 48)))


def write_video(path, codec="libx264", layout="yuv420p", times_ms=UNEVEN_MS, rotation=None, **options):
    with av.open(str(path), "w", options={"movflags": "faststart"}) as container:
        stream = container.add_stream(codec, 25, options={"g": "12", **options})
        stream.width, stream.height, stream.pix_fmt = 64, 48, layout
        if rotation:
            stream.set_display_rotation(rotation)
        for index, time in enumerate(times_ms):
            pixels = np.ascontiguousarray(SCENE[:, index : index + 64])
            deep = layout == "gray16le"
            frame = av.VideoFrame.from_ndarray(
                pixels[..., 0] * np.uint16(16) if deep else pixels, layout if deep else "rgb24"
            )
            frame.pts, frame.time_base = int(time // 40), Fraction(1, 25)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def played(path, layout="rgb24"):
    """Each frame's time and pixels, from decoding the whole video."""
    with av.open(str(path)) as container:
        return {f"{i:06}.png": (f.time, f.to_ndarray(format=layout)) for i, f in enumerate(container.decode(video=0))}


@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [
        ("a.mp4", "libx264", {}),
        ("rtp:é #1.MKV", "libx264", {"x264-params": "open-gop=1"}),
        ("a.ts", "libx264", {}),
        ("a.mov", "libx265", {"x265-params": "log-level=none:keyint=12"}),
        ("a.avi", "mpeg4", {}),
    ],
)
@pytest.mark.parametrize("pairs", [3, 40])
def test_frames_have_their_own_times_and_the_pixels_of_a_whole_decoding(tmp_path, name, codec, options, pairs):
    video = write_video(tmp_path / name, codec, **options)
    source, whole = pose_file(tmp_path / "poses.txt"), played(video)
    task = imported(
        "trajectory", source, study=tmp_path / "s", images=video, intrinsics=TYPED, time_offset=START, pairs=pairs
    )
    start = whole["000000.png"][0]
    assert_poses(task, {name: motion(start + ms / 1e3) for name, ms in zip(whole, UNEVEN_MS, strict=True)}, 1e-5)
    assert len(task.pairs) == pairs and len(list((tmp_path / "s" / "images").iterdir())) == len(task.views)
    for name, picture in pictures_of(tmp_path / "s", task).items():
        np.testing.assert_array_equal(picture, whole[name][1])


def test_sixteen_bit_video_keeps_its_counts(tmp_path):
    video = write_video(tmp_path / "a.mkv", "ffv1", "gray16le")
    given = {"images": video, "intrinsics": TYPED, "time_offset": START, "pairs": 2, "bounds": (0, 16 * 255)}
    task = imported("trajectory", pose_file(tmp_path / "poses.txt"), study=tmp_path / "s", **given)
    for name, picture in pictures_of(tmp_path / "s", task).items():
        np.testing.assert_array_equal(picture[..., 0], SCENE[:, int(name[:6]) :][:, :64, 0])


@pytest.mark.skipif(not hasattr(av.VideoStream, "set_display_rotation"), reason="this PyAV cannot write a rotation")
@pytest.mark.parametrize(("rotation", "turns"), [(90, 1), (-90, 3)])
def test_a_phones_rotation_is_applied_where_the_calibration_needs_it(tmp_path, rotation, turns):
    video, source = write_video(tmp_path / "a.mp4", rotation=rotation), pose_file(tmp_path / "poses.txt")
    for camera, applied in ((SMALL, 0), (SMALL.turned(turns), turns)):
        typed, study = ",".join(words([camera.fx, camera.fy, camera.cx, camera.cy])), tmp_path / str(applied)
        task = imported("trajectory", source, study=study, images=video, intrinsics=typed, time_offset=START, pairs=1)
        for name, picture in pictures_of(study, task).items():
            np.testing.assert_array_equal(picture, np.rot90(played(video)[name][1], applied))


def test_poses_go_with_the_frames_in_order_or_by_number(tmp_path):
    truth = {f"{index:06}.png": motion(ms / 1e3) for index, ms in enumerate(UNEVEN_MS)}
    given = {"images": write_video(tmp_path / "a.mp4"), "intrinsics": TYPED, "pairs": 5}
    assert_poses(imported("trajectory", write_rows(tmp_path / "kitti.txt", map(words, truth.values())), **given), truth)
    keyframes = write_rows(tmp_path / "keys.txt", [tum_row(index, T) for index, T in enumerate(truth.values())][::4])
    with pytest.raises(UserError, match="--time-unit: frames"):
        imported("trajectory", keyframes, **given)
    assert_poses(imported("trajectory", keyframes, time_unit="frames", **given), truth)
    with pytest.raises(UserError, match=r"frames run from 0\.000.*--time-offset"):
        imported("trajectory", pose_file(tmp_path / "poses.txt"), **given)


def test_a_video_pairs_with_a_folder(tmp_path):
    truth = frames(tmp_path / "stills") | {f"{index:06}.png": motion(ms / 1e3) for index, ms in enumerate(UNEVEN_MS)}
    second = {"images1": write_video(tmp_path / "a.mp4"), "time_offset1": START, "pairs": 5, "study": tmp_path / "s"}
    task = imported(
        "trajectory", pose_file(tmp_path / "poses.txt"), images=tmp_path / "stills", intrinsics=TYPED, **second
    )
    assert_poses(task, truth, 1e-5)
    assert len(pictures_of(tmp_path / "s", task)) == len(task.views)


@pytest.mark.parametrize("share", [0, 0.05, 0.6])
def test_a_cut_off_video_is_named(tmp_path, share):
    video = write_video(tmp_path / "a.mp4")
    video.write_bytes(video.read_bytes()[: int(share * video.stat().st_size)])
    with pytest.raises(UserError, match=r"a\.mp4 (is cut off|has no video)"):
        imported("trajectory", pose_file(tmp_path / "poses.txt"), images=video, intrinsics=TYPED, time_offset=START)
    assert not list(tmp_path.glob("study*"))


@pytest.mark.parametrize("name", ["a.h264", "a.avi"])
def test_a_video_with_no_times_of_its_own_is_refused(tmp_path, name):
    with pytest.raises(UserError, match="does not store the time of each frame"):
        imported("trajectory", pose_file(tmp_path / "poses.txt"), images=write_video(tmp_path / name), intrinsics=TYPED)
