"""For sources that are a tree of folders, with a small text file beside the images of each pair."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from matchbench.errors import UserError
from matchbench.geometry.arrays import Floats
from matchbench.geometry.camera import Camera
from matchbench.tasks.images import exif_orientation, exif_swaps_sides, stored_size
from matchbench.tasks.manifest import Bayer
from matchbench.tasks.pair_set import Frame
from matchbench.tasks.text import data_rows, is_image, require_file

MAX_MATRIX_BYTES = 2**22


def files_under(folder: Path) -> Iterator[Path]:
    """In one order on every system, and without what macOS adds to an archive."""
    if not folder.is_dir():
        raise UserError(f"{folder} {'is not a folder' if folder.exists() else 'does not exist'}.")
    for parent, folders, names in os.walk(folder, onerror=_raise, followlinks=True):
        here = Path(parent).resolve()
        loops = {name for name in folders if here.is_relative_to((here / name).resolve())}
        folders[:] = sorted(set(folders) - loops - {"__MACOSX"})
        yield from (Path(parent, name) for name in sorted(names) if not name.startswith("."))


def image_named(folder: Path, *stems: str) -> Path:
    """The one image in the folder that has one of these names, with any suffix."""
    names = (name for name in os.listdir(folder) if name.rpartition(".")[0].lower() in stems)  # noqa: PTH208 (faster)
    found = sorted(folder / name for name in names if is_image(name))
    if not found:
        raise UserError(f"{folder} has no image named {' or '.join(stems)}, such as {stems[0]}.png.")
    if len(found) > 1:
        raise UserError(f"{folder} has both {found[0].name} and {found[1].name}. Keep the one that is meant.")
    return found[0]


def uncalibrated_frame(path: Path, bayer: Bayer | None) -> Frame:
    return Frame(path, Camera.uncalibrated(*stored_size(path)), bayer)


def exif_readings(frame: Frame, exif: bool | None) -> list[Frame]:
    """Viewers and OpenCV turn a picture as its EXIF tag says and Pillow does not, so pixels may refer to either."""
    if exif is False or exif_orientation(frame.path) == 1:
        return [frame]
    size = frame.camera.width, frame.camera.height
    turned = replace(frame, camera=Camera.uncalibrated(*size[:: -1 if exif_swaps_sides(frame.path) else 1]), exif=True)
    return [turned] if exif else [frame, turned]


def only_reading(readings: list[Frame]) -> Frame:
    if len(readings) > 1:
        raise UserError(
            f"{readings[0].path} has an EXIF orientation. Add --exif if the reference describes the picture as viewers "
            "and cv2.imread turn it, or --no-exif if the pixels as they are stored."
        )
    return readings[0]


def read_matrix(path: Path, columns: int, row_is: str) -> Floats:
    rows = []
    for row in data_rows(require_file(path, MAX_MATRIX_BYTES)):
        if len(row.cells) != columns:
            raise row.error(f"{row_is} has {columns} numbers, and this line has {len(row.cells)}.")
        rows.append(row.numbers(row.cells))
    return np.array(rows)


def _raise(error: OSError) -> None:
    raise error
