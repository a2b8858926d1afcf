"""Builds a task from pairs of files with their cameras and references."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from matchbench.files import sha256_file
from matchbench.geometry.arrays import Floats
from matchbench.geometry.camera import Camera
from matchbench.geometry.kinds import KindName
from matchbench.tasks.manifest import Decoding, Pair, Task, View
from matchbench.tasks.references import REFERENCES


@dataclass(frozen=True)
class Shot:
    path: Path
    camera: Camera  # describes the decoded picture
    decoding: Decoding = Decoding()  # noqa: RUF009
    temporary: bool = False  # taken from a video or bag, so the study has to keep the file


@dataclass(frozen=True)
class ShotPair:
    shot0: Shot
    shot1: Shot
    reference: Floats  # T_0to1, H_0to1 or N x 4 marked points
    label: str = ""


def shots_of(pairs: Sequence[ShotPair]) -> list[Shot]:
    """In the order of the task's views."""
    return list(dict.fromkeys(shot for pair in pairs for shot in (pair.shot0, pair.shot1)))


def assemble(name: str, root: Path | None, pairs: Sequence[ShotPair], kind: KindName = "pose", /, **about: Any) -> Task:
    """Every image that is not temporary lies under `root`. `about` gives further fields, such as the task's title."""
    shots = shots_of(pairs)
    folders = {shot.path.parent for shot in shots if shot.temporary}
    temporary_root = Path(os.path.commonpath(list(folders) or [Path()]))
    index = {shot: position for position, shot in enumerate(shots)}
    views = [
        View(
            name=shot.path.relative_to(root if root and not shot.temporary else temporary_root).as_posix(),
            sha256=sha256_file(shot.path),
            width=shot.camera.width,
            height=shot.camera.height,
            decoding=shot.decoding,
        )
        for shot in shots
    ]
    return Task(
        name=name,
        views=tuple(views),
        pairs=tuple(Pair(view0=index[p.shot0], view1=index[p.shot1], label=p.label) for p in pairs),
        reference=REFERENCES[kind].of([shot.camera for shot in shots], [pair.reference for pair in pairs]),
        **about,
    )
