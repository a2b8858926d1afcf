"""Rows of text and numbers, as people and spreadsheets save them."""

import csv
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from pathlib import Path

from matchbench.errors import UserError
from matchbench.tasks.file_kinds import binary_kind, why_not_a_table, why_not_text
from matchbench.tasks.images import SUFFIXES

MAX_BYTES = 2**30
MAX_ROWS = 2_000_000
MAX_LINE = 2**16  # characters
SAMPLE_LINES = 60
DELIMITERS = (";", "\t", ",", "|", " ")
NUMBER = re.compile(r"[-+−]?(\d+([.,\xa0\u202f]\d+)*\.?|[.,]\d+)([eE][-+]?\d+)?")
GROUPED = {mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}([{mark}' \xa0\u202f]\d{{3}})+([^\d{mark}]\d+)?") for mark in ".,"}
COMMENT = re.compile(r'[ \t"]*#(?!N/A|[A-Z/0]+[!?])')  # a spreadsheet's #REF! is a damaged row
END_COMMENT = re.compile(r"(?<=\d)\s+#\s.*")
UNIT = r"\[[^][]*\]|\([^()]*\)"
WORD = re.compile(r'"([^"]*)"|(\S+)')


@dataclass(slots=True)
class Row:
    path: Path
    line: int
    cells: list[str]
    decimal_comma: bool = False
    spaced: bool = False  # spaces separate the fields, so none can be empty and a name may span several

    @property
    def where(self) -> str:
        return f"{self.path}, line {self.line}"

    def error(self, cause: str) -> UserError:
        return UserError(f"{self.where}: {cause}")

    def plain(self, cell: str) -> str:
        """A number as Python spells it."""
        text = cell.replace("−", "-")
        grouping = next((mark for mark in ".," if text.count(mark) > 1), "." if self.decimal_comma else ",")
        if grouped := GROUPED[grouping].fullmatch(text):
            if text.count(grouping) == 1 and not grouped[2]:
                raise self.error(f"{cell!r} could be a decimal or thousands. Use one decimal mark and no grouping.")
            text = re.sub(rf"[{grouping}'\s]", "", text)
        return text.replace(",", ".")

    def number(self, cell: str, column: str = "") -> float:
        try:
            value = float(self.plain(cell))
        except ValueError:
            value = math.nan
        if not abs(value) < 1e30:
            found = repr(cell[:60]) if cell else "an empty field"
            raise self.error(f"expected a finite number{column and ' for ' + column}, and found {found}.")
        return value

    def numbers(self, cells: Sequence[str]) -> list[float]:
        try:  # the usual case, several times faster
            values = list(map(float, cells))
            if not self.decimal_comma and math.hypot(*values) < 1e30:
                return values
        except ValueError:
            pass
        return [self.number(cell) for cell in cells]


def is_number(cell: str) -> bool:
    return NUMBER.fullmatch(cell) is not None


def header_key(text: str) -> str:
    """A name without its case, punctuation or a unit in brackets."""
    return re.sub(rf"{UNIT}|[\W_]", "", text.lower())


def loose_numbers(text: str, where: str) -> list[float]:
    """Numbers between commas, semicolons, spaces or brackets, as people type or print a matrix."""
    if ";" in text and re.fullmatch(r"[^,;]*(,\d[^,;]*)?(;[^,;]*(,\d[^,;]*)?)+", text) and "," in text:
        raise UserError(f"{where} seems to have decimal commas. Write decimal points.")
    try:
        return [float(word) for word in re.findall(r"[^\s,;\[\]()]+", text.replace("−", "-"))]
    except ValueError as error:
        raise UserError(f"{where} must hold numbers only, between commas or spaces.") from error


def is_image(name: str) -> bool:
    return name.lower().endswith(SUFFIXES)


def require_file(path: Path, max_bytes: int = MAX_BYTES) -> Path:
    if not path.is_file():
        raise UserError(f"{path} {'is not a file' if path.exists() else 'does not exist'}.")
    if path.stat().st_size > max_bytes:
        if cause := binary_kind(path):
            raise UserError(cause)
        raise UserError(f"{path} is larger than the limit of {max_bytes >> 20:,} MiB for such a file.")
    return path


def require_few(rows: int, path: Path) -> None:
    if rows > MAX_ROWS:
        raise UserError(f"{path} has more than the limit of {MAX_ROWS:,} rows.")


def read_lines(path: Path, max_bytes: int = MAX_BYTES, max_line: int = MAX_LINE) -> Iterator[str]:
    try:
        with require_file(path, max_bytes).open(encoding="utf-8-sig") as file:
            while line := file.readline(max_line):
                if "\0" in line:
                    raise UnicodeError
                if len(line) == max_line:
                    raise UserError(f"{path} has a line past the limit of {max_line:,} characters.")
                yield line
    except UnicodeError as error:
        raise UserError(why_not_text(path)) from error


def read_rows(path: Path, comments: bool = False) -> Iterator[Row]:
    """The rows that hold anything, with or without comments. The first lines tell the delimiter and decimal mark."""
    if cause := why_not_a_table(require_file(path)):
        raise UserError(cause)
    sample = [line for _, line in islice(_content(path), SAMPLE_LINES)]
    try:
        numbers = {mark: _numbers_in(sample, mark) for mark in DELIMITERS}
        # The delimiter that makes numbers of the most text. Spaces come last, and do not win by a few digits in names.
        lengths = {mark: sum(map(len, cells)) for mark, cells in numbers.items()}
        delimiter = next(mark for mark in DELIMITERS if lengths[mark] >= 0.8 * max(lengths.values()))
        decimal_comma = sum(("," in cell) - ("." in cell) for cell in numbers[delimiter]) > 0
        for number, line in _content(path, comments):
            if cells := _split(line, delimiter):
                yield Row(path, number, cells, decimal_comma, delimiter == " ")
    except csv.Error as error:
        raise UserError(f"{path} cannot be read as a table: {error}.") from error


def data_rows(path: Path) -> Iterator[Row]:
    """For files with no named columns: passes over a title or header, which has no image and is mostly words."""
    rows = read_rows(path)
    for row in rows:
        numbers = sum(map(is_number, row.cells))
        if 2 * numbers > len(row.cells) or numbers >= 7 or any(map(is_image, row.cells)):
            yield row
            yield from rows
            return
    raise UserError(f"{path} holds no rows of data.")


@lru_cache(maxsize=2**14)  # long lists name each image many times
def image_path(folder: Path, name: str) -> Path:
    return folder / name.replace("\\", "/")


def _content(path: Path, comments: bool = False) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(read_lines(path), 1):
        if COMMENT.match(line):
            if comments:
                yield number, re.sub(rf"#|{UNIT}", "", line)  # as a header, with no units
        elif line.strip():
            yield number, END_COMMENT.sub("", line) if "#" in line else line


def _numbers_in(lines: list[str], delimiter: str) -> list[str]:
    rows = [_split(line, delimiter) for line in lines]
    return [cell for cells in rows if len(cells) > 1 for cell in cells if is_number(cell)]


def _split(line: str, delimiter: str) -> list[str]:
    if '"' not in line:
        cells = line.split(None if delimiter == " " else delimiter)
    elif delimiter == " ":
        cells = [quoted or bare for quoted, bare in WORD.findall(line)]
    else:
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    cells = [cell.strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells
