"""Adds tasks to a study from the files that users have."""

import errno
import math
from collections.abc import Callable
from dataclasses import fields
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import TypeAdapter, ValidationError

from matchbench.errors import UserError
from matchbench.files import sha256_file
from matchbench.records.base import Name
from matchbench.study.reduction import withdraw_private
from matchbench.study.sealed import DamagedFile
from matchbench.study.store import Study
from matchbench.tasks.assemble import assemble, shots_of
from matchbench.tasks.check import check_poses
from matchbench.tasks.containers import Scratch, scratch_space
from matchbench.tasks.formats import COMMON_OPTIONS, FORMATS
from matchbench.tasks.manifest import MAX_PAIRS, SourceFile, Task, View
from matchbench.tasks.options import Options, flag
from matchbench.tasks.pair_set import PairSet
from matchbench.tasks.pixel_checks import check_homographies, check_marked_points
from matchbench.tasks.prepare import Shots, image_root

KEPT = ("title", "description", "credit", "poses_from", "day_night", "rendered")
CHECKS = {"pose": check_poses, "homography": check_homographies, "points": check_marked_points}


class Imported(NamedTuple):
    task: Task
    outcome: str  # "Imported", "Replaced", "Restored" or "Kept"


class NewTask(NamedTuple):
    task: Task
    suffix: str
    folder: Path | None  # of its image files
    extracted: dict[View, Path]  # its frames from videos and bags


def import_task(
    format: str,
    source: Path | str,
    study: Path | str,
    task: str,
    options: Options = Options(),  # noqa: B008
    *,
    private: bool | None = None,
    replace: bool = False,
    title: str | None = None,
    description: str | None = None,
    credit: str | None = None,
    poses_from: str | None = None,
    origin: str | None = None,
    day_night: bool | None = None,
    notify: Callable[[str], None] = lambda message: None,
) -> list[Imported]:
    """Reads and checks everything, and only then writes. Most sources give one task, and STheReO up to three.

    A description that is None keeps what the study says of the same task. A private task stays so until `private`
    is False.
    """
    root = Path(study)
    given = {"title": title, "description": description, "credit": credit, "poses_from": poses_from}
    about = {k: v for k, v in {**given, "private": private, "day_night": day_night}.items() if v is not None}
    with scratch_space() as scratch:
        try:
            made = _make(_read(format, Path(source), options), task, options, origin or "", scratch, notify)
        except OSError as error:
            if error.errno == errno.ENOSPC:
                raise
            raise UserError(f"{error.filename or source} cannot be read: {error.strerror}.") from error
        except ValidationError as error:
            first = error.errors()[0]
            raise UserError(f"{first['input']!r:.200} cannot go into a task. {first['msg']}.") from error

        opened = Study.create(root)
        with opened.writing(notify):
            imported = [_settle(opened, new.task, _about_one(about, new.suffix), replace, origin) for new in made]
            for (final, _), new in zip(imported, made, strict=True):
                for view, path in new.extracted.items():
                    opened.bundle(view, path)
                if new.folder:
                    opened.set_image_folder(final.name, new.folder)
                opened.put(final)
            withdraw_private(opened)
            if (root / "tables").exists() and any(outcome != "Imported" for _, outcome in imported):
                from matchbench.study.results import load_results
                from matchbench.study.tables import write_tables

                write_tables(load_results(opened))
    return imported


def _make(
    pair_sets: list[PairSet], task: str, options: Options, origin: str, scratch: Scratch, notify: Callable[[str], None]
) -> list[NewTask]:
    names = [_checked_name(task + pair_set.suffix) for pair_set in pair_sets]
    shots = Shots(pair_sets, options.bounds, scratch)
    made = [_build(name, pair_set, shots, origin, options) for name, pair_set in zip(names, pair_sets, strict=True)]
    for note in shots.notes:
        notify(note)
    for name, pair_set in zip(names, pair_sets, strict=True):
        prefix = f"{name}: " if pair_set.suffix else ""
        for note in dict.fromkeys(pair_set.notes):
            notify(prefix + note)
        for note in CHECKS[pair_set.kind](pair_set, shots, options.axes) if options.check and pair_set.check else ():
            notify(prefix + note)
    return made


