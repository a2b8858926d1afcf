"""JSON files that carry the hash of their own content, so that damage shows."""

from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from matchbench.errors import UserError
from matchbench.files import sha256_bytes, write_atomic
from matchbench.records.base import Record

MAX_BYTES = 2**28
SEAL_BYTES = len('{"sha256":"') + 64
REMEDIES = {
    "tasks": "Import the task again with --replace; its results are kept.",
    "tuned": "The `matchbench tune` command that wrote it does so again.",
    **dict.fromkeys(
        ("matchers", "platforms", "matches", "points", "scores", "resources"),
        "The next `matchbench run` that covers it makes it again.",
    ),
}
R = TypeVar("R", bound=Record)


class DamagedFile(UserError):
    def __init__(self, path: Path, cause: str) -> None:
        remedy = REMEDIES.get(path.parent.name, "")
        super().__init__(f"{path} is damaged: {cause}. {remedy}".strip())
        self.path = path


def _sealed(content: bytes) -> bytes:
    return b'{"sha256":"%s","record":%s}\n' % (sha256_bytes(content).encode(), content)


def same_seal(path0: Path, path1: Path) -> bool:
    """Whether two files were sealed with the same hash, whatever has become of their content."""
    with path0.open("rb") as file0, path1.open("rb") as file1:
        return file0.read(SEAL_BYTES) == file1.read(SEAL_BYTES)


def write_sealed(path: Path, record: Record) -> None:
    write_atomic(path, _sealed(record.model_dump_json().encode()))


def read_sealed(path: Path, kind: type[R]) -> R:
    if not path.is_file() or path.stat().st_size > MAX_BYTES:
        raise DamagedFile(path, f"it is not a plain file of at most {MAX_BYTES >> 20} MiB")
    data = path.read_bytes()
    content = data.partition(b'"record":')[2][:-2]
    if _sealed(content) != data:
        raise DamagedFile(path, "its content does not match its hash")
    try:
        return kind.model_validate_json(content)
    except ValidationError as error:
        first = error.errors()[0]
        # Its hash holds, so this is no damage, and it must not be set aside and measured again.
        raise UserError(
            f"{path} was not written by this version of matchbench ({'.'.join(map(str, first['loc']))}: "
            f"{first['msg']}). If it comes from a newer one, upgrade; otherwise delete the file."
        ) from error
