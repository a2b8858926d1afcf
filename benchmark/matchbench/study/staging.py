"""A folder in which an output is prepared before it is moved into place."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from matchbench.files import digest


@contextmanager
def staging(parent: Path, prefix: str) -> Iterator[Path]:
    """Commands take turns for one `parent` and `prefix`, so any such folder found there is from a killed command."""
    # The lock file lies elsewhere, so that it is not published with the output.
    locks = Path(tempfile.gettempdir()) / f"matchbench-outputs-{digest(str(Path.home()))[:12]}"
    with FileLock(locks / digest(str(parent.resolve()), prefix)[:20]):
        new = not parent.exists()
        parent.mkdir(parents=True, exist_ok=True)
        for leftover in parent.glob(f"{prefix}*"):
            shutil.rmtree(leftover, ignore_errors=True)  # it may be another user's
        try:
            with tempfile.TemporaryDirectory(prefix=prefix, dir=parent) as folder:
                yield Path(folder)
        finally:
            if new and not any(parent.iterdir()):
                parent.rmdir()
