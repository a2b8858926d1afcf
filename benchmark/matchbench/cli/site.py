"""matchbench site"""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer


def site(
    study: Annotated[Path, typer.Argument(help="The study's folder.")],
    out: Annotated[Path, typer.Option("--out", "-o", metavar="DIR", help="Where the site goes.")],
) -> None:
    """Build a study's static site."""
    build_site(study, out, print)
    print(f"Open the site in a browser:\n  {(out / 'index.html').resolve().as_uri()}")


def build_site(study: str | Path, out: str | Path, notify: Callable[[str], None] = lambda message: None) -> None:
    import matchbench_site

    matchbench_site.build_site(Path(study), Path(out), notify)
