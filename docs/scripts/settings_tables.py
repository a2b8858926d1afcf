"""Writes the tables of docs/matchers.md that follow from the code. Run it after changing a matcher's settings."""

import re
from pathlib import Path

from matchbench.matchers.builtin import BUILTINS
from matchbench.matchers.parts import COLMAP, KORNIA, OPENCV, OWN_CHECKPOINT

PAGE = Path(__file__).parents[1] / "matchers.md"


def matchers() -> list[tuple[str, ...]]:
    installs = ((OPENCV, "base"), (KORNIA, "`learned`"), (COLMAP, "`colmap`"))
    groups: dict[tuple[str, ...], list[str]] = {}
    for name, family in BUILTINS.items():
        install = next((text for stack, text in installs if stack is family.stack), "`vismatch`")
        groups.setdefault((install, ", ".join(family.stack_for({}).precisions), family.licence), []).append(f"`{name}`")
    rows = [(", ".join(names), *shared) for shared, names in groups.items()]
    return [("Name", "Install", "Precisions", "Licence of code and weights"), *rows]


def settings() -> list[tuple[str, ...]]:
    rows = [("Matcher", "Settings, with their defaults")]
    for name, family in BUILTINS.items():
        defaults = {key: each.default for key, each in family.declared.items() if each is not OWN_CHECKPOINT}
        shown = (f"{key}={f'{value:.3g}' if isinstance(value, float) else value}" for key, value in defaults.items())
        rows.append((f"`{name}`", ", ".join(f"`{text}`" for text in shown)))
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
