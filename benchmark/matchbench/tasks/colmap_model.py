"""Reads COLMAP's sparse models, text or binary. pycolmap has no wheel for Jetson, so it is not used."""

import struct
from array import array
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from matchbench.errors import UserError
from matchbench.geometry.arrays import Floats
from matchbench.geometry.camera import Camera
from matchbench.tasks.lenses import make_camera, unknown_lens
from matchbench.tasks.text import Row, read_lines, require_file

MAX_BYTES = 2**32
MAX_LINE = 2**26  # all the keypoints of an image lie on one
# In the order of their numbers in binary files: the count of parameters and, if it is supported, the lens.
MODELS = {
    "SIMPLE_PINHOLE": (3, "pinhole"),
    "PINHOLE": (4, "pinhole"),
    "SIMPLE_RADIAL": (4, "radtan"),
    "RADIAL": (5, "radtan"),
    "OPENCV": (8, "radtan"),
    "OPENCV_FISHEYE": (8, "fisheye"),
    "FULL_OPENCV": (12, "rational"),
    "FOV": (5, None),
    "SIMPLE_RADIAL_FISHEYE": (4, "fisheye"),
    "RADIAL_FISHEYE": (5, "fisheye"),
    "THIN_PRISM_FISHEYE": (12, None),
    "RAD_TAN_THIN_PRISM_FISHEYE": (16, None),
    "SIMPLE_DIVISION": (4, None),
    "DIVISION": (5, None),
    "SIMPLE_FISHEYE": (3, "fisheye"),
    "FISHEYE": (4, "fisheye"),
    "EUCM": (6, None),
    "EQUIRECTANGULAR": (2, None),
}
PARTS = {"cameras": "the calibration", "images": "the poses", "points3D": "the points by which pairs are chosen"}
OBSERVATION = np.dtype([("xy", "<f8", 2), ("point", "<i8")])


class Registered(NamedTuple):
    id: int
    name: str
    camera: int
    pose: list[float]  # world to camera: qw qx qy qz tx ty tz
    points: NDArray[np.int64]  # the ids of those it sees


@dataclass(frozen=True)
class Model:
    cameras: dict[int, Camera]
    images: list[Registered]
    point_ids: NDArray[np.int64]
    points: Floats  # N x 3
    files: list[Path]


def holds_model(folder: Path) -> bool:
    """Whether any part of one is there."""
    return any((folder / f"{name}{suffix}").is_file() for name in PARTS for suffix in (".bin", ".txt"))


def count_images(folder: Path) -> int:
    """0 where the model cannot be read."""
    try:
        path = _part(folder, "images")
        if path.suffix == ".txt":
            return sum(1 for _ in _text_images(path))
        with path.open("rb") as file:
            return int.from_bytes(file.read(8), "little")
    except (UserError, OSError):
        return 0


def read_model(folder: Path) -> Model:
    files = [_part(folder, name) for name in PARTS]
    if missing := [
        f"{path.name} ({held})" for path, held in zip(files, PARTS.values(), strict=True) if not path.exists()
    ]:
        raise UserError(
            f"The COLMAP model in {folder} lacks {' and '.join(missing)}. Copy the whole folder that COLMAP wrote. "
            "For known poses, COLMAP's point_triangulator makes the points, and `import trajectory` needs none."
        )
    binary = files[0].suffix == ".bin"
    read_cameras, read_images, read_points = (
        (_binary_cameras, _binary_images, _binary_points) if binary else (_text_cameras, _text_images, _text_points)
    )
    cameras, images = dict(read_cameras(files[0])), list(read_images(files[1]))
    for image in images:
        if image.camera not in cameras:
            raise UserError(f"{files[1]}: {image.name} has camera {image.camera}, which {files[0].name} lacks.")
    table = array("d")
    for point in read_points(files[2]):
        table.extend(point)
    points = np.frombuffer(table).reshape(-1, 4)
    return Model(cameras, images, points[:, 0].astype(np.int64), points[:, 1:], files)


def _part(folder: Path, name: str) -> Path:
    """In the form of which more parts are there. As in COLMAP, a whole binary model comes first."""
    suffix = max((".bin", ".txt"), key=lambda suffix: sum((folder / f"{part}{suffix}").is_file() for part in PARTS))
    return folder / f"{name}{suffix}"


