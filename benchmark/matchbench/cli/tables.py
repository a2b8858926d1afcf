"""Tables in the terminal. Users' text is never read as markup."""

from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Column, Table


def console(stderr: bool = False) -> Console:
    terminal = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    if not terminal.is_terminal:
        terminal.width = 200
    return terminal


def table(headers: Sequence[str], rows: Iterable[Sequence[str]]) -> Table:
    """A header that ends in > is set to the right. Empty columns are left out."""
    filled = [column for column in zip(headers, *rows, strict=True) if any(column[1:])]
    columns = [
        Column(c[0].rstrip(">"), justify="right" if c[0].endswith(">") else "left", overflow="fold") for c in filled
    ]
    drawn = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for row in zip(*(column[1:] for column in filled), strict=True):
        drawn.add_row(*row)
    return drawn
