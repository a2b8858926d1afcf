"""The correspondences and pictures that a merge brings into its target: checked first, and copied later."""

from collections.abc import Sequence
from pathlib import Path

from matchbench.files import copy_atomic, has_hash
from matchbench.study.points import read_points
from matchbench.study.previews import check_picture, is_sound, stored_pictures
from matchbench.study.results import Results
from matchbench.study.schema import Matches
from matchbench.study.sealed import DamagedFile
from matchbench.study.store import Study
from matchbench.study.upkeep import check_correspondences


def find_points(matches: Matches, studies: Sequence[Results], target: Study | None) -> dict[str, Path]:
    """The sound files of these correspondences, by hash. Two exports may hold different pairs of them."""
    files: dict[str, Path] = {}
    lost = None
    for results in studies:
        copy = results.matches.get(matches.key)
        if not (copy and copy.file and copy.points == matches.points):
            continue
        try:
            check_correspondences(results.study, copy)
            files[copy.file] = results.study.points_path(copy.file)
        except DamagedFile as damaged:
            if results.study is not target:
                raise
            lost = damaged, copy
    if matches.points in files:
        return {matches.points: files[matches.points]}
    if lost and (lost[1].whole or not files):
        raise lost[0]
    return files


def copy_points(matches: Matches, files: dict[str, Path], target: Study) -> Matches:
    """Returns the record for the target, whose file holds every pair that any of `files` does."""
    if len(files) > 1:
        pairs = {pair: points for path in files.values() for pair, points in read_points(path)}
        return matches.model_copy(update={"file": target.put_points(sorted(pairs.items()))})
    for sha256, path in files.items():
        if not has_hash(target.points_path(sha256), sha256):
            copy_atomic(path, target.points_path(sha256))
    return matches.model_copy(update={"file": next(iter(files), None)})


def find_pictures(sources: Sequence[Study]) -> list[Path]:
    pictures = [path for study in sources for path in stored_pictures(study)]
    for path in pictures:
        check_picture(path)
    return pictures


def copy_pictures(pictures: list[Path], target: Study) -> None:
    for path in pictures:
        if not is_sound(place := target.root / path.parent.name / path.name):
            copy_atomic(path, place)
