"""Times 100 pairs from a 10 GB bag and from a 30-minute video, and reports peak memory. It needs 11 GB of disk.

python tests/benchmarks/robot_data.py [ros1] [mcap] [sqlite3] [video] [long-gop]

The camera slides along a bent wall, so the check of the poses has real matches to work on.
"""

import multiprocessing
import os
import sys
import tempfile
from fractions import Fraction
from pathlib import Path

import cv2
import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1]))

from benchmarks.importing import START, measure
from matchbench.geometry.camera import Camera
from tasks.sources import pose, tum_row, write_rows

RATE = 30
BAG_CAMERA = Camera(1280, 720, 900, 900, 639.5, 359.5)
VIDEO_CAMERA = Camera(1920, 1080, 1350, 1350, 959.5, 539.5)
LOOP = 750  # frames, after which the wall repeats
SPEED_M_S = 0.3


def frames(camera):
    """Each row of the picture shows the wall at its own distance, from 3 to 5 m."""
    rows, columns = np.indices((camera.height, camera.width), np.float32)
    depth = 4 + np.sin(rows / camera.height * 7)
    scale = 2250 / (LOOP * SPEED_M_S / RATE)  # texels a metre
    generator = np.random.default_rng(0)
    layers = [cv2.resize(generator.normal(0, 30, (n, n, 3)), (2250, 2250), interpolation=2) for n in (20, 90, 280)]
    wall = (128 + sum(layers)).clip(0, 255).astype(np.uint8)
    across, down = (columns - camera.cx) / camera.fx * depth * scale, rows * 1100 / camera.height
    return lambda index: cv2.remap(wall, across + index % LOOP * 2250 / LOOP, down, 1, borderMode=cv2.BORDER_WRAP)


def place(seconds):
    return pose((0, 0, 0), (SPEED_M_S * seconds, 0, 0))


def write_bag(path, storage):
    from tasks.bags import recording

    frame, count = frames(BAG_CAMERA), 10**10 // (BAG_CAMERA.width * BAG_CAMERA.height * 3) + 1
    with recording(path, storage) as bag:
        bag.tf(1, ("body", "camera", np.eye(4)), topic="/tf_static")
        for tick in range(count * 7):
            stamp = START * 10**9 + tick * 10**9 // (7 * RATE)
            bag.tf(stamp, ("world", "body", place(tick / 7 / RATE)))
            if tick % 7 == 0:
                bag.image("/camera/image_raw", stamp, frame(tick // 7), "rgb8")
                bag.info("/camera/camera_info", stamp, BAG_CAMERA)


def write_video(path, keyframe_interval):
    """Encodes one loop of the wall, and repeats its packets."""
    import av

    frame, packets = frames(VIDEO_CAMERA), []
    with av.open(str(path), "w") as container:
        options = {"g": str(keyframe_interval), "preset": "veryfast", "b": "8M", "x264-params": "scenecut=0"}
        stream = container.add_stream("libx264", RATE, options=options)
        stream.width, stream.height = VIDEO_CAMERA.width, VIDEO_CAMERA.height
        container.start_encoding()
        for index in range(LOOP):
            picture = av.VideoFrame.from_ndarray(frame(index), "rgb24")
            picture.pts, picture.time_base = index, Fraction(1, RATE)
            packets += stream.encode(picture)
        packets += stream.encode()
        for start in range(0, 30 * 60 * RATE, LOOP):
            for packet in packets:
                copy = av.Packet(bytes(packet))
                copy.stream, copy.time_base, copy.is_keyframe = stream, packet.time_base, packet.is_keyframe
                copy.pts, copy.dts = packet.pts + start, packet.dts + start
                container.mux(copy)


def written(write, path, setting):
    """In another process, whose memory the import does not inherit. Then drops the files from the page cache."""
    process = multiprocessing.Process(target=write, args=(path, setting))
    process.start()
    process.join()
    os.sync()
    files = list(path.iterdir()) if path.is_dir() else [path]
    for file in files:
        with file.open("rb") as opened:
            os.posix_fadvise(opened.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    return f"{sum(file.stat().st_size for file in files) / 1e9:.1f} GB"


def main(kinds):
    for kind in kinds:
        with tempfile.TemporaryDirectory() as scratch:
            root = Path(scratch)
            if interval := {"video": 30, "long-gop": 250}.get(kind):
                size, camera = written(write_video, root / "a.mp4", interval), VIDEO_CAMERA
                poses = write_rows(root / "poses.txt", [tum_row(t / 20, place(t / 20)) for t in range(36_001)])
                options = "--images", root / "a.mp4", "--intrinsics", f"{camera.fx},{camera.fy},{camera.cx},{camera.cy}"
                measure(f"30 minutes of 1080p H.264, {size}, a keyframe in {interval}", "trajectory", poses, *options)
            else:
                path = root / ("run.bag" if kind == "ros1" else "run")
                measure(f"a bag of 720p RGB, {kind}, {written(write_bag, path, kind)}", "bag", path)


if __name__ == "__main__":
    main(sys.argv[1:] or ["ros1", "mcap", "sqlite3", "video", "long-gop"])
