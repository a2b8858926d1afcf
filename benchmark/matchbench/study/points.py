"""Files of correspondences: an .npz with one N x 4 array (x0, y0, x1, y1) for each pair, named by its index."""

import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

import numpy as np

from matchbench.geometry.arrays import Floats
from matchbench.study.sealed import DamagedFile

MAX_BYTES_A_PAIR = 2**28


def write_points(file: BinaryIO, pairs: Iterable[tuple[int, Floats]]) -> None:
    """Equal arrays give equal bytes: the members carry no dates."""
    with zipfile.ZipFile(file, "w") as archive:
        for pair, points in pairs:
            with archive.open(zipfile.ZipInfo(f"{pair}.npy"), "w") as member:
                np.lib.format.write_array(member, np.ascontiguousarray(points), allow_pickle=False)


def read_points(path: Path, pairs: Iterable[int] | None = None) -> Iterator[tuple[int, Floats]]:
    """Those of `pairs` that the file holds, or all, one at a time."""
    try:
        with zipfile.ZipFile(path) as archive:
            members = {int(info.filename.removesuffix(".npy")): info for info in archive.infolist()}
            for pair in members if pairs is None else (pair for pair in pairs if pair in members):
                yield pair, _read_member(archive, members[pair])
    except (OSError, ValueError, EOFError, RuntimeError, zipfile.BadZipFile) as error:
        raise DamagedFile(path, str(error)) from error


def _read_member(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> Floats:
    """No memory is set aside on the word of the array's header."""
    if info.file_size > MAX_BYTES_A_PAIR or info.compress_type != zipfile.ZIP_STORED:
        raise ValueError(f"{info.filename} is compressed, or larger than {MAX_BYTES_A_PAIR >> 20} MiB")
    with archive.open(info) as member:
        np.lib.format.read_magic(member)
        shape, _, dtype = np.lib.format.read_array_header_1_0(member)
        if dtype.kind != "f" or shape[1:] != (4,) or shape[0] * 4 * dtype.itemsize != info.file_size - member.tell():
            raise ValueError(f"{info.filename} does not hold N x 4 coordinates")
        member.seek(0)
        points: Floats = np.lib.format.read_array(member, allow_pickle=False)
    if not np.isfinite(points).all():
        raise ValueError(f"{info.filename} holds coordinates that are not finite")
    return points
