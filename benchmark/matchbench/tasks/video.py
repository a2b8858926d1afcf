"""The frames of a video, by their own time stamps. Only those that a task needs are decoded."""

import math
import os
from bisect import bisect_right
from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from matchbench.errors import UserError
from matchbench.tasks.containers import robot_library, write_image
from matchbench.tasks.depth import named_as_depth
from matchbench.tasks.text import require_few, require_file

SUFFIXES = (".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".ts", ".mts", ".m2ts", ".mpg", ".flv", ".h264", ".h265")
ORIENTATIONS = {90: 8, 180: 3, 270: 6}  # EXIF's for so many degrees anticlockwise
MAX_BYTES = 2**42
MAX_THREADS, STRETCHES = 8, 4  # stretches for each thread, so that all end at about the same time


def is_video(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES and not path.is_dir()


class Video:
    def __init__(self, path: Path) -> None:
        """Reads every packet's time, and decodes nothing."""
        self._path = require_file(path, MAX_BYTES)
        if named_as_depth(path):
            raise UserError(f"By its name, {path} holds depth maps. Matchers need photographs.")
        stamps, keyframes, packets = [], [], 0
        with self._opened() as stream:
            for packet in stream.container.demux(stream):
                if not packet.size:
                    continue
                require_few(packets := packets + 1, path)
                if packet.is_corrupt:
                    raise self._damaged(f"frame {packets:,} is incomplete")
                if packet.pts is None or (stream.container.format.name == "avi" and stream.codec_context.has_b_frames):
                    raise UserError(
                        f"{path} does not store the time of each frame. Convert it to MP4 or Matroska, or give its "
                        "frames as a folder of images."
                    )
                if packet.is_keyframe:
                    keyframes.append(packet.pts)
                if not packet.is_discard:  # a trimmed MP4 keeps the frames that its first one is predicted from
                    stamps.append(packet.pts)
            if not keyframes:
                raise self._damaged("it has no keyframe")
            time_base = stream.time_base
        self._keyframes = sorted(keyframes)
        stamps = sorted(stamp for stamp in set(stamps) if stamp >= self._keyframes[0])
        self._stamps = {f"{index:06}.png": stamp for index, stamp in enumerate(stamps)}
        self.names = list(self._stamps)
        self.times_s = np.array(stamps, float) * time_base.numerator / time_base.denominator

    def save(self, names: Collection[str], folder: Path) -> None:
        """Each thread decodes a stretch of its own: FFmpeg's threads would run past every frame that is sought."""
        ordered, threads = sorted(names, key=self._stamps.__getitem__), min(MAX_THREADS, os.cpu_count() or 1)
        size = max(1, math.ceil(len(ordered) / (STRETCHES * threads)))

        def write(start: int) -> None:
            for name, frame in self._frames(ordered[start : start + size]):
                write_image(folder / name, _pixels(frame), ORIENTATIONS.get(frame.rotation % 360))

        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(write, range(0, len(ordered), size)))

    def _frames(self, names: Collection[str]) -> Iterator[tuple[str, Any]]:
        wanted = {self._stamps[name]: name for name in names}
        with self._opened() as stream:
            stream.codec_context.thread_count = 1
            frames: Iterator[Any] = iter(())
            reached = None
            for stamp in sorted(wanted):
                keyframe, frame = bisect_right(self._keyframes, stamp) - 1, None
                if reached is not None and reached >= self._keyframes[keyframe]:
                    frame = _advance(frames, stamp)
                for back in range(4):  # seeking is inexact in some containers, and may land after its target
                    if frame is None:
                        start = self._keyframes[max(0, keyframe - back)]
                        stream.container.seek(
                            start if back <= keyframe else start - int(1 / stream.time_base), stream=stream
                        )
                        frame = _advance(frames := _decoded(stream, wanted), stamp)
                if frame is None or frame.is_corrupt:
                    raise self._damaged(f"its frame at {float(stamp * stream.time_base):.3f} s cannot be decoded")
                yield wanted[stamp], frame
                reached = stamp

    def _damaged(self, cause: str) -> UserError:
        return UserError(f"The video {self._path} is cut off or damaged: {cause}.")

    @contextmanager
    def _opened(self) -> Iterator[Any]:
        av = robot_library("av", "a video")
        try:
            # An absolute path and one protocol, so that neither a name nor a playlist leads FFmpeg elsewhere.
            with av.open(str(self._path.absolute()), options={"protocol_whitelist": "file"}) as container:
                if not container.streams.video or not container.streams.video[0].codec_context:
                    raise UserError(f"{self._path} has no video stream that FFmpeg can decode.")
                yield container.streams.best("video")
        except av.FFmpegError as error:
            raise self._damaged(f"FFmpeg says {error.strerror!r}") from error


def _decoded(stream: Any, wanted: Collection[int]) -> Iterator[Any]:
    """Skips frames that are not wanted and that no other is predicted from."""
    for packet in stream.container.demux(stream):
        stream.codec_context.skip_frame = "DEFAULT" if packet.pts in wanted else "NONREF"
        yield from packet.decode()


def _advance(frames: Iterator[Any], stamp: int) -> Any:
    frame = next((frame for frame in frames if frame.pts is not None and frame.pts >= stamp), None)
    return frame if frame is not None and frame.pts == stamp else None


def _pixels(frame: Any) -> Any:
    """Grey video keeps its one channel and its depth, for thermal and Bayer frames."""
    if not frame.format.name.startswith("gray"):
        return frame.to_ndarray(format="rgb24")
    return frame.to_ndarray(format="gray" if frame.format.components[0].bits <= 8 else "gray16le")
