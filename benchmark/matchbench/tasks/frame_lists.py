"""The images of a recording and their times, from a folder or a list."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import islice
from pathlib import Path, PurePath
from typing import NamedTuple

import numpy as np

from matchbench.errors import UserError
from matchbench.geometry.arrays import Floats
from matchbench.tasks.clocks import are_frame_numbers, joined_time, time_columns
from matchbench.tasks.depth import hold_depth, named_as_depth
from matchbench.tasks.text import SAMPLE_LINES, Row, image_path, is_image, is_number, read_rows, require_few

NUMBERS = re.compile(r"\d+(?:\.\d+)?")
UNIX_TIME = 1e8  # no frame number is as large


class FrameList(NamedTuple):
    folder: Path
    names: list[str]
    stamps: Floats | None = None  # as a list gives them, in any unit
    file: Path | None = None  # the list
    notes: Sequence[str] = ()


class Entry(NamedTuple):
    """One image of a row."""

    name: str
    numbers: dict[int, str]  # by column: those since the last image, and for the row's only image also those after it


def find_frames(images: Path) -> FrameList:
    """The photographs of a folder, a pattern such as `frames/*_left.png`, or a list."""
    if images.is_dir() and (images / "rgb.txt").is_file():  # a TUM recording
        images = images / "rgb.txt"
    if images.is_dir():
        return _photographs(FrameList(images, images_in(images)))
    if "*" in images.name and not images.exists():
        names = [name for name in images_in(images.parent) if PurePath(name).match(images.name)]
        return _photographs(FrameList(images.parent, names))
    return read_frame_list(images)


def images_in(folder: Path) -> list[str]:
    return in_counting_order([p.name for p in folder.iterdir() if is_image(p.name) and not p.name.startswith(".")])


def in_counting_order(names: list[str]) -> list[str]:
    """2.png comes before 10.png."""
    return sorted(names, key=lambda name: (re.sub(r"(?<![\d.])\d+", lambda run: run[0].zfill(24), name), name))


def series_of(name: str | PurePath) -> str:
    """What the frames of one camera share: the path, less the numbers in the file's name."""
    folder, _, file = str(name).rpartition("/")
    return f"{folder}/{NUMBERS.sub('#', file)}"


