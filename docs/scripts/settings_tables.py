"""Writes the tables of docs/matchers.md that follow from the code. Run it after changing a matcher's settings."""

import re
from pathlib import Path

from matchbench.matchers.builtin import BUILTINS
from matchbench.matchers.parts import COLMAP, KORNIA, OPENCV, OWN_CHECKPOINT
from matchbench.matchers.settings import spelt

PAGE = Path(__file__).parents[1] / "matchers.md"


def matchers() -> list[tuple[str, ...]]:
    installs = ((OPENCV, "base"), (KORNIA, "`learned`"), (COLMAP, "`colmap`"))
    rows = [("Name", "Install", "Precisions", "Licence of code and weights")]
    for name, family in BUILTINS.items():
        install = next((text for stack, text in installs if stack is family.stack), "`vismatch`")
        rows.append((f"`{name}`", install, ", ".join(family.stack.precisions), family.licence))
    return rows


def settings() -> list[tuple[str, ...]]:
    """One row for each key and meaning, with the matchers that agree in its default and range together."""
    users: dict[tuple[str, str], dict[tuple[str, str], list[str]]] = {}
    for name, family in BUILTINS.items():
        for key, setting in family.declared.items():
            if setting is not OWN_CHECKPOINT:
                default = f"{setting.default:.3g}" if isinstance(setting.default, float) else spelt(setting.default)
                takes = setting.takes.removeprefix("a number from ").removeprefix("a whole number from ")
                users.setdefault((key, setting.meaning), {}).setdefault((default, takes), []).append(name)
    rows = [("Setting", "Meaning", "Default (range)")]
    for (key, meaning), groups in sorted(users.items()):
        cells = (f"{', '.join(names)}: **{default}** ({takes})" for (default, takes), names in groups.items())
        rows.append((f"`{key}`", meaning, "<br>".join(cells)))
    return rows


def updated(page: str) -> str:
    for rows in (matchers(), settings()):
        head, *body = (f"| {' | '.join(row)} |\n" for row in rows)
        table = f"{head}{'|---' * len(rows[0])}|\n{''.join(body)}"
        page, count = re.subn(rf"{re.escape(head)}(\|.*\n)*", lambda _, table=table: table, page)
        assert count == 1, head
    return page


if __name__ == "__main__":
    PAGE.write_text(updated(PAGE.read_text("utf-8")), "utf-8")
