"""The pairs that a reader finds in a source, before any image is opened."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any, Literal, TypeVar

import numpy as np

from matchbench.errors import UserError
from matchbench.geometry.arrays import Floats
from matchbench.geometry.camera import Camera
from matchbench.geometry.kinds import KindName
from matchbench.geometry.poses import inverse, is_rotation, rigid, rounded, turned
from matchbench.tasks.axes import axes_matrix, in_our_axes
from matchbench.tasks.containers import Container
from matchbench.tasks.manifest import MAX_PAIRS, Bayer, SourceFile
from matchbench.tasks.options import Options

T = TypeVar("T")
MIN_TRANSLATION = 1e-9


@dataclass(frozen=True, slots=True)
class Frame:
    path: Path
    camera: Camera  # of width and height 0 where the source does not give them
    bayer: Bayer | None = None
    turns: Literal[0, 1, 2, 3] = 0  # still to be applied to the picture, the camera and the pose
    container: Container | None = None  # the video or bag that holds it, where `path` only names it
    exif: bool = False  # the reference is known to describe the picture as EXIF turns it
    warp: tuple[float, ...] | None = None  # as in Decoding


@dataclass(frozen=True, slots=True)
class FramePair:
    frame0: Frame
    frame1: Frame
    reference: Floats  # H_0to1, N x 4 marked points, or in a PosePair T_0to1 as 4 x 4
    where: str  # for messages, such as a file and line
    label: str = ""
    # The reference under other readings of the source, by the advice that would select each.
    readings: Callable[[], dict[str, Floats]] = dict

    def decoded_reference(self) -> Floats:
        """The reference between the two decoded pictures, as the task stores it."""
        return self.reference


class PosePair(FramePair):
    __slots__ = ()

    def decoded_reference(self) -> Floats:
        if np.abs(self.reference[:3, 3]).max() < MIN_TRANSLATION:
            raise UserError(
                f"{self.where}: the pose has no translation, so there is no direction to measure an error against. "
                "Leave this pair out."
            )
        return rounded(turned(self.reference, self.frame0.turns, self.frame1.turns))


@dataclass
class PairSet:
    pairs: list[FramePair]
    folder: Path | None  # the images' names are relative to it, if they all lie inside
    sources: list[Path]
    notes: list[str] = field(default_factory=list)  # what was found and left out
    about: dict[str, Any] = field(default_factory=dict)  # fields of the task that the format knows
    suffix: str = ""  # added to the task's name, where a source gives several tasks
    # Pairs within one camera, to check the poses on when SIFT cannot match the task's own pairs.
    probes: Sequence[Callable[[], list[FramePair]]] = ()
    axes: str | None = None  # in which the poses were read, where the source and not --axes decided it
    kind: KindName = "pose"
    fetched: tuple[SourceFile, ...] = ()  # sources that were downloaded
    check: bool = True


def pose_from(values: Sequence[float], where: str) -> Floats:
    """A 4 x 4 pose from the 12 or 16 numbers of its rows."""
    if len(values) not in (12, 16):
        raise UserError(f"{where}: a pose is a 3 x 4 or 4 x 4 matrix, and this has {len(values)} numbers.")
    matrix = np.reshape(values, (-1, 4))
    if len(matrix) == 4 and not np.abs(matrix[3] - (0, 0, 0, 1)).max() < 1e-6:
        raise UserError(f"{where}: the last row of the pose is not 0 0 0 1. Matrices are read row by row.")
    if not is_rotation(matrix[:3, :3]) or not np.isfinite(matrix).all():
        raise UserError(f"{where}: the pose's rotation is not a rotation (orthonormal, with determinant 1).")
    return rigid(matrix[:3, :3], matrix[:3, 3])


def require_unit(quaternion: Sequence[float], where: str) -> Floats:
    if not abs((length := math.hypot(*quaternion)) - 1) < 0.02:
        raise UserError(f"{where}: the quaternion has length {length:.3g} and not 1, so it is not a rotation.")
    return np.array(quaternion)


def listed_pair(
    frame0: Frame,
    frame1: Frame,
    values: Sequence[float],
    where: str,
    options: Options,
    label: str = "",
    readings: dict[str, Floats] | None = None,
) -> FramePair:
    """A ready-made pair, whose pose may have been written in either direction."""
    where = f"{where} ({frame0.path.name} and {frame1.path.name})"
    written = pose_from(values, where)
    pose = inverse(written) if options.invert_poses else written
    if options.axes:
        pose = in_our_axes(pose, axes := axes_matrix(options.axes))
        readings = {advice: in_our_axes(other, axes) for advice, other in (readings or {}).items()}
    return PosePair(
        frame0, frame1, pose, where, label, lambda: {inverse_advice(options): inverse(pose), **(readings or {})}
    )


def inverse_advice(options: Options) -> str:
    return f"the inverse poses ({'leave out' if options.invert_poses else 'add'} --invert-poses)"


def within_limit(rows: Iterable[T], source: Path) -> list[T]:
    taken = list(islice(rows, MAX_PAIRS + 1))
    if len(taken) > MAX_PAIRS:
        raise UserError(f"{source} lists more than the limit of {MAX_PAIRS:,} pairs.")
    return taken


def spread(items: Sequence[T], count: int | None) -> list[T]:
    """So many items, evenly spaced and in their order, or all of them."""
    if count is None or count >= len(items):
        return list(items)
    return [items[(2 * part + 1) * len(items) // (2 * count)] for part in range(count)]


def listed_subset(pairs: Sequence[T], options: Options) -> tuple[list[T], list[str]]:
    """The pairs that --pairs asks for, and a note if they are not all."""
    chosen = spread(pairs, options.pairs)
    notes = [f"Took {len(chosen):,} of the {len(pairs):,} pairs, evenly spaced."] if len(chosen) < len(pairs) else []
    return chosen, notes


def listed_pair_set(pairs: list[FramePair], folder: Path, source: Path, options: Options) -> PairSet:
    chosen, notes = listed_subset(pairs, options)
    return PairSet(chosen, folder, [source], notes)
