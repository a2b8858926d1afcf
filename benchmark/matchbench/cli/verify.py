"""matchbench verify"""

from pathlib import Path
from typing import Annotated

import typer

from matchbench.cli.formatting import counted
from matchbench.errors import UserError


def verify(path: Annotated[Path, typer.Argument(metavar="STUDY_OR_SITE")]) -> None:
    """Check every hash of a study or a site."""
    from matchbench.study import upkeep

    count, faults = upkeep.verify(path)
    if faults:
        print(*faults, sep="\n", flush=True)
        raise UserError(f"{path} has {counted(len(faults), 'fault')}, the first being: {faults[0]}")
    print(f"All {counted(count, 'file')} of {path} match their hashes.")
