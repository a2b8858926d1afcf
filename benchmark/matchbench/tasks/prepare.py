"""Checks pairs against their image files, and decides how each file is decoded."""

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import numpy as np

from matchbench.errors import UserError
from matchbench.geometry.camera import Camera
from matchbench.tasks.assemble import Shot, ShotPair
from matchbench.tasks.containers import Container, Scratch
from matchbench.tasks.depth import hold_depth, named_as_depth
from matchbench.tasks.frame_lists import series_of
from matchbench.tasks.images import ImageInfo, exif_swaps_sides, inspect, percentile_bounds
from matchbench.tasks.manifest import Decoding
from matchbench.tasks.pair_set import Frame, FramePair, PairSet, spread

BOUNDS_FRAMES = 1000
LENSES_TRIED = 8
BLIND_SHARE = 0.02
OFF_CENTRE = 0.15  # of a side: a principal point further out suggests a calibration for another size
ImageKind = tuple[ImageInfo, bool]  # the frames of one size and kind share their bounds


class Shots:
    """The decoded picture and camera that each frame of these pairs stands for."""

    def __init__(self, pair_sets: Sequence[PairSet], bounds: tuple[float, float] | None, scratch: Scratch) -> None:
        """Frames from videos and bags are written under `scratch`."""
        self.notes: list[str] = []
        self._scratch = scratch
        self._folders: dict[Container, Path] = {}
        self._info: dict[Path, ImageInfo] = {}
        self._shots: dict[Frame, Shot] = {}
        self._cameras: set[Camera] = set()
        self._bounds: dict[ImageKind, tuple[float, float]] = {}
        pairs = [pair for pair_set in pair_sets for pair in pair_set.pairs]
        self.with_files(pairs)
        frames = {self._on_disk(frame): pair.where for pair in pairs[::-1] for frame in (pair.frame1, pair.frame0)}
        _require_files(frames)
        deep: dict[ImageKind, set[Path]] = defaultdict(set)
        for frame in frames:
            if self._kind(frame)[0].deep:
                deep[self._kind(frame)].add(frame.path)
        _require_photographs(frames, {} if bounds else deep)
        if bounds and not deep:
            raise UserError("--bounds is for images of more than 8 bits, and all of these have 8.")
        for kind, paths in deep.items():
            low, high = self._bounds[kind] = bounds or percentile_bounds(spread(sorted(paths), BOUNDS_FRAMES))
            why = "as --bounds says" if bounds else "their 0.5th and 99.5th percentiles; --bounds sets others"
            self.notes.append(
                f"{len(paths):,} images have more than 8 bits: {low:g} to {high:g} become 0 to 255 ({why})."
            )

    def with_files(self, pairs: list[FramePair]) -> list[FramePair]:
        """Writes out those of these pairs' frames that lie in a video or bag."""
        wanted = defaultdict[Container, set[str]](set)
        for frame in (frame for pair in pairs for frame in (pair.frame0, pair.frame1)):
            if frame.container:
                if frame.container not in self._folders:
                    self._folders[frame.container] = self._scratch.folder_for(frame.path.parent)
                folder = self._folders[frame.container]
                if not (folder / frame.path.name).exists():
                    wanted[frame.container].add(frame.path.name)
        for container, names in wanted.items():
            container.save(names, self._folders[container])
        return pairs

    def _on_disk(self, frame: Frame) -> Frame:
        return replace(frame, path=self._folders[frame.container] / frame.path.name) if frame.container else frame

    def of_pair(self, pair: FramePair) -> ShotPair:
        reference = pair.decoded_reference()
        shot0, shot1 = (self._shot(self._on_disk(frame), pair.where) for frame in (pair.frame0, pair.frame1))
        return ShotPair(shot0, shot1, reference, pair.label)

    def _kind(self, frame: Frame) -> ImageKind:
        if frame.path not in self._info:
            self._info[frame.path] = inspect(frame.path)
        return self._info[frame.path], frame.bayer is not None

    def _shot(self, frame: Frame, where: str) -> Shot:
        if frame not in self._shots:
            kind = self._kind(frame)
            info = kind[0]
            if frame.bayer and not info.one_channel:
                raise UserError(
                    f"{frame.path} is in colour, so it is not a Bayer mosaic. Leave out --bayer, or use --bayer for "
                    "the first image of each pair and --bayer1 (a pattern, or none) for the second."
                )
            swapped = _fits_only_turned(frame, info, where)
            width, height = (info.height, info.width) if swapped else (info.width, info.height)
            camera = replace(frame.camera, width=width, height=height).turned(frame.turns)
            bounds, exif = self._bounds.get(kind), swapped or frame.exif
            decoding = Decoding(bayer=frame.bayer, bounds=bounds, exif=exif, turns=frame.turns, warp=frame.warp)
            self._note_blind_pixels(camera, frame.path)
            self._shots[frame] = Shot(_absolute(frame.path), camera, decoding, temporary=bool(frame.container))
        return self._shots[frame]

    def _note_blind_pixels(self, camera: Camera, path: Path) -> None:
        if camera.lens == "pinhole" or camera in self._cameras or len(self._cameras) == LENSES_TRIED:
            return
        self._cameras.add(camera)
        grid = (np.indices((32, 32)).reshape(2, -1).T + 0.5) / 32 * (camera.width, camera.height)
        if (share := np.isnan(camera.to_normalised(grid)[:, 0]).mean()) > BLIND_SHARE:
            self.notes.append(
                f"Warning: the lens model gives no ray for {share:.0%} of {path.name}, towards its corners. "
                "Correspondences there will not be used."
            )


