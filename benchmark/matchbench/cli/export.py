"""matchbench export"""

from pathlib import Path
from typing import Annotated

import typer

from matchbench.cli.formatting import command_line


def export(
    study: Annotated[Path, typer.Argument(help="The study's folder.")],
    out: Annotated[Path, typer.Option("--out", "-o", metavar="STUDY", help="A new folder, or an export to update.")],
    for_resources: Annotated[
        bool, typer.Option("--for-resources", help="No results, only the pairs that are timed.")
    ] = False,
) -> None:
    """Make a small copy of a study, to publish or to carry to a board."""
    from matchbench.study import export as exporting

    exporting.export(study, out, for_resources, print)
    megabytes = sum(path.stat().st_size for path in out.rglob("*") if path.is_file()) / 1e6
    step = ("run", out, "--only", "resources") if for_resources else ("site", out, "-o", "site")
    print(f"{out} takes {megabytes:.1f} MB. Next{', on the other machine' * for_resources}:\n  {command_line(*step)}")
