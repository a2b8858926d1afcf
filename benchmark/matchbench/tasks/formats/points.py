"""WxBS's layout: a folder for each pair, with two images and the points that were marked in both."""

from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from matchbench.errors import UserError
from matchbench.geometry.arrays import Floats
from matchbench.geometry.camera import Camera
from matchbench.geometry.estimators import has_distinct
from matchbench.geometry.projective import FUNDAMENTAL_MATCHES
from matchbench.tasks.folders import (
    MAX_MATRIX_BYTES,
    exif_readings,
    files_under,
    image_named,
    only_reading,
    read_matrix,
    uncalibrated_frame,
)
from matchbench.tasks.options import Options
from matchbench.tasks.pair_set import Frame, FramePair, PairSet, listed_subset, within_limit
from matchbench.tasks.text import header_key, is_number, read_rows, require_file

POINTS_FILES = ("corrs.txt", "corrs.csv")
MARGIN_PX = 1  # tools differ in where a pixel's centre lies
NORMALISED = 1.5
HEADERS = [(f"{x}{a}", f"{y}{a}", f"{x}{b}", f"{y}{b}") for x, y in ("xy", "uv") for a, b in ("01", "12", "ab")]


def read(source: Path, options: Options) -> list[PairSet]:
    return [pair_set_of(points_files(source), source, options)]


def points_files(folder: Path) -> list[Path]:
    files = within_limit((path for path in files_under(folder) if path.name.lower() in POINTS_FILES), folder)
    if not files:
        raise UserError(
            f"{folder} holds no corrs.txt. Give each pair a folder with the images 01 and 02, and a corrs.txt with "
            "x1 y1 x2 y2 on each line."
        )
    if twice := [path for path, after in pairwise(files) if path.parent == after.parent]:
        raise UserError(f"{twice[0].parent} holds both {' and '.join(POINTS_FILES)}. Keep one.")
    return files


def pair_set_of(files: list[Path], folder: Path, options: Options) -> PairSet:
    chosen, notes = listed_subset(files, options)
    return PairSet([_pair(path, folder, options) for path in chosen], folder, chosen, notes, kind="points")


def _pair(path: Path, folder: Path, options: Options) -> FramePair:
    marked = _read_points(path)
    if not has_distinct(marked, FUNDAMENTAL_MATCHES):
        raise UserError(f"{path}: a pair needs at least {FUNDAMENTAL_MATCHES} different marked points.")
    if abs(marked).max() < NORMALISED:
        raise UserError(f"{path}: these points seem to be shares of the image's size. Give them in pixels.")
    frame0, frame1 = (
        _as_marked(
            uncalibrated_frame(image_named(path.parent, f"0{side + 1}", f"{side + 1}"), options.bayer_of(side)),
            marked[:, 2 * side : 2 * side + 2],
            path,
            options.exif,
        )
        for side in (0, 1)
    )
    label = path.parent.parent.name if len(path.relative_to(folder).parts) > 2 else ""
    readings = {
        "the points with the images exchanged (write x1 y1 x2 y2, with 01 first)": marked[:, [2, 3, 0, 1]],
        "the points with x and y exchanged (write x1 y1 x2 y2, with x across)": marked[:, [1, 0, 3, 2]],
    }
    return FramePair(frame0, frame1, marked, str(path), label, readings.copy)


def _read_points(path: Path) -> Floats:
    """N x 4. A header may put the columns in another order, and add others."""
    rows = read_rows(require_file(path, MAX_MATRIX_BYTES))
    for row in rows:
        if sum(map(is_number, row.cells)) >= 4:
            break
        keys = [header_key(cell) for cell in row.cells]
        if names := next((names for names in HEADERS if set(names) <= set(keys)), None):
            cells = ((each, dict(zip(keys, each.cells, strict=False))) for each in rows)
            return np.array([[each.number(by.get(name, ""), name) for name in names] for each, by in cells])
        if len(keys) == 4 and (keys[0].startswith("y") or keys[1].startswith("x")):
            raise row.error("these columns are not in the order x1 y1 x2 y2. Give them those names.")
    return read_matrix(path, 4, "a marked point (x1 y1 x2 y2)")


def _as_marked(frame: Frame, points: Floats, path: Path, exif: bool | None) -> Frame:
    readings = exif_readings(frame, exif)
    fitting = [reading for reading in readings if not _outside(points, reading.camera).any()]
    if not fitting:
        camera = readings[-1].camera
        x, y = points[_outside(points, camera)][0]
        raise UserError(
            f"{path}: the point ({x:g}, {y:g}) lies outside {frame.path.name}, which is {camera.width} x "
            f"{camera.height}. The columns are x1 y1 x2 y2, in the pixels of these very files."
        )
    return only_reading(fitting)


def _outside(points: Floats, camera: Camera) -> NDArray[np.bool_]:
    beyond = (points < -MARGIN_PX) | (points - (camera.width, camera.height) > MARGIN_PX)
    return np.asarray(beyond.any(1))
