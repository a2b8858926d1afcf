"""matchbench table"""

from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Option


def table(
    study: Annotated[Path, typer.Argument(help="The study's folder.")],
    task: Annotated[list[str] | None, Option(metavar="A,B", help="Default: all.")] = None,
    by: Annotated[Literal["label", "rotation"] | None, Option(help="A row for each group of pairs.")] = None,
    format: Literal["text", "markdown", "latex", "csv"] = "text",
) -> None:
    """Print the AUCs with their intervals, for whole tasks or by group."""
    from matchbench.cli import tables
    from matchbench.study import report
    from matchbench.study.csv_text import csv_bytes

    found = report.table(study, [name.strip() for text in task or () for name in text.split(",") if name.strip()], by)
    if format == "csv":
        print(csv_bytes(found).decode(), end="")
    elif format == "text":
        terminal = tables.console()
        for caption, headings, rows in report.task_tables(found):
            terminal.print(caption, style="bold", soft_wrap=True)
            terminal.print(tables.table(headings, rows), "")
    else:
        print(*map(report.markdown if format == "markdown" else report.latex, report.task_tables(found)), sep="\n")
