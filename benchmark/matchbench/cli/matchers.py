"""matchbench matchers"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from rich.console import Console


def matchers(
    name: Annotated[
        str | None, typer.Argument(metavar="[NAME]", help="Show the settings of this matcher, or of file.py:Class.")
    ] = None,
    weights: Annotated[Path | None, typer.Option(help="A folder of checkpoints (default: MATCHBENCH_WEIGHTS).")] = None,
) -> None:
    """List the built-in matchers, their precisions and licences, and which are ready here."""
    from rich.console import Console

    console = Console(markup=False, highlight=False, emoji=False)
    if name:
        _show_settings(console, name)
    else:
        _show_all(console, weights)


def _show_all(console: "Console", weights: Path | None) -> None:
    from collections import defaultdict

    from rich.table import Table

    from matchbench.matchers.builtin import BUILTINS
    from matchbench.matchers.catalogue import survey
    from matchbench.matchers.exported.backends import BACKENDS

    table = Table(box=None, pad_edge=False)
    for heading in ("matcher", "ready", "precisions", "licence"):
        table.add_column(heading, no_wrap=heading != "licence")
    waiting = defaultdict(list)
    for found in survey(weights):
        family = BUILTINS[found.name]
        licence = family.licence + (" (non-commercial)" if family.commercial is False else "")
        table.add_row(found.name, "yes" if found.ready else "no", ", ".join(family.stack_for({}).precisions), licence)
        if not found.ready:
            waiting[found.needs].append(found.name)
    console.print(table, "")
    for needs, names in waiting.items():
        console.print(f"{', '.join(names)}: needs {needs}.", soft_wrap=True)
    console.print(f"With the setting backend, {', '.join(n for n, f in BUILTINS.items() if f.exported)} also run in:")
    for name, backend in BACKENDS.items():
        able = "; ".join(f"{', '.join(listed)} on {device}" for device, listed in backend.precisions.items())
        console.print(f"  {name} ({able}), with {backend.advice}", soft_wrap=True)
    console.print("`matchbench matchers NAME` shows a matcher's settings.")
    console.print("--matchers also takes path/to/file.py:Class and vismatch:NAME.")


def _show_settings(console: "Console", name: str) -> None:
    from rich.table import Column, Table

    from matchbench.matchers.catalogue import describe, find_family, needs_worker
    from matchbench.matchers.settings import spelt, split_variant

    base = split_variant(name)[0]
    declared = describe(base).declared if needs_worker(base) else find_family(base).declared
    if not declared:
        console.print(f"{base} has no settings. A class declares them in a dictionary called `settings`.")
        return
    headings = Column("setting", no_wrap=True), Column("default", overflow="fold"), "takes", "meaning"
    table = Table(*headings, box=None, pad_edge=False)
    for key, setting in declared.items():
        table.add_row(key, spelt(setting.default), setting.takes, setting.meaning)
    key = next(iter(declared))
    console.print(table, "")
    console.print(f"Try values with --set {key}=A,B, or name one variant as '{base}[{key}=A]'.", soft_wrap=True)
