"""A study's folder: where each thing lies, and who may write."""

import os
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from copy import copy
from functools import cached_property
from pathlib import Path
from typing import Self, cast

from filelock import FileLock, Timeout

from matchbench.errors import UserError
from matchbench.files import TEMPORARY_SUFFIX, copy_atomic, has_hash, replacing, sha256_file, slug
from matchbench.geometry.arrays import Floats
from matchbench.records.base import Record
from matchbench.records.inputs import Inputs
from matchbench.records.matcher import MatcherInfo
from matchbench.records.platform import Platform
from matchbench.study.folder import MARKER, Kind, check_outside_studies, infer_kind, read_kind, write_kind
from matchbench.study.migrations import migrated
from matchbench.study.points import write_points
from matchbench.study.precedence import displaces
from matchbench.study.schema import KnownPair, Matches, Tuned, Unit
from matchbench.study.sealed import DamagedFile, R, read_sealed, write_sealed
from matchbench.tasks.manifest import Task, View
from matchbench.tasks.references import Reference, Withheld

NAMED_FOLDERS: dict[type, str] = {Task: "tasks", MatcherInfo: "matchers", Platform: "platforms", Tuned: "tuned"}
StoredRecord = Task | MatcherInfo | Platform | Tuned | Unit


class Location(Record):
    """Where a task's images lie on this machine. It is never exported."""

    absolute: str
    relative: str  # to the study, for when the two move together


