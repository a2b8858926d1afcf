"""The output folder: a site is written aside, then moved in, and only the site's own files are ever replaced."""

import json
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from matchbench.errors import UserError
from matchbench.files import sha256_bytes, sha256_file, write_atomic
from matchbench.study.folder import MARKER, check_outside_studies
from matchbench.study.staging import staging

LISTING = "SHA256SUMS"
STUDY_SCRIPT = "data/study.js"
MAX_INLINE_BYTES = 400_000
ASIDE = ".matchbench-unfinished-"
Entries = set[tuple[str, str]]  # file name and hash


class SiteWriter:
    """A site that is being written. Threads may share it."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.hashes: dict[str, str] = {}

    def write(self, name: str, data: bytes) -> None:
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
        self.hashes[name] = sha256_bytes(data)

    def write_data(self, name: str, value: object) -> None:
        self.write(name, _script(name, _json(value)))

    def write_by_content(self, folder: str, value: object) -> str:
        """Returns the address."""
        name, script = _named_script(folder, value)
        self.write(name, script)
        return name


class DataFiles:
    """Data that pages load on demand. Where there is little, it comes with the study's script instead."""

    def __init__(self) -> None:
        self.scripts: dict[str, bytes] = {}

    def add(self, folder: str, value: object) -> str:
        """Returns the address."""
        name, script = _named_script(folder, value)
        self.scripts[name] = script
        return name

    def write(self, site: SiteWriter, study: object) -> None:
        inline = sum(map(len, self.scripts.values())) <= MAX_INLINE_BYTES
        site.write(STUDY_SCRIPT, b"".join([_script(STUDY_SCRIPT, _json(study)), *list(self.scripts.values()) * inline]))
        if not inline:
            for name, script in self.scripts.items():
                site.write(name, script)


def _json(value: object) -> str:
    return json.dumps(value, separators=(",", ":"), allow_nan=False)


def _named_script(folder: str, value: object) -> tuple[str, bytes]:
    """The address is made from the content, so that no cache can mix two builds."""
    text = _json(value)
    name = f"data/{folder}/{sha256_bytes(text.encode())[:12]}.js"
    return name, _script(name, text)


def _script(name: str, text: str) -> bytes:
    """Data goes in scripts, since a page opened from file:// cannot fetch."""
    return f"Loader.loaded.set({json.dumps(name)},{text});\n".encode()


@contextmanager
def writing_site(out: Path) -> Iterator[SiteWriter]:
    """What is written becomes the site in `out` when the block ends without an error."""
    if out.exists() and not out.is_dir():
        raise UserError(f"{out} is a file, and a site is a folder.")
    check_outside_studies(out)
    for folder in (out, out / "data"):
        if (folder / MARKER).exists():
            raise UserError(f"The site needs the folder {folder}, which is a study. Name another folder.")
    with staging(out, ASIDE) as aside:
        site = SiteWriter(aside)
        yield site
        _publish(site, out)


def _publish(site: SiteWriter, out: Path) -> None:
    old, new = _own_files(out), set(site.hashes.items())
    own = {name for name, _ in old} | ({LISTING} if old else set())
    for name in sorted([*site.hashes, LISTING]):
        path = out / name
        if not _plain(out, name) or (path.exists() and not (name in own and path.is_file())):
            raise UserError(
                f"The site needs {path}, where there is something that matchbench did not write. "
                "Nothing was changed. Move it away, or name another folder."
            )
    _write_listing(site.root, old | new)  # goes in first, so that a build after a kill still knows its own files
    with ExitStack() as undo:
        for index, name in enumerate([LISTING, *sorted(site.hashes, key=lambda name: name.endswith(".html"))]):
            path = out / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if path.exists():  # copied, not moved: wherever a kill comes, the old file or the new one is in place
                undo.callback(Path(shutil.copy2(path, site.root / f"replaced-{index}")).replace, path)
            else:
                undo.callback(path.unlink, missing_ok=True)
            (site.root / name).replace(path)
        undo.pop_all()
    for name, sha256 in old:
        path = out / name
        if name not in site.hashes and _plain(out, name) and path.is_file() and sha256_file(path) == sha256:
            path.unlink()
            with suppress(OSError):  # the folder holds more
                path.parent.rmdir()
    _write_listing(site.root, new)
    (site.root / LISTING).replace(out / LISTING)


def _own_files(out: Path) -> Entries:
    """What an earlier build wrote here. Someone else's list of checksums gives nothing."""
    if not (out / LISTING).is_file():
        return set()
    lines = (out / LISTING).read_text("utf-8", "replace").splitlines()
    entries = {(name, sha256) for sha256, _, name in (line.partition("  ") for line in lines)}
    return entries if {STUDY_SCRIPT, f"downloads/{LISTING}"} <= {name for name, _ in entries} else set()


def _plain(out: Path, name: str) -> bool:
    """Whether the name leads into `out` through folders alone, with no link on the way."""
    path = Path(name)
    if path.anchor or ".." in path.parts or (out / path).is_symlink():
        return False
    folders = [out / parent for parent in path.parents[:-1]]
    return not any(folder.is_symlink() or folder.is_file() for folder in folders)


def _write_listing(folder: Path, entries: Entries) -> None:
    write_atomic(folder / LISTING, "".join(f"{sha256}  {name}\n" for name, sha256 in sorted(entries)).encode())
