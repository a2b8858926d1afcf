"""Brings a data set's files into the cache, or finds them in a local copy."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock
from platformdirs import user_cache_path

from matchbench.archives import BadArchive, is_archive, unpack
from matchbench.downloads import DownloadFailed, download, hash_fault
from matchbench.errors import UserError
from matchbench.files import sha256_file, write_atomic
from matchbench.tasks.datasets.entries import Dataset, find_dataset
from matchbench.tasks.datasets.files import Download
from matchbench.tasks.folders import files_under
from matchbench.tasks.manifest import SourceFile

FOLDER_VARIABLE = "MATCHBENCH_DATASETS"
ARCHIVES = (".zip", ".tar", ".tgz", ".tar.gz")


class Copy(NamedTuple):
    folder: Path  # the images lie at or below it
    listings: dict[str, Path]  # by name
    fetched: tuple[SourceFile, ...]


def cache_folder(entry: Dataset) -> Path:
    return Path(os.environ.get(FOLDER_VARIABLE) or user_cache_path("matchbench") / "datasets").expanduser() / entry.name


def download_dataset(name: str, accept_terms: bool = False, notify: Callable[[str], None] = print) -> Path:
    """Fetches what the cache lacks, and returns the folder at or below which the data set's images lie."""
    return fetch(find_dataset(name), None, accept_terms, notify).folder


def fetch(entry: Dataset, local: Path | None, accept_terms: bool, notify: Callable[[str], None]) -> Copy:
    """With a `local` copy of the images, only the listings that it lacks are fetched."""
    folder = cache_folder(entry)
    wanted = [file for file in entry.downloads if file.listing or not local]
    paths = {file: (local and _in_copy(file, local)) or folder / file.name for file in wanted}
    missing = [file for file in wanted if not paths[file].is_file() and not _is_unpacked(paths[file])]
    notify(f"{entry.title}, {entry.size}. Terms: {entry.terms}.")
    if missing and entry.needs_agreement and not (local or accept_terms):
        raise UserError(f"{entry.title} is under {entry.terms}. Once you have, add --accept-terms.")
    if missing:
        notify(f"Downloading to {folder} ({FOLDER_VARIABLE} names another place).")
    fetched = []
    for file, path in paths.items():
        try:
            if file in missing:
                download(file.url, path, file.checksum, is_archive)
        except DownloadFailed as error:
            left = ", ".join(each.url for each in missing[missing.index(file) :])
            other = f"or in {local}" if local else "or name an unpacked copy with --images DIR"
            raise UserError(
                f"{file.name} could not be downloaded ({error}). Run this again to go on, or get {left} and save "
                f"that under the same name in {folder}, {other}."
            ) from error
        sha256 = _prepared(entry, file, path, is_ours=file in missing)
        fetched.append(SourceFile(name=file.name, sha256=sha256, origin=file.url))
    return Copy(local or folder, {file.name: paths[file] for file in wanted if file.listing}, tuple(fetched))


def _in_copy(file: Download, local: Path) -> Path | None:
    named = (path for path in files_under(local) if path.name == file.name)
    return next((path for path in named if not hash_fault(path, str(file.checksum))), None)


def _prepared(entry: Dataset, file: Download, path: Path, is_ours: bool) -> str:
    """Checks and unpacks a file, and returns its SHA-256. An archive that `is_ours` is not kept."""
    if not path.name.endswith(ARCHIVES):
        return _checked(file, path)
    with FileLock(path.with_name(f".{path.name}.unpacking")):
        if not _is_unpacked(path):
            sha256 = _checked(file, path)
            if _unpacked(path).exists():
                raise UserError(f"{_unpacked(path)} is in the way. Delete it, or name it with --images.")
            write_atomic(_hash_note(path), sha256.encode())
            try:
                unpack(path, _unpacked(path), entry.unused)
            except BadArchive:
                if is_ours:
                    path.unlink()
                raise
        if is_ours:
            path.unlink(missing_ok=True)
        return _hash_note(path).read_text("ascii")


def _checked(file: Download, path: Path) -> str:
    if file.checksum and (fault := hash_fault(path, file.checksum)):
        raise UserError(f"{path} is not the published file: {fault}. Delete it, or replace it with {file.url}")
    return sha256_file(path)


def _unpacked(archive: Path) -> Path:
    return archive.with_name(archive.name.partition(".")[0])


def _hash_note(archive: Path) -> Path:
    return archive.with_name(f".{archive.name}.sha256")


def _is_unpacked(path: Path) -> bool:
    return _hash_note(path).is_file() and _unpacked(path).is_dir()
