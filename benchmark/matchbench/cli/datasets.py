"""matchbench datasets"""

from typing import Annotated

import typer

from matchbench.cli.formatting import command_line
from matchbench.tasks.datasets import entries


def datasets(
    name: Annotated[str | None, typer.Argument(help="Show this one, with its papers' protocol.")] = None,
) -> None:
    """List the public data sets that `import dataset` downloads."""
    from matchbench.cli.tables import console, table

    if name:
        print(*_described(entries.find_dataset(name)), sep="\n")
        return
    rows = [
        (e.name, e.kind, f"{e.pairs:,}" if e.pairs else "chosen", e.size, "shown" if e.public else "private", e.terms)
        for e in entries.datasets()
    ]
    console().print(table(["Name", "Kind", "Pairs>", "Download>", "Pictures", "Terms"], rows))
    print(f"\n`{command_line('datasets', 'NAME')}` gives the commands that repeat a paper's protocol, and its figures.")


def _commands(entry: entries.Dataset) -> list[tuple[str, ...]]:
    """The arguments of each command that imports the data set and, if papers have a protocol for it, follows that."""
    protocol, agreement = entry.protocol, ("--accept-terms",) * entry.needs_agreement
    imported = "import", "dataset", entry.name, "--study", "study", "--task", entry.name, *agreement
    if not protocol:
        return [imported]
    return [
        imported + ("--sizing", protocol.sizing) * (protocol.sizing != "longest"),
        ("run", "study", "--tasks", entry.name, "--only", "accuracy", *protocol.run),
        ("table", "study", "--task", entry.name),
    ]


def _described(entry: entries.Dataset) -> list[str]:
    lines = [f"{entry.title}. {entry.description}", f"Reference: {entry.poses_from}", f"Credit: {entry.credit}"]
    lines += [f"Terms: {entry.terms}", f"Download, {entry.size}:", *(f"  {file.url}" for file in entry.downloads), ""]
    lines += [
        "To follow the papers' protocol:" if entry.protocol else "No paper fixes a protocol for it. To import it:"
    ]
    lines += [f"  {command_line(*arguments)}" for arguments in _commands(entry)]
    if protocol := entry.protocol:
        lines += ["", "Published by others, and not measured by matchbench:"]
        lines += [*(f"  {figures}" for figures in protocol.published), protocol.differences]
    return lines
