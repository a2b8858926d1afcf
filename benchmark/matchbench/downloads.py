"""Downloads one file: tries again, resumes, and keeps the file only once it has passed its checks."""

import os
import time
from collections.abc import Callable
from pathlib import Path

import requests
from filelock import FileLock
from rich.console import Console
from rich.progress import DownloadColumn, Progress

from matchbench.errors import UserError
from matchbench.files import hash_file

HUB = "https://huggingface.co/"
TRIES = 5  # in a row that get no further
FIRST_WAIT_S = 0.5  # doubles with each of them
TIMEOUT_S = 60  # of silence
CHUNK_BYTES = 2**16
MD5_DIGITS = 32
PASSING_STATUSES = {408, 429, 500, 502, 503, 504}


class DownloadFailed(UserError):
    """The file did not arrive. The message is the cause alone, for the caller to add what the user can do."""


def hash_fault(path: Path, expected: str) -> str:
    """Empty if the file has this SHA-256 or, where its owner gives no other, this MD5."""
    name, algorithm = ("MD5", "md5") if len(expected) == MD5_DIGITS else ("SHA-256", "sha256")
    found = hash_file(path, algorithm)
    return "" if found == expected else f"its {name} is {found}, and should be {expected}"


def download(url: str, path: Path, checksum: str | None, is_valid: Callable[[Path], bool] = lambda path: True) -> None:
    """Saves `url` as `path`. `is_valid` judges the content of a file that has no known hash."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = _Partial(path, has_hash=bool(checksum))
    with FileLock(path.with_name(f".{path.name}.lock")):
        if path.exists():  # another process fetched it meanwhile
            return
        _transfer(_mirrored(url), partial)
        if checksum:
            fault = hash_fault(partial.file, checksum)
        else:
            fault = "" if is_valid(partial.file) else "it is another kind of file, such as a proxy's web page"
        if not fault:
            partial.file.replace(path)
        partial.discard()
    if fault:
        raise UserError(f"The download of {url} was refused: {fault}.")


def _mirrored(url: str) -> str:
    endpoint = os.environ.get("HF_ENDPOINT")
    return f"{endpoint.rstrip('/')}/{url.removeprefix(HUB)}" if endpoint and url.startswith(HUB) else url


class _Partial:
    """What has arrived so far, and the server's name for that version of the file."""

    def __init__(self, path: Path, has_hash: bool) -> None:
        self.name, self.has_hash = path.name, has_hash
        self.file, self.version = (path.with_name(f".{path.name}.{suffix}") for suffix in ("part", "version"))

    @property
    def size(self) -> int:
        return self.file.stat().st_size if self.file.exists() else 0

    def resume_headers(self) -> dict[str, str]:
        """Without a version or a hash, nothing would show that two parts are of different files."""
        version = self.version.read_text("utf-8") if self.version.exists() else ""
        if not (self.size and (version or self.has_hash)):
            return {}
        return {"Range": f"bytes={self.size}-"} | ({"If-Range": version} if version else {})

    def restart(self, response: requests.Response) -> None:
        self.discard()
        etag = response.headers.get("ETag", "W/")  # If-Range takes no weak tag
        self.version.write_text(response.headers.get("Last-Modified", "") if etag.startswith("W/") else etag, "utf-8")

    def discard(self) -> None:
        self.file.unlink(missing_ok=True)
        self.version.unlink(missing_ok=True)


def _transfer(url: str, partial: _Partial) -> None:
    furthest, failures = partial.size, 0
    while True:
        try:
            return _request(url, partial)
        except requests.RequestException as error:
            status = None if error.response is None else error.response.status_code
            failures = 0 if partial.size > furthest else failures + 1
            furthest = max(furthest, partial.size)
            if failures == TRIES or status not in (None, *PASSING_STATUSES):
                raise DownloadFailed(f"HTTP {status}" if status else type(error).__name__) from error
        time.sleep(FIRST_WAIT_S * 2 ** (failures - 1) if failures else 0)


def _request(url: str, partial: _Partial) -> None:
    headers = {"Accept-Encoding": "identity"} | partial.resume_headers()  # a range counts the bytes as sent
    with requests.get(url, headers=headers, stream=True, timeout=TIMEOUT_S) as response:
        misplaced = not response.headers.get("Content-Range", "").startswith(f"bytes {partial.size}-")
        if response.status_code == 416 or (response.status_code == 206 and misplaced):
            partial.discard()
            raise requests.RequestException("the server cannot go on from there")
        response.raise_for_status()
        if response.status_code != 206:
            partial.restart(response)
        length = response.headers.get("Content-Length", "")
        total = partial.size + int(length) if length.isdecimal() else None
        columns = *Progress.get_default_columns(), DownloadColumn()
        with partial.file.open("ab") as file, Progress(*columns, console=Console(stderr=True)) as progress:
            bar = progress.add_task(partial.name, total=total, completed=partial.size)
            for chunk in response.iter_content(CHUNK_BYTES):
                progress.advance(bar, file.write(chunk))
