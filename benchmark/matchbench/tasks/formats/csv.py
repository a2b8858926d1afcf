"""One pair a row, with named columns."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from matchbench.errors import UserError
from matchbench.geometry.camera import Camera
from matchbench.geometry.poses import inverse, rigid, rotations_of
from matchbench.tasks.calibration import given_calibration
from matchbench.tasks.lenses import TERM_NAMES, make_camera, named_terms
from matchbench.tasks.options import Options
from matchbench.tasks.pair_set import (
    Frame,
    FramePair,
    PairSet,
    listed_pair,
    listed_pair_set,
    require_unit,
    within_limit,
)
from matchbench.tasks.text import Row, header_key, image_path, read_rows

INTRINSICS = ("fx", "fy", "cx", "cy")
CAMERA = (*INTRINSICS, "width", "height", "lens", *TERM_NAMES)
MATRIX = tuple(f"r{row}{column}" for row in "123" for column in "123")
QUATERNION = ("qx", "qy", "qz", "qw")
TRANSLATION = ("tx", "ty", "tz")
CAMERA_COLUMNS = {name + side for name in CAMERA for side in ("", "0", "1")}
COLUMNS = {"image0", "image1", "label", *MATRIX, *QUATERNION, *TRANSLATION, *CAMERA_COLUMNS}
LENS_LIKE = re.compile(r"([kpsd]|xi|alpha|skew|tau[xy]|model|cameramodel)\d*|(distortion|dist(coef|\d|$)|lens).*")


class Fields:
    """A row's cells by column. A camera's column with no 0 or 1 serves both images."""

    def __init__(self, row: Row, header: list[str]) -> None:
        if len(row.cells) > len(header):
            raise row.error(f"this row has {len(row.cells)} fields, and the header has {len(header)}.")
        self.row, self._cells = row, dict(zip(header, row.cells, strict=False))

    def text(self, name: str, side: int | str = "") -> str:
        return self._cells.get(f"{name}{side}") or self._cells.get(name, "")

    def numbers(self, names: tuple[str, ...], side: int | str = "", blank: str = "") -> list[float]:
        return [self.row.number(self.text(name, side) or blank, name) for name in names]


def read(source: Path, options: Options) -> list[PairSet]:
    rows = read_rows(source)
    header = _header(rows, source)
    columns = [header_key(cell) for cell in header.cells]
    calibrations = [given_calibration(options.camera_of(side)) for side in (0, 1)]
    cameras = [calibration.camera if calibration else None for calibration in calibrations]
    _check_columns(header, columns, cameras)
    folder = options.images or source.parent
    pairs = [_pair(Fields(row, columns), cameras, folder, options) for row in within_limit(rows, source)]
    if not pairs:
        raise header.error("no pairs follow the header.")
    pair_set = listed_pair_set(pairs, folder, source, options)
    pair_set.sources += filter(None, (options.calibration, options.calibration1))
    if unused := [cell for cell, column in zip(header.cells, columns, strict=True) if cell and column not in COLUMNS]:
        pair_set.notes.append(f"These columns are not used: {', '.join(unused)}.")
    return [pair_set]


def _header(rows: Iterator[Row], source: Path) -> Row:
    for row in rows:
        if len(COLUMNS.intersection(map(header_key, row.cells))) >= 3:
            return row
    raise UserError(
        f"{source} has no header that names its columns, such as image0, image1, fx, fy, cx, cy, qw, qx, qy, qz, tx, "
        "ty, tz. `import pairs` reads SuperGlue's and glue-factory's lists, which have none."
    )


def _check_columns(header: Row, columns: list[str], cameras: list[Camera | None]) -> None:
    for cell, column in zip(header.cells, columns, strict=True):
        if column in COLUMNS and columns.count(column) > 1:
            raise header.error(f"the column {cell!r} occurs twice.")
        if column not in COLUMNS and LENS_LIKE.fullmatch(column):  # ignoring it would give wrong poses
            raise header.error(f"the column {cell!r} is unknown. A lens's columns are lens, {', '.join(TERM_NAMES)}.")
    if "qw" in columns and "r11" in columns:
        raise header.error("give the rotation either as qw, qx, qy, qz or as r11 to r33.")
    needed = ["image0", "image1", *(MATRIX if "r11" in columns else QUATERNION), *TRANSLATION]
    for side, camera in enumerate(cameras):
        if camera is None:
            needed += [f"{name}{side}" for name in INTRINSICS if name not in columns]
        elif any(name in columns or f"{name}{side}" in columns for name in CAMERA):
            raise header.error(f"camera {side} is given both in columns and in an option. Keep one.")
    if missing := [name for name in needed if name not in columns]:
        raise header.error(f"the header lacks {', '.join(missing)}.")


def _camera(fields: Fields, side: int) -> Camera:
    model = fields.text("lens", side)
    named = dict(zip(TERM_NAMES, fields.numbers(TERM_NAMES, side, blank="0"), strict=True))
    terms = named_terms(named, model, fields.row.where)
    size = fields.numbers(("width", "height"), side, blank="0")
    return make_camera(fields.numbers(INTRINSICS, side), fields.row.where, model, terms, size)


def _pair(fields: Fields, cameras: list[Camera | None], folder: Path, options: Options) -> FramePair:
    frame0, frame1 = (
        Frame(image_path(folder, fields.text("image", side)), camera or _camera(fields, side), options.bayer_of(side))
        for side, camera in enumerate(cameras)
    )
    translation, others = fields.numbers(TRANSLATION), {}
    if fields.text("r11"):
        rotation = np.reshape(fields.numbers(MATRIX), (3, 3))
    else:
        quaternion = require_unit(fields.numbers(QUATERNION), fields.row.where)
        rotation, first, last = rotations_of(np.array([np.roll(quaternion, shift) for shift in (0, 1, -1)]))
        for order, other in (("last", first), ("first", last)):
            pose = rigid(other, translation)
            advice = f"quaternions with the scalar {order} (rename the columns qw, qx, qy and qz to match)"
            others[advice] = inverse(pose) if options.invert_poses else pose
    values = rigid(rotation, translation).ravel().tolist()
    return listed_pair(frame0, frame1, values, fields.row.where, options, fields.text("label"), others)