class Study:
    """In an export, all that is private goes to `local/`, and is read back from there."""

    def __init__(self, root: Path) -> None:
        """Opens an existing study."""
        self.root = root
        self.name = str(root)  # in messages
        self.work = root / "work"  # what unfinished runs leave
        self._recorded_kind = read_kind(root)
        self._uses_local = True

    @classmethod
    def create(cls, root: Path, kind: Kind = "working") -> Self:
        """Opens the study, and first makes it if the folder is new or empty."""
        if root.is_file():
            raise UserError(f"{root} is a file, and a study is a folder.")
        others = [path for path in root.glob("*") if not path.name.startswith(".")]
        if not (root / MARKER).exists():
            if others:
                raise UserError(f"{root} holds other files and is not a study. Name a new or empty folder.")
            check_outside_studies(root)
            write_kind(root, kind)
        return cls(root)

    @cached_property
    def kind(self) -> Kind:
        return self._recorded_kind or infer_kind(self.root)

    def without_local(self) -> Self:
        """The study as a clone of it would be: nothing in `local/` is read or written."""
        study = copy(self)
        study._uses_local = False
        return study

    @contextmanager
    def writing(self, notify: Callable[[str], None] = lambda message: None) -> Iterator[None]:
        """Holds the study against other writers, and waits for them. Readers need no lock."""
        for entry in (*self.root.iterdir(), *self.work.glob("*"), *self.root.glob("local/*")):
            if entry.is_symlink():  # a study from elsewhere must not lead our writes out of its folder
                raise UserError(f"{entry} is a link, and a study holds plain files and folders only.")
        lock = FileLock(self.root / ".lock")
        try:
            lock.acquire(blocking=False)
        except Timeout:
            notify(f"Waiting for another matchbench command that is writing to {self.root}.")
            lock.acquire()
        try:
            for folder in ("*", "local/*"):
                for leftover in self.root.glob(f"{folder}/.*{TEMPORARY_SUFFIX}"):
                    leftover.unlink()
            yield
        finally:
            lock.release()

    def path_of(self, record: StoredRecord) -> Path:
        if isinstance(record, Unit):
            return self.root / record.folder / f"{record.key}.json"
        return self.root / NAMED_FOLDERS[type(record)] / f"{slug(record.name)}.json"

    def read(self, path: Path, kind: type[R]) -> R:
        """A record, with what `local/` holds of it."""
        record = migrated(read_sealed(path, kind))
        if isinstance(record, Task) and isinstance(record.reference, Withheld) and self._uses_local:
            with suppress(DamagedFile):  # or absent; importing the task again brings it back
                return cast(R, record.restored(read_sealed(self._local_path(path), Task)))
        if isinstance(record, Matches) and not record.file and self._is_local(record.points):
            return record.model_copy(update={"file": record.points})
        return record

    def put(self, record: StoredRecord) -> None:
        self._record_kind()
        path = self.path_of(record)
        if isinstance(record, Task) and record.private and self.kind != "working":
            if isinstance(record.reference, Reference) and self._uses_local:
                write_sealed(self._local_path(path), record)
            record = record.published(with_names=self.kind == "bundle")
        if isinstance(record, Matches) and self._is_local(record.file):
            record = record.model_copy(update={"file": None})
        write_sealed(path, record)

    def put_unit(self, unit: Unit) -> bool:
        """Stores a unit, unless the same work has a better outcome here already. Returns whether it did."""
        with suppress(DamagedFile):
            if not displaces(unit, self.read(self.path_of(unit), type(unit))):
                return False
        self.put(unit)
        return True

    def task(self, name: str) -> Task | None:
        path = self.root / "tasks" / f"{slug(name)}.json"
        return self.read(path, Task) if path.exists() else None

    def points_path(self, sha256: str) -> Path:
        path = self.root / "points" / f"{sha256}.npz"
        return self._local_path(path) if self._uses_local and self._local_path(path).exists() else path

    def points_files(self) -> list[Path]:
        return [*self.root.glob("points/*.npz"), *(self.root.glob("local/points/*.npz") if self._uses_local else ())]

    def check_points(self, matches: Matches) -> None:
        if matches.file:
            path = self.points_path(matches.file)
            if not has_hash(path, matches.file):
                raise DamagedFile(path, "it is missing or does not match its hash")

    def put_points(self, pairs: Iterable[tuple[int, Floats]], private: bool = False) -> str:
        """Stores correspondences, and returns the hash that names their file."""
        self._record_kind()
        unnamed = self.root / "points" / f".{uuid.uuid4().hex}{TEMPORARY_SUFFIX}"
        if private and self.kind != "working":
            unnamed = self._local_path(unnamed)
        with replacing(unnamed) as file:
            write_points(file, pairs)
        sha256 = sha256_file(unnamed)
        unnamed.replace(unnamed.with_name(f"{sha256}.npz"))
        return sha256

    def set_image_folder(self, task: str, folder: Path) -> None:
        self._record_kind()
        folder, root = folder.resolve(), self.root.resolve()
        relative = os.path.relpath(folder, root) if folder.anchor == root.anchor else str(folder)
        write_sealed(self._location_path(task), Location(absolute=str(folder), relative=relative))

    def image_folder(self, task: str) -> Path | None:
        """Where the task's images were last seen on this machine."""
        try:
            location = read_sealed(self._location_path(task), Location)
        except DamagedFile:  # or absent; either way the user is asked for --images when they are needed
            return None
        beside = Path(os.path.normpath(self.root.resolve() / location.relative))
        return beside if beside.is_dir() and not Path(location.absolute).is_dir() else Path(location.absolute)

    def set_inputs(self, matcher: MatcherInfo, inputs: Inputs) -> None:
        self._record_kind()
        write_sealed(self._inputs_path(matcher), inputs)

    def inputs(self, matcher: MatcherInfo) -> Inputs | None:
        """What a user's matcher read when it last ran on this machine."""
        with suppress(DamagedFile):  # or absent; the next run of the matcher writes it
            return read_sealed(self._inputs_path(matcher), Inputs) if self._uses_local else None
        return None

    def known_pair_path(self, identity: str) -> Path:
        return self.root / "local" / "pairs" / f"{identity}.json"

    def set_known_pair(self, known: KnownPair) -> None:
        self._record_kind()
        write_sealed(self.known_pair_path(known.origin.matcher_identity), known)

    def known_pair(self, identity: str) -> KnownPair | None:
        with suppress(DamagedFile):  # or absent
            return read_sealed(self.known_pair_path(identity), KnownPair) if self._uses_local else None
        return None

    def bundled_path(self, view: View) -> Path:
        return self.root / "images" / view.sha256

    def bundle(self, view: View, source: Path) -> None:
        """Keeps a copy of an image inside the study."""
        copy_atomic(source, self.bundled_path(view))

    def image_paths(self, task: Task, folder: Path | None = None) -> list[Path | None]:
        """For each view, where its file should be, or None if the study does not know. Hashes are not checked."""
        folder = folder or self.image_folder(task.name)
        bundled = {path.name for path in self.root.glob("images/*")}
        return [
            self.bundled_path(view) if view.sha256 in bundled else folder / view.name if folder else None
            for view in task.views
        ]

    def _record_kind(self) -> None:
        """Before the first write, which could change what `infer_kind` sees."""
        if not self._recorded_kind:
            write_kind(self.root, self.kind)
            self._recorded_kind = self.kind

    def _local_path(self, path: Path) -> Path:
        return self.root / "local" / path.parent.name / path.name

    def _is_local(self, sha256: str | None) -> bool:
        return sha256 is not None and self.points_path(sha256).parent != self.root / "points"

    def _inputs_path(self, matcher: MatcherInfo) -> Path:
        return self.root / "local" / "inputs" / f"{matcher.identity}.json"

    def _location_path(self, task: str) -> Path:
        return self.root / "local" / f"{slug(task)}.json"
