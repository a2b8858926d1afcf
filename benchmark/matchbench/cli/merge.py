"""matchbench merge"""

from pathlib import Path
from typing import Annotated

import typer

from matchbench.cli.formatting import command_line, counted


def merge(
    studies: Annotated[
        list[Path], typer.Argument(metavar="STUDY...", help="Studies, exports or files from `contribute`.")
    ],
    out: Annotated[Path, typer.Option("--out", "-o", metavar="STUDY", help="A new study, or one to add to.")],
    prefer_first: Annotated[
        bool, typer.Option("--prefer-first", help="Where two measured the same row, keep the one named first.")
    ] = False,
) -> None:
    """Join studies from different machines."""
    from matchbench.study import merge as merging

    results = merging.merge(studies, out, prefer_first, print)
    rows = f"{counted(len(results.scores), 'accuracy row')} and {counted(len(results.resources), 'resource row')}"
    print(f"{out} has {rows} from {counted(len(results.platforms), 'platform')}. Next:")
    print(f"  {command_line('site', out, '-o', 'site')}")
