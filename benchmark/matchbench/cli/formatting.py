"""Text that several commands print."""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path


def command_line(*arguments: object) -> str:
    """A matchbench command as the user can type it, also where its environment is not activated."""
    started_as = sys.argv[0] if Path(sys.argv[0]).stem == "matchbench" else "matchbench"
    words = ["matchbench" if shutil.which("matchbench") else started_as, *map(str, arguments)]
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)


def tune_command(study: Path, task: str) -> str:
    """The search that other commands suggest as a next step."""
    return command_line("tune", study, "--task", task, "--max-total-ms", 50)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(1, seconds):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