def _camera(model: str, size: list[float], parameters: list[float], where: str) -> Camera:
    count, lens = MODELS.get(model, (0, None))
    if lens is None:
        raise unknown_lens(model, where)
    if len(parameters) != count:
        raise UserError(f"{where}: {model} has {count} parameters, and {len(parameters)} are given.")
    one_focal = model.startswith(("SIMPLE", "RADIAL"))
    fx, fy, cx, cy, *terms = [parameters[0], *parameters] if one_focal else parameters
    return make_camera((fx, fy, cx - 0.5, cy - 0.5), where, lens, terms, size)  # COLMAP's pixel centres lie at 0.5


def model_rows(path: Path, least: int, split: int = -1) -> Iterator[Row]:
    for number, line in enumerate(read_lines(path, MAX_BYTES, MAX_LINE), 1):
        if (cells := line.split(None, split)) and not cells[0].startswith("#"):
            row = Row(path, number, cells)
            if len(cells) < least:
                raise row.error(f"expected at least {least} fields, and found {len(cells)}.")
            yield row


def _text_cameras(path: Path) -> Iterator[tuple[int, Camera]]:
    for row in model_rows(path, 5):
        identifier, width, height, *parameters = row.numbers([row.cells[0], *row.cells[2:]])
        yield int(identifier), _camera(row.cells[1].upper(), [width, height], parameters, row.where)


def _text_images(path: Path) -> Iterator[Registered]:
    """An image's line is followed by one of its keypoints, which may be empty. A name tells the two apart."""
    image = None
    for row in model_rows(path, 3, split=9):
        rest = row.cells[-1].strip()
        if image is None or not rest.rsplit(None, 1)[-1].lstrip("-").isdigit():
            if image:
                yield image
            if len(row.cells) < 10:
                raise row.error("expected an image's id, quaternion, translation, camera and name.")
            identifier, *pose, camera = row.numbers(row.cells[:9])
            image = Registered(int(identifier), rest, int(camera), pose, np.zeros(0, np.int64))
        else:
            try:
                points = np.array([*row.cells[:-1], *rest.split()][2::3], np.int64)
            except (ValueError, OverflowError) as error:
                raise row.error("expected keypoints, each as x, y and the id of a point.") from error
            yield image._replace(points=points[points >= 0])
            image = None
    if image:
        yield image


def _text_points(path: Path) -> Iterator[list[float]]:
    return (row.numbers(row.cells[:4]) for row in model_rows(path, 4, split=4))


class Binary:
    """A file that starts with the count of its records."""

    def __init__(self, path: Path) -> None:
        self._path, self._data, self._at = path, require_file(path, MAX_BYTES).read_bytes(), 0
        self.records = range(self.take("<Q")[0])

    def skip(self, size: int) -> int:
        start, self._at = self._at, self._at + size
        if not start <= self._at <= len(self._data):
            raise UserError(f"{self._path} ends early: it is cut short, or not a COLMAP model.")
        return start

    def take(self, layout: str) -> tuple[Any, ...]:
        return struct.unpack_from(layout, self._data, self.skip(struct.calcsize(layout)))

    def name(self) -> str:
        end = self._data.find(b"\0", self._at)
        return self._data[self.skip(end + 1 - self._at) : end].decode(errors="replace")

    def point_ids(self) -> NDArray[np.int64]:
        (count,) = self.take("<Q")
        ids: NDArray[np.int64] = np.frombuffer(self._data, OBSERVATION, count, self.skip(count * OBSERVATION.itemsize))[
            "point"
        ]
        return ids[ids >= 0]


def _binary_cameras(path: Path) -> Iterator[tuple[int, Camera]]:
    file = Binary(path)
    for _ in file.records:
        identifier, number, *size = file.take("<IIQQ")
        where = f"{path}, camera {identifier}"
        if number >= len(MODELS):
            raise unknown_lens(f"number {number}", where)
        model = list(MODELS)[number]
        yield identifier, _camera(model, size, list(file.take(f"<{MODELS[model][0]}d")), where)


def _binary_images(path: Path) -> Iterator[Registered]:
    file = Binary(path)
    for _ in file.records:
        identifier, *pose, camera = file.take("<I7dI")
        yield Registered(identifier, file.name(), camera, pose, file.point_ids())


def _binary_points(path: Path) -> Iterator[list[float]]:
    file = Binary(path)
    for _ in file.records:
        *point, track_length = file.take("<Q3d11xQ")
        file.skip(8 * track_length)
        yield point