def _about_one(about: dict[str, Any], suffix: str) -> dict[str, Any]:
    """Where one import gives several tasks, they keep what tells them apart."""
    if not suffix:
        return about
    own = {key: value for key, value in about.items() if key != "day_night"}
    return own | {"title": f"{own['title']}: {suffix[1:]}"} if "title" in own else own


def _checked_name(name: str) -> str:
    try:
        TypeAdapter(Name).validate_python(name)
    except ValidationError as error:
        raise UserError("A task's name is 1 to 200 characters on one line.") from error
    if "," in name or name != name.strip():
        raise UserError(f"The name {name!r} has a comma or an outer space, and `run --tasks` could not select it.")
    return name


def _read(format: str, source: Path, options: Options) -> list[PairSet]:
    if format not in FORMATS:
        raise UserError(f"There is no format {format!r}. The formats are {', '.join(FORMATS)}.")
    for field in fields(options):
        value = getattr(options, field.name)
        if value != field.default and field.name not in (*COMMON_OPTIONS, *FORMATS[format].options):
            raise UserError(f"{flag(field.name)} does not apply to the {format} format.")
        if isinstance(value, float) and not math.isfinite(value):
            raise UserError(f"{flag(field.name)} must be a finite number.")
    if options.pairs is not None and not 1 <= options.pairs <= MAX_PAIRS:
        raise UserError(f"--pairs must be from 1 to {MAX_PAIRS:,}.")
    if options.seed < 0:
        raise UserError("--seed must not be negative.")
    if options.bounds and not -math.inf < options.bounds[0] < options.bounds[1] < math.inf:
        raise UserError("--bounds takes the low count and then a higher one.")
    pair_sets: list[PairSet] = import_module(f"matchbench.tasks.formats.{format}").read(source, options)
    return pair_sets


def _build(name: str, pair_set: PairSet, shots: Shots, origin: str, options: Options) -> NewTask:
    pairs = [shots.of_pair(pair) for pair in pair_set.pairs]
    used = shots_of(pairs)
    folder = image_root(pair_set.folder, [shot for shot in used if not shot.temporary])
    files = dict.fromkeys(pair_set.sources)
    sources = tuple(SourceFile(name=path.name, sha256=sha256_file(path), origin=origin) for path in files)
    task = assemble(
        name, folder, pairs, pair_set.kind, sources=pair_set.fetched + sources, sizing=options.sizing, **pair_set.about
    )
    extracted = {view: shot.path for view, shot in zip(task.views, used, strict=True) if shot.temporary}
    return NewTask(task, pair_set.suffix, folder, extracted)


def _settle(study: Study, new: Task, about: dict[str, Any], replace: bool, origin: str | None) -> Imported:
    """The task to store, given what the study already holds under its name."""
    try:
        old = study.task(new.name)
    except DamagedFile as error:
        if not replace:
            raise UserError(f"{error} Add --replace to import over it.") from error
        return Imported(new.model_copy(update={"private": True, **about}), "Replaced")  # it may have been private
    if old is None:
        return Imported(new.model_copy(update=about), "Imported")
    same_pairs = old.pairs_digest == new.pairs_digest
    same = same_pairs and old.reference.digest == new.reference.digest
    if not same and not replace:
        differing = "calibration or poses" if same_pairs else "pairs" if old.sizing == new.sizing else "--sizing"
        raise UserError(
            f"{study.root} already has a task {new.name!r}, with other {differing}. "
            "Choose another name, or add --replace, which makes its results stale."
        )
    kept = {field: getattr(old, field) for field in KEPT} if same_pairs else {}
    if same and origin is None:
        origins = {source.sha256: source.origin for source in old.sources}
        kept["sources"] = tuple(s.model_copy(update={"origin": origins.get(s.sha256, s.origin)}) for s in new.sources)
    final = new.model_copy(update={**kept, "private": old.private or (new.private and not same), **about})
    if not same:
        return Imported(final, "Replaced")
    usable = old.reference == new.reference and all(path and path.is_file() for path in study.image_paths(old))
    return Imported(final, "Kept" if usable else "Restored")
