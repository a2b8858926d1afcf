"""Sequences in HPatches' and Oxford's layouts: a first image, further ones, and a homography to each."""

import re
from pathlib import Path

import numpy as np

from matchbench.errors import UserError
from matchbench.geometry.arrays import Floats
from matchbench.tasks.folders import (
    exif_readings,
    files_under,
    image_named,
    only_reading,
    read_matrix,
    uncalibrated_frame,
)
from matchbench.tasks.options import Options
from matchbench.tasks.pair_set import FramePair, PairSet, listed_subset, within_limit

HOMOGRAPHY_FILE = re.compile(r"H_?(\d+)(?:_|to)(\d+)p?(?:\.txt|\.csv)?", re.IGNORECASE)
HPATCHES_LABELS = {"i_": "illumination", "v_": "viewpoint"}
MAX_CONDITION = 1e14


def read(source: Path, options: Options) -> list[PairSet]:
    return [pair_set_of(homography_files(source), source, options)]


def homography_files(folder: Path) -> list[Path]:
    files = within_limit((path for path in files_under(folder) if HOMOGRAPHY_FILE.fullmatch(path.name)), folder)
    if not files:
        raise UserError(
            f"{folder} holds no homography file, such as H_1_2 beside the images 1 and 2, or H1to2p beside img1 and "
            "img2. `import aligned` reads two folders of images that are registered to each other."
        )
    seen: dict[object, Path] = {}
    for path in files:
        if (other := seen.setdefault((path.parent, *HOMOGRAPHY_FILE.findall(path.name)), path)) != path:
            raise UserError(f"{other} and {path.name} are for the same pair. Keep one.")
    return files


def pair_set_of(files: list[Path], folder: Path, options: Options) -> PairSet:
    chosen, notes = listed_subset(files, options)
    about = {"public_labels": all(path.parent.name[:2] in HPATCHES_LABELS for path in chosen)}
    return PairSet([_pair(path, folder, options) for path in chosen], folder, chosen, notes, about, kind="homography")


def _pair(path: Path, folder: Path, options: Options) -> FramePair:
    stored = (
        uncalibrated_frame(image_named(path.parent, number, f"img{number}"), options.bayer_of(side))
        for side, number in enumerate(HOMOGRAPHY_FILE.findall(path.name)[0])
    )
    frame0, frame1 = (only_reading(exif_readings(frame, options.exif)) for frame in stored)
    written = read_matrix(path, 3, "a row of a homography")
    if len(written) != 3:
        raise UserError(f"{path}: a homography has 3 rows, and this has {len(written)}.")
    if not np.linalg.cond(written) < MAX_CONDITION:
        raise UserError(f"{path}: this matrix has no inverse, so it is not a homography.")
    inverse = _adjugate(written)
    reference, other = (inverse, written) if options.invert_poses else (written, inverse)
    readings = {
        f"the inverse homographies ({'leave out' if options.invert_poses else 'add'} --invert-poses)": other,
        "the transposed matrices (write each row on a line)": reference.T,
    }
    label = HPATCHES_LABELS.get(path.parent.name[:2], path.parent.name if path.parent != folder else "")
    return FramePair(frame0, frame1, reference, str(path), label, readings.copy)


def _adjugate(matrix: Floats) -> Floats:
    """The inverse up to scale. It needs no linear algebra library, so it has the same bits on every machine."""
    return np.cross(np.roll(matrix, -1, 0), np.roll(matrix, -2, 0)).T