def image_root(folder: Path | None, shots: Sequence[Shot]) -> Path | None:
    """`folder` if it holds every image, or else the images' common folder, so that no local path is stored."""
    if not (parents := {shot.path.parent for shot in shots}):
        return None
    try:
        common = Path(os.path.commonpath(list(parents)))
    except ValueError as error:
        raise UserError("The images of one task must lie on one drive.") from error
    return _absolute(folder) if folder and common.is_relative_to(_absolute(folder)) else common


def _absolute(path: Path) -> Path:
    """Links keep their names, except where `..` has to step out of one."""
    path = path.absolute()
    if ".." not in path.parts:
        return path
    last = len(path.parts) - path.parts[::-1].index("..")
    return Path(*path.parts[:last]).resolve().joinpath(*path.parts[last:])


def _require_files(frames: dict[Frame, str]) -> None:
    missing = {frame.path: where for frame, where in frames.items() if not os.path.isfile(frame.path)}  # noqa: PTH113
    if missing:
        path, where = missing.popitem()
        others = f", nor are {len(missing):,} others" if missing else ""
        raise UserError(f"{where}: the image {path} is not there{others}. --images names the folder of the images.")


def _require_photographs(frames: dict[Frame, str], deep: dict[ImageKind, set[Path]]) -> None:
    advice = "Matchers need photographs: give the colour, grey or thermal images"
    for frame, where in frames.items():
        if named_as_depth(frame.path):
            raise UserError(f"{where}: by its name, {frame.path} is a depth map. {advice}.")
    for (_, mosaic), paths in deep.items():
        for _, group in groupby(sorted(paths, key=series_of), series_of):
            if not mosaic and hold_depth(series := sorted(group)):
                raise UserError(
                    f"{series[0]} seems to be a depth map: it has one channel of over 8 bits, and no texture. "
                    f"{advice}. If these are photographs, give the counts that hold the scene with --bounds."
                )


def _fits_only_turned(frame: Frame, info: ImageInfo, where: str) -> bool:
    """Whether the calibration describes the picture as EXIF turns it, and not as it is stored."""
    camera, width, height = frame.camera, info.width, info.height
    if camera.width:
        if (camera.width, camera.height) == (width, height):
            return False
        if (camera.height, camera.width) == (width, height) and exif_swaps_sides(frame.path):
            return True
        raise UserError(
            f"{where}: {frame.path} is {width} x {height}, and its calibration is for {camera.width} x "
            f"{camera.height}. Use the images that were calibrated, or scale the calibration to these."
        )
    # With no size given, the principal point is taken to be near the centre.
    if _off_centre(camera, height, width) < _off_centre(camera, width, height) / 2 and exif_swaps_sides(frame.path):
        return True
    scale_x, scale_y = (2 * camera.cx + 1) / width, (2 * camera.cy + 1) / height
    rescaled = abs(scale_x - scale_y) <= 0.15 * abs(scale_x)  # a crop moves the point too, but rarely in proportion
    if _off_centre(camera, width, height) > OFF_CENTRE and (rescaled or _off_centre(camera, height, width) < 0.03):
        raise UserError(
            f"{where}: {frame.path} is {width} x {height}, and the principal point ({camera.cx:g}, {camera.cy:g}) "
            f"suggests a calibration for about {2 * camera.cx:.0f} x {2 * camera.cy:.0f}. Scale the calibration to "
            "the image or, if it is right, state its size in a csv list or a calibration file."
        )
    return False


def _off_centre(camera: Camera, width: int, height: int) -> float:
    return max(abs((camera.cx + 0.5) / width - 0.5), abs((camera.cy + 0.5) / height - 0.5))
