"""Two folders of images that are registered to each other, such as visible and thermal ones.

The first image of each pair gets a seeded, known warp, or a matcher that returns the identity would win.
"""

import random
from dataclasses import replace
from pathlib import Path

import numpy as np

from matchbench.errors import UserError
from matchbench.tasks.folders import files_under, uncalibrated_frame
from matchbench.tasks.images import exif_orientation
from matchbench.tasks.options import DEFAULT_PAIRS, Options
from matchbench.tasks.pair_set import FramePair, PairSet, listed_subset
from matchbench.tasks.text import is_image

INSET = (0.02, 0.2)  # of a side: how far each corner moves inwards, so that no empty border gives the warp away
POSES_FROM = "The images' own registration, and a seeded known warp of the first: the change of viewpoint is synthetic."


def read(source: Path, options: Options) -> list[PairSet]:
    if not options.images1:
        raise UserError("--images1 names the folder of the second image of each pair, under the same names.")
    first, second = _by_name(source), _by_name(options.images1)
    names = [name for name in first if name in second]
    if not names:
        raise UserError(f"No image in {source} has the name of one in {options.images1}, apart from its suffix.")
    chosen, notes = listed_subset(names, replace(options, pairs=options.pairs or DEFAULT_PAIRS))
    if alone := sorted(first.keys() ^ second.keys()):
        notes.append(f"Left out {len(alone):,} images that only one folder has, such as {alone[0]}.")
    pairs = [_pair(name, first[name], second[name], options) for name in chosen]
    return [PairSet(pairs, None, [], notes, {"poses_from": POSES_FROM}, kind="homography")]


def _by_name(folder: Path) -> dict[str, Path]:
    found: dict[str, Path] = {}
    for path in (path for path in files_under(folder) if is_image(path.name)):
        if (other := found.setdefault(path.relative_to(folder).with_suffix("").as_posix(), path)) != path:
            raise UserError(f"{other} and {path.name} differ only in their suffix. Keep one.")
    return found


def _pair(name: str, path0: Path, path1: Path, options: Options) -> FramePair:
    frame0, frame1 = (uncalibrated_frame(path, options.bayer_of(side)) for side, path in enumerate((path0, path1)))
    size0, size1 = ((frame.camera.width, frame.camera.height) for frame in (frame0, frame1))
    if size0 != size1:
        raise UserError(
            "Aligned images have one size, and {} is {} x {} where {} is {} x {}.".format(path0, *size0, path1, *size1)
        )
    if exif_orientation(path0) != exif_orientation(path1):
        raise UserError(f"{path0} and {path1} have different EXIF orientations. Save them as they are aligned.")
    warp = _warp(*size0, random.Random(f"{options.seed} {name}"))
    label = name.rpartition("/")[0]
    return FramePair(replace(frame0, warp=warp), frame1, np.reshape(warp, (3, 3)), str(path0), label)


def _warp(width: int, height: int, generator: random.Random) -> tuple[float, ...]:
    """Maps the image's corners to four points inside it. Plain arithmetic gives the same bits on every machine."""
    w, h = max(1, width - 1), max(1, height - 1)
    (x0, y0), (x1, y1), (x2, y2), (x3, y3) = (
        (w * abs(x - generator.uniform(*INSET)), h * abs(y - generator.uniform(*INSET)))
        for x, y in ((0, 0), (1, 0), (1, 1), (0, 1))
    )
    # Heckbert's mapping of the unit square to a quadrilateral
    sum_x, sum_y = x0 - x1 + x2 - x3, y0 - y1 + y2 - y3
    determinant = (x1 - x2) * (y3 - y2) - (x3 - x2) * (y1 - y2)
    p = (sum_x * (y3 - y2) - (x3 - x2) * sum_y) / determinant
    q = ((x1 - x2) * sum_y - sum_x * (y1 - y2)) / determinant
    rows = (x1 - x0 + p * x1, x3 - x0 + q * x3, x0), (y1 - y0 + p * y1, y3 - y0 + q * y3, y0), (p, q, 1.0)
    return tuple(value for across, down, offset in rows for value in (across / w, down / h, offset))
