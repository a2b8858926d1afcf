"""Finds a value that a program has changed in an imported module or class, since a worker imports the file afresh."""

import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from matchbench.errors import UserError
from matchbench.files import digest


def constants(files: Iterable[Path]) -> dict[str, str]:
    """A hash of each number, text and `settings` in the modules imported from these files, and in their classes."""
    wanted, found = {path.resolve() for path in files}, {}
    names = {path.name for path in wanted}
    for module in [*sys.modules.values()]:
        file = Path(getattr(module, "__dict__", {}).get("__file__") or "")
        if file.name in names and file.resolve() in wanted and module.__name__ != "__main__":
            classes = [v for v in vars(module).values() if isinstance(v, type) and v.__module__ == module.__name__]
            for prefix, owner in (("", module), *((f"{cls.__name__}.", cls) for cls in classes)):
                for name, value in vars(owner).items():
                    if not name.startswith("__") and (_is_constant(value) or name == "settings"):
                        text = repr(value) if _is_constant(value) or isinstance(value, dict) else ""
                        found[f"{prefix}{name} in {file.resolve()}"] = digest(text)
    return found


def require_as_imported(cls: type, in_worker: Mapping[str, str]) -> None:
    here = constants({Path(key.partition(" in ")[2]) for key in in_worker})
    for key in (key for key in here if here[key] != in_worker.get(key)):
        raise UserError(
            f"{cls.__name__} would not be measured as it is in this program: {key} has another value when that file is "
            "imported again. Vary it through `settings` and Sweep(set=...), or in a subclass. To measure the file as "
            f'it is, name it: "file.py:{cls.__name__}".'
        )


def _is_constant(value: Any) -> bool:
    return all(map(_is_constant, value)) if isinstance(value, tuple) else isinstance(value, int | float | str)