def stamps_in(names: list[str]) -> Floats | None:
    """The time or frame number in each name, if all have one: the last number that differs between the names."""
    found = [NUMBERS.findall(name.replace("\\", "/").rpartition("/")[2].rpartition(".")[0]) for name in names]
    if not found or not all(found):
        return None
    columns = [[numbers[-back] for numbers in found] for back in range(min(map(len, found)), 0, -1)]
    last = next((index for index in reversed(range(len(columns))) if len(set(columns[index])) > 1), len(columns) - 1)
    stamps = np.array(columns[last], float)
    if last and re.fullmatch(r"\d{9,10}", columns[last - 1][0]) and "." not in "".join(columns[last]):
        widths = set(map(len, columns[last]))
        counter = len(stamps) > 1 and np.median(np.diff(np.sort(stamps))) == 1
        if max(widths) <= 9 and not counter:  # seconds, then their fraction
            digits = max(widths) if len(widths) == 1 else -(-max(widths) // 3) * 3
            return joined_time(np.array(columns[last - 1], float), stamps, digits)
    return stamps


def read_frame_list(path: Path, folder: Path | None = None) -> FrameList:
    """Rows of an image's name, with or without its time. Ids, exposures and further images are passed over."""
    rows, header = read_rows(path), None
    sample = list(islice((row for row in read_rows(path) if any(map(is_image, row.cells))), SAMPLE_LINES))
    if not sample:
        raise UserError(f"{path} names no images. A list has a time and the name of an image on each line.")
    for row in read_rows(path, comments=True):
        if row.line >= sample[0].line:
            break
        header = row.cells if len(row.cells) == len(sample[0].cells) else header
    folder, skipped = _locate(sample[0], [folder] if folder else [path.parent, path.parent / "data"])
    column = _first_photograph(sample, folder, skipped)
    names, numbers = [], list[list[float]]()
    first = _entry(sample[0], skipped, column)
    for row in rows:
        if row.line >= sample[0].line:
            entry = _entry(row, skipped, column)
            if len(entry.numbers) != len(first.numbers):
                raise row.error(
                    f"this row has {len(entry.numbers)} numbers, and line {sample[0].line} has {len(first.numbers)}. "
                    "Either every image in the list has a time, or none has."
                )
            names.append(entry.name)
            numbers.append([row.number(cell) for cell in entry.numbers.values()])
            require_few(len(names), path)
    titles = [header[index] for index in first.numbers] if header else []
    return _photographs(FrameList(folder, names, _times(np.array(numbers), titles, path), path))


def _entries(row: Row, skipped: int) -> list[Entry]:
    """Where spaces separate the fields, a name may span several. `skipped` fields come before the first name."""
    cells, entries, start = row.cells, list[Entry](), 0
    for end in (index for index, cell in enumerate(cells) if is_image(cell)):
        begin = next(i for i in range(start, end + 1) if not is_number(cells[i])) if entries else min(skipped, end)
        begin = begin if row.spaced else end
        numbers = {index: cells[index] for index in range(start, begin) if is_number(cells[index])}
        entries.append(Entry(" ".join(cells[begin : end + 1]), numbers))
        start = end + 1
    after = {index: cells[index] for index in range(start, len(cells)) if is_number(cells[index])}
    if len(entries) == 1:
        return [Entry(entries[0].name, entries[0].numbers | after)]
    if entries and not entries[0].numbers:  # each time follows its image, or the last one serves all
        following = [*(entry.numbers for entry in entries[1:]), after]
        return [Entry(entry.name, numbers or after) for entry, numbers in zip(entries, following, strict=True)]
    return [Entry(entry.name, entry.numbers or entries[0].numbers) for entry in entries]


def _entry(row: Row, skipped: int, column: int) -> Entry:
    entries = _entries(row, skipped)
    if len(entries) <= column:
        raise row.error("expected a time and the name of an image.")
    return entries[column]


def _locate(row: Row, folders: list[Path]) -> tuple[Path, int]:
    """The folder that the names start from, and how many fields come before the first name."""
    end = next(index for index, cell in enumerate(row.cells) if is_image(cell))
    for folder in folders:
        for skipped in range(end + 1):
            if image_path(folder, " ".join(row.cells[skipped : end + 1])).is_file():
                return folder, skipped
    return folders[0], next(index for index, cell in enumerate(row.cells) if not is_number(cell))


def _first_photograph(sample: list[Row], folder: Path, skipped: int) -> int:
    """Which of a row's images to take. TUM's association files may give the depth map first."""
    columns = range(len(_entries(sample[0], skipped)))
    for column in columns[:-1]:
        if not _are_depth(folder, [_entry(row, skipped, column).name for row in sample]):
            return column
    return columns[-1]


def _are_depth(folder: Path, names: list[str]) -> bool:
    return named_as_depth(names[0]) or hold_depth([image_path(folder, name) for name in names])


def _times(numbers: Floats, titles: list[str], path: Path) -> Floats | None:
    """The time among a list's numbers: as the header says, or else the one rising column that is not a count."""
    if numbers.shape[1] < 2:
        return numbers[:, 0] if numbers.size else None
    if named := time_columns(titles):
        return joined_time(*numbers[:, named].T)
    for column, (seconds, fraction) in enumerate(zip(numbers.T, numbers.T[1:], strict=False)):
        whole = not (numbers[:, column : column + 2] % 1).any()
        if whole and seconds.min() > UNIX_TIME and seconds.max() < 100 * UNIX_TIME and 1e6 < fraction.max() < 1e9:
            return joined_time(seconds, fraction)
    rising: list[Floats] = [column for column in numbers.T if (np.diff(column) >= 0).all() and np.ptp(column) > 0]
    times = [column for column in rising if not are_frame_numbers(column)] or rising
    if len(times) == 2 and any(np.allclose(times[0] / 1000**power, times[1], 0, 1e-3) for power in (1, 2, 3)):
        del times[1]  # one time in two units, as in 4Seasons' lists
    if len(times) != 1:
        raise UserError(f"{path} has several numbers a row. Add a header that calls the images' time `time`.")
    return times[0]


def _photographs(frames: FrameList) -> FrameList:
    """Leaves out depth maps that lie among photographs. Depth maps alone are refused once the pairs are chosen."""
    series = defaultdict[str, list[str]](list)
    for name in frames.names:
        series[series_of(name)].append(name)
    if not 1 < len(series) <= len(frames.names) / 2:
        return frames
    depth = {name for names in series.values() if _are_depth(frames.folder, names) for name in names}
    if len(depth) in (0, len(frames.names)):
        return frames
    kept = [index for index, name in enumerate(frames.names) if name not in depth]
    stamps = None if frames.stamps is None else frames.stamps[kept]
    note = f"Left out {len(depth):,} depth maps, such as {min(depth)}."
    return FrameList(frames.folder, [frames.names[index] for index in kept], stamps, frames.file, [note])
