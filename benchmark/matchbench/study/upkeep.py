"""Checks a study's hashes, and clears what is damaged or no longer used."""

import re
import uuid
from pathlib import Path

from matchbench.errors import UserError
from matchbench.files import copy_atomic, has_hash
from matchbench.study.points import read_points
from matchbench.study.previews import stored_pictures
from matchbench.study.results import Results, load_results, lost_records
from matchbench.study.schema import Matches
from matchbench.study.sealed import DamagedFile
from matchbench.study.store import Study


def set_aside(study: Study, damaged: DamagedFile) -> str:
    """Moves a damaged record out of the way, and says what follows."""
    folder = damaged.path.parent.name
    if folder == "tasks":
        raise damaged
    (study.root / "damaged").mkdir(exist_ok=True)
    damaged.path.replace(study.root / "damaged" / f"{folder}-{damaged.path.name}")
    return f"{damaged} It is moved to {study.root / 'damaged'}."


def retire(results: Results, identity: str) -> Path:
    """Moves the units of a matcher that no longer behaves as it did out of the way, and returns where to."""
    study, units = results.study, [unit for unit in results.stored_units if unit.origin.matcher_identity == identity]
    folder = study.root / "local" / "stale" / f"{identity[:12]}-{uuid.uuid4().hex[:6]}"
    for unit in reversed(units):  # the rows go first, so that an interruption leaves none without its matches
        if isinstance(unit, Matches) and unit.file and study.points_path(unit.file).exists():
            copy_atomic(study.points_path(unit.file), folder / "points" / f"{unit.file}.npz")  # others may share it
        (folder / unit.folder).mkdir(parents=True, exist_ok=True)
        study.path_of(unit).replace(folder / unit.folder / study.path_of(unit).name)
    study.known_pair_path(identity).unlink(missing_ok=True)
    return folder


def drop_unused_points(results: Results) -> None:
    used = {unit.file for unit in results.matches.values()}
    for path in results.study.points_files():
        if path.stem not in used:
            path.unlink()


def verify(path: str | Path) -> tuple[int, list[str]]:
    """How many files of a study or site were checked, and a sentence for each fault."""
    root = Path(path)
    if not (root / "study.json").exists() and (root / "SHA256SUMS").is_file():
        return _verify_listed(root)
    if not (root / "study.json").exists():
        raise UserError(f"{root} is neither a study nor a site that matchbench built.")
    study = Study(root)
    results = load_results(study)
    count, faults = _verify_listed(root / "tables") if (root / "tables").exists() else (0, [])
    count += len(list(root.glob("*/*.json")))
    faults += map(str, results.damaged)
    for unit in results.matches.values():
        count += bool(unit.file)
        try:
            check_correspondences(study, unit)
        except DamagedFile as damaged:
            faults.append(str(damaged))
    for scores in results.scores:
        if scores.origin.key() not in results.matches:
            faults.append(f"{study.path_of(scores)} has lost the record of its matches.")
    faults += lost_records(results)
    files = {file: file.stem[-64:] for file in stored_pictures(study)}
    for task in results.tasks.values():
        located = zip(study.image_paths(task), task.views, strict=True)
        files |= {file: view.sha256 for file, view in located if file and view.name != view.sha256}  # else withheld
    faults += filter(None, map(_fault, files, files.values()))
    return count + len(files), list(dict.fromkeys(faults))


def check_correspondences(study: Study, matches: Matches) -> None:
    """Reads their file to its end, since a true hash does not make it a file that a site or a run can use."""
    study.check_points(matches)
    if matches.file:
        path = study.points_path(matches.file)
        pairs = [pair for pair, _ in read_points(path)]
        if matches.whole and not set(pairs).issuperset(range(len(matches.dropped))):
            raise DamagedFile(path, "it lacks some of its pairs")


def _verify_listed(folder: Path) -> tuple[int, list[str]]:
    listing = folder / "SHA256SUMS"
    if not listing.is_file():
        return 0, [f"{listing} is missing."]
    lines = listing.read_text("utf-8", errors="replace").splitlines()
    faults = [] if lines else [f"{listing} is empty."]
    for number, line in enumerate(lines, 1):
        entry = re.fullmatch(r"([0-9a-f]{64}) [ *]([^\0]+)", line)
        if not entry or not (folder / entry[2]).resolve().is_relative_to(folder.resolve()):
            faults.append(f"Line {number} of {listing} is not the hash of a file in that folder.")
        elif fault := _fault(folder / entry[2], entry[1]):
            faults.append(fault)
    return len(lines), faults


def _fault(path: Path, sha256: str) -> str | None:
    if not path.is_file():
        return f"{path} is missing."
    return None if has_hash(path, sha256) else f"{path} does not match its hash."
