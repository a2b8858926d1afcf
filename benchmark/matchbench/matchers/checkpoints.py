"""Finds, downloads and checks the weights of built-in matchers."""

import json
import os
import zipfile
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from platformdirs import user_cache_path

from matchbench.errors import UserError
from matchbench.files import digest, sha256_file, write_atomic
from matchbench.records.matcher import Checkpoint

FOLDER_VARIABLE = "MATCHBENCH_WEIGHTS"
OLD_TORCH_MAGIC = bytes.fromhex("8a0a6cfc9c46f9206aa85019")  # torch's magic number, as a pickle spells it
MAX_HEADER_BYTES = 100_000_000  # of a safetensors file, by its specification
REMEMBER_ABOVE_BYTES = 100_000_000  # smaller files are hashed in a tenth of a second


@dataclass(frozen=True)
class CheckpointSource:
    name: str
    url: str
    sha256: str | None  # None where no hash is published; the file's own is then recorded
    other_names: tuple[str, ...] = ()


def cache_folder() -> Path:
    return user_cache_path("matchbench") / "weights"


def named_folder(weights: Path | None) -> Path | None:
    """The folder from --weights, or else from the environment."""
    named = weights or os.environ.get(FOLDER_VARIABLE)
    if not named:
        return None
    folder = Path(named).expanduser().resolve()
    if not folder.is_dir():
        raise UserError(f"The weights folder {named} ({'--weights' if weights else FOLDER_VARIABLE}) is not a folder.")
    return folder


def find(source: CheckpointSource, weights: Path | None) -> Path | None:
    folders = [folder for folder in (named_folder(weights), cache_folder()) if folder]
    paths = (folder / name for folder in folders for name in (source.name, *source.other_names))
    return next((path for path in paths if path.is_file()), None)


def fetch(source: CheckpointSource, weights: Path | None) -> tuple[Path, Checkpoint]:
    path = find(source, weights)
    if path and not source.sha256 and not is_checkpoint(path):
        if path.parent != cache_folder():
            raise UserError(f"{path} is not a checkpoint, or is cut short. Delete it, or replace it with {source.url}")
        path.unlink()
        path = None
    path = path or _download(source, named_folder(weights) or cache_folder())
    sha256 = _sha256(path)
    if source.sha256 not in (None, sha256):
        raise UserError(
            f"{path} is not the published checkpoint: its SHA-256 is {sha256}, and should be {source.sha256}. "
            f"Delete it, or replace it with {source.url}"
        )
    return path, Checkpoint(name=source.name, sha256=sha256, url=source.url)


def fetch_own(name: str, weights: Path | None) -> tuple[Path, Checkpoint]:
    """A checkpoint of the user's, by its path or by its name in the weights folder."""
    path = Path(name).expanduser()
    found = path.absolute() if os.path.isfile(path) else find(CheckpointSource(name, "", None), weights)  # noqa: PTH113
    if not found:
        raise UserError(f"There is no checkpoint {name}, either from here or in the weights folder.")
    if not is_checkpoint(found):
        raise UserError(f"{found} is not a checkpoint of torch or safetensors, or is cut short.")
    return found, Checkpoint(name=found.name, sha256=_sha256(found))


def is_checkpoint(path: Path) -> bool:
    """Whether the file has the form of torch's or of safetensors'. Nothing in it is run."""
    with path.open("rb") as file:
        start = file.read(32)
        if zipfile.is_zipfile(file) or OLD_TORCH_MAGIC in start:
            return True
        header_bytes = int.from_bytes(start[:8], "little")
        if header_bytes > MAX_HEADER_BYTES:
            return False
        file.seek(8)
        try:
            tensors = json.loads(file.read(header_bytes))
            end: int = max(tensor["data_offsets"][1] for name, tensor in tensors.items() if name != "__metadata__")
        except (ValueError, LookupError, TypeError, AttributeError):
            return False
    return end == path.stat().st_size - 8 - header_bytes


def _download(source: CheckpointSource, suggested: Path) -> Path:
    from matchbench.downloads import DownloadFailed, download

    path = cache_folder() / source.name
    try:
        download(source.url, path, source.sha256, is_checkpoint)
    except (DownloadFailed, OSError) as error:
        raise UserError(
            f"{source.name} is not on this machine and could not be downloaded ({error}). "
            f"Get it from {source.url} and save it as {suggested / source.name}, "
            f"or in a folder that you name with --weights or {FOLDER_VARIABLE}."
        ) from error
    return path


def _sha256(path: Path) -> str:
    """Remembered until the file system shows a change: in this process, and for large files on disk."""
    stat = path.stat()
    return _remembered_sha256(path, digest(str(path), stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns))


@cache
def _remembered_sha256(path: Path, key: str) -> str:
    if path.stat().st_size <= REMEMBER_ABOVE_BYTES:
        return sha256_file(path)
    note = cache_folder().with_name("hashes") / key
    with suppress(OSError):
        return note.read_text()
    sha256 = sha256_file(path)
    with suppress(OSError):  # the cache may be read-only
        write_atomic(note, sha256.encode())
    return sha256
