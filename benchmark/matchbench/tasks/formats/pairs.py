"""SuperGlue's lists of 38 columns, and glue-factory's of 32 and 36."""

import re
from pathlib import Path
from typing import Any

from matchbench.tasks.images import SUFFIXES
from matchbench.tasks.lenses import make_camera
from matchbench.tasks.options import Options
from matchbench.tasks.pair_set import Frame, FramePair, PairSet, listed_pair, listed_pair_set, within_limit
from matchbench.tasks.text import Row, data_rows, image_path

NAME = rf".+?(?:{'|'.join(map(re.escape, SUFFIXES))})"
TWO_NAMES = re.compile(rf"({NAME}) ({NAME}) (.*)", re.IGNORECASE)


def read(source: Path, options: Options) -> list[PairSet]:
    folder = options.images or source.parent
    rows = within_limit(data_rows(source), source)
    width = len(_fields(rows[0]))
    return [listed_pair_set([_pair(row, width, folder, options) for row in rows], folder, source, options)]


def _fields(row: Row) -> list[str]:
    """Spaces may both separate the fields and occur in the names, and then a name ends at its suffix."""
    names = TWO_NAMES.fullmatch(" ".join(row.cells))
    return [names[1], names[2], *names[3].split(" ")] if names else row.cells


def _pair(row: Row, width: int, folder: Path, options: Options) -> FramePair:
    fields = _fields(row)
    if len(fields) not in (32, 36, 38):
        raise row.error(
            f"a pair has 38 fields (SuperGlue: two names, two rotations, K0, K1 and a 4 x 4 pose) or 32 or 36 "
            f"(glue-factory), and this line has {len(fields)}. `import csv` reads named columns."
        )
    if len(fields) != width:
        raise row.error(f"this line has {len(fields)} fields, and the first pair has {width}.")
    values = row.numbers(fields[2:])
    turns: list[Any] = values[:2] if width == 38 else [0, 0]
    if not set(turns) <= {0, 1, 2, 3}:
        raise row.error(f"the rotation columns count quarter turns from 0 to 3, and hold {fields[2]} and {fields[3]}.")
    turns = list(map(int, turns))
    values = values[2:] if width == 38 else values
    frame0, frame1 = (
        Frame(
            image_path(folder, fields[side]),
            make_camera(values[9 * side : 9 * side + 9], row.where),
            options.bayer_of(side),
            turns[side],
        )
        for side in (0, 1)
    )
    pose = values[18:]
    if width == 32:  # R, then t
        pose = [value for axis in range(3) for value in (*pose[3 * axis : 3 * axis + 3], pose[9 + axis])]
    return listed_pair(frame0, frame1, pose, row.where, options)
