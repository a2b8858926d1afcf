"""Notes which of the user's files a matcher opens, listed or not, so that a change to one makes its rows stale."""

import os
import sys
import time
from pathlib import Path
from typing import Any

from matchbench.matchers.usercode import is_local
from matchbench.records.inputs import OpenedFiles, stamp

SYSTEM = ("/proc/", "/sys/", "/dev/", "/run/", "/etc/", "/lib/", "/usr/lib/", "/usr/share/")
WRITING = os.O_WRONLY | os.O_RDWR


def watch_opened_files() -> OpenedFiles:
    """The result grows for the rest of this process. It lacks what compiled libraries open by themselves."""
    opened: OpenedFiles = {}
    start_ns = time.time_ns()

    def note(name: object, writing: bool) -> None:
        if not isinstance(name, str | bytes | os.PathLike):
            return
        path = os.path.abspath(os.fsdecode(name))  # noqa: PTH100 (a link may later point elsewhere)
        if path.startswith(SYSTEM) or path.endswith(".pyc") or not (path in opened or is_local(Path(path))):
            return
        found = stamp(path)
        # A file that has changed since the matcher was loaded is the output of one of its helpers.
        if writing or (found and start_ns <= found[-1] <= time.time_ns()):
            opened[path] = None
        elif found:
            opened.setdefault(path, found)

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open":
            note(arguments[0], bool(arguments[2] & WRITING))
        elif event == "os.rename":
            note(arguments[1], True)

    sys.addaudithook(hook)
    return opened
