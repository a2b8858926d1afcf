"""Unpacks zip and tar archives that come from elsewhere."""

import gzip
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Collection, Iterator
from pathlib import Path, PureWindowsPath
from typing import IO

from matchbench.errors import UserError

MAX_BYTES = 20 * 2**30
MAX_FILES = 200_000
# RuntimeError is zipfile's for a password or an unknown compression, and the last three are for names that clash.
DAMAGE = (
    *(tarfile.TarError, zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError, RuntimeError),
    *(FileExistsError, NotADirectoryError, IsADirectoryError),
)


class BadArchive(UserError):
    def __init__(self, archive: Path, cause: str) -> None:
        super().__init__(f"{archive} was refused: {cause}.")


def is_archive(path: Path) -> bool:
    return tarfile.is_tarfile(path) or zipfile.is_zipfile(path)


def unpack(archive: Path, folder: Path, unused: Collection[str] = ()) -> None:
    """Makes `folder` once all of it is there. Only plain files are written, and none from the `unused` folders."""
    partial, total_bytes = folder.with_name(f".{folder.name}.part"), 0
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir(parents=True)
    try:
        for count, (name, size_bytes, content) in enumerate(_members(archive), 1):
            path, total_bytes = PureWindowsPath(name), total_bytes + size_bytes  # it knows both kinds of slash
            if path.anchor or ".." in path.parts or ":" in name:
                raise BadArchive(archive, f"its entry {name!r:.200} leads out of its folder")
            if total_bytes > MAX_BYTES or count > MAX_FILES:
                raise BadArchive(archive, f"it is past the limit of {MAX_BYTES >> 30} GiB or {MAX_FILES:,} files")
            if content and not set(path.parts).intersection(unused):
                target = partial.joinpath(*path.parts)
                target.parent.mkdir(parents=True, exist_ok=True)
                with target.open("wb") as file:
                    shutil.copyfileobj(content, file)
        partial.rename(folder)
    except DAMAGE as error:
        raise BadArchive(archive, "it is damaged, or is no zip or tar archive") from error
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def _members(archive: Path) -> Iterator[tuple[str, int, IO[bytes] | None]]:
    """The name, size and content of each. Folders, links and devices have no content."""
    if tarfile.is_tarfile(archive):
        with tarfile.open(archive) as tar:
            for member in tar:
                yield member.name, member.size, tar.extractfile(member) if member.isfile() else None
    else:
        with zipfile.ZipFile(archive) as zipped:
            for entry in zipped.infolist():
                with zipped.open(entry) as content:
                    yield entry.filename, entry.file_size, None if entry.is_dir() else content
