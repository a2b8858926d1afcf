"""The files and environment variables that a user's matcher reads on this machine. This record is never exported."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple, Self, TypeAlias

from matchbench.files import digest, sha256_file
from matchbench.records.base import Record

Stamp: TypeAlias = tuple[int, int, int]
OpenedFiles: TypeAlias = dict[str, Stamp | None]  # as they were when first opened; None for what the matcher writes


def stamp(path: str | Path) -> Stamp | None:
    """Changes whenever the file does. None where there is no file."""
    if not os.path.isfile(path):  # noqa: PTH113 (it never raises)
        return None
    found = Path(path).stat()
    return found.st_size, found.st_mtime_ns, found.st_ctime_ns


class FileVersion(NamedTuple):
    stamp: Stamp | None  # saves hashing a file that has not been touched
    sha256: str

    @classmethod
    def of(cls, path: str | Path) -> Self:
        return cls(stamp(path), sha256_file(Path(path)))


class Inputs(Record):
    file: str = ""  # that defines the class; none for a built-in matcher with the user's checkpoint
    class_name: str = ""
    files: dict[str, FileVersion | None]  # None for what the matcher writes
    variables: dict[str, str] = {}  # a hash of each value

    def changed_files(self) -> list[str]:
        """A file that is gone does not count: the matcher may only have moved."""
        return [
            path
            for path, version in self.files.items()
            if version and stamp(path) not in (None, version.stamp) and os.access(path, os.R_OK)
            if sha256_file(Path(path)) != version.sha256
        ]

    def changed_variables(self) -> list[str]:
        return [name for name, now in hashed_variables(self.variables).items() if now != self.variables[name]]

    def with_current_variables(self) -> Self:
        return self.model_copy(update={"variables": hashed_variables(self.variables)})

    def with_opened(self, opened: OpenedFiles) -> Self:
        """The first version seen of each file stays, so that an edit during a run makes its rows stale."""
        files = dict(self.files)
        for path, first in opened.items():
            if first is None:
                files[path] = None
            elif path not in files and (now := stamp(path)):
                files[path] = FileVersion.of(path) if now == first else FileVersion(first, "unknown")
        return self.model_copy(update={"files": {path: v for path, v in files.items() if stamp(path)}})


def hashed_variables(names: Iterable[str]) -> dict[str, str]:
    return {name: digest(os.environ.get(name)) for name in sorted(names)}
