"""Hashes, safe file names and atomic writes."""

import hashlib
import json
import os
import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

TEMPORARY_SUFFIX = ".unfinished"


def sha256_bytes(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def hash_file(path: Path, algorithm: str) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, algorithm).hexdigest()


def sha256_file(path: Path) -> str:
    return hash_file(path, "sha256")


def has_hash(path: Path, sha256: str) -> bool:
    return path.is_file() and sha256_file(path) == sha256


def digest(*values: object) -> str:
    """The SHA-256 of JSON values, whatever the order of their keys."""
    return sha256_bytes(json.dumps(values, sort_keys=True, separators=(",", ":")).encode())


def slug(name: str) -> str:
    """A file name that stands for any text: readable, distinct on case-blind file systems, and never a path."""
    readable = re.sub(r"[^a-z0-9]+", "-", name.lower())[:40].strip("-")
    return f"{readable or 'x'}-{digest(name)[:12]}"


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once it is written whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{uuid.uuid4().hex}{TEMPORARY_SUFFIX}")
    try:
        with temporary.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def write_atomic(path: Path, data: bytes) -> None:
    with replacing(path) as file:
        file.write(data)


def copy_atomic(source: Path, path: Path) -> None:
    with source.open("rb") as original, replacing(path) as copy:
        shutil.copyfileobj(original, copy)
