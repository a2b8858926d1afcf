"""Turns frames and a trajectory into a set of pairs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np

from matchbench.errors import UserError
from matchbench.geometry.arrays import Floats
from matchbench.geometry.camera import Camera
from matchbench.geometry.poses import inverse, relative
from matchbench.tasks.axes import axes_matrix
from matchbench.tasks.choice import Limits, Track, angle_between, choose, limits_for
from matchbench.tasks.containers import Container
from matchbench.tasks.manifest import Bayer
from matchbench.tasks.options import DEFAULT_PAIRS, Options, Quaternion
from matchbench.tasks.pair_set import Frame, FramePair, PairSet, PosePair, inverse_advice
from matchbench.tasks.text import image_path
from matchbench.tasks.trajectories import Trajectory

PROBE_PAIRS = 12


@dataclass(frozen=True, eq=False)
class Recording:
    """The frames of one camera, with the trajectory of the body that carries it."""

    folder: Path
    names: Sequence[str]
    times_s: Floats  # on the trajectory's clock
    trajectory: Trajectory
    T_body_to_camera: Floats
    camera: Camera
    bayer: Bayer | None
    sources: list[Path]
    notes: Sequence[str] = ()
    axes: str | None = None  # the camera's, as the poses and T_body_to_camera describe it
    container: Container | None = None  # holds the frames, where `folder` is a video or a bag's topic
    cameras: Mapping[str, Camera] = field(default_factory=dict)  # by name, where each frame has its own

    def poses(self, frames: Sequence[int] | slice) -> Floats:
        """T_camera_to_world, N x 4 x 4."""
        return self.trajectory.at(self.times_s[frames]) @ inverse(axes_matrix(self.axes) @ self.T_body_to_camera)

    def frame(self, index: int) -> Frame:
        name = self.names[index]
        return Frame(image_path(self.folder, name), self.cameras.get(name, self.camera), self.bayer, 0, self.container)

    def reread(self, invert: bool = False, shift: int = 0) -> Self:
        return replace(self, trajectory=self.trajectory.reread(invert, shift))


Rereadings = Mapping[str, Callable[[Recording], Recording]]  # by the advice that would select each


def rereadings(options: Options, order: Quaternion | None) -> dict[str, Callable[[Recording], Recording]]:
    """The usual ways to misread a pose file. `order` is how its quaternions were read, if it has any."""
    inverted = inverse_advice(options)
    readings: dict[str, Callable[[Recording], Recording]] = {inverted: partial(Recording.reread, invert=True)}
    if order:
        other, shift = ("wxyz", -1) if order == "xyzw" else ("xyzw", 1)
        reordered = f"in the other quaternion order (--quaternion {other})"
        readings[f"the poses {reordered}"] = partial(Recording.reread, shift=shift)
        readings[f"{inverted} {reordered}"] = partial(Recording.reread, invert=True, shift=shift)
    return readings


def recorded_pair_set(first: Recording, second: Recording, options: Options, readings: Rereadings) -> PairSet:
    """Pairs a frame of `first` with one of `second`, which may be the same recording."""
    notes: list[str] = []
    posed = {recording: _posed(recording, options, notes) for recording in dict.fromkeys((first, second))}
    tracks = {kept: Track(kept.camera, kept.times_s, kept.poses(slice(None))) for kept in posed.values()}
    first, second = posed[first], posed[second]
    limits = limits_for(tracks[first], tracks[second], options)

    def pairs_of(one: Recording, other: Recording, chosen: list[tuple[int, int]]) -> list[FramePair]:
        return [
            PosePair(
                one.frame(i),
                other.frame(j),
                relative(tracks[one].T_camera_to_world[i], tracks[other].T_camera_to_world[j]),
                str(one.sources[0] if one.sources else one.folder),
                readings=partial(_reread_poses, one, other, i, j, readings),
            )
            for i, j in chosen
        ]

    def probe(recording: Recording) -> list[FramePair]:
        easy = Limits(limits.min_baseline, max(limits.min_baseline, limits.max_baseline / 2), limits.max_angle)
        chosen, _ = choose(tracks[recording], tracks[recording], easy, replace(options, pairs=PROBE_PAIRS))
        return pairs_of(recording, recording, chosen)

    chosen, account = choose(tracks[first], tracks[second], limits, options)
    if not chosen:
        raise UserError(
            f"No pairs were found. {' '.join(notes + account)} The default limits take poses to be in metres and "
            f"camera to world{' (see --invert-poses and --quaternion)' if readings else ''}, and two recordings to "
            "share a world frame."
        )
    pairs = pairs_of(first, second, chosen)
    folder = first.folder if first.folder == second.folder else None
    probes = [partial(probe, recording) for recording in tracks if first is not second]
    return PairSet(
        pairs,
        folder,
        first.sources + second.sources,
        [*notes, *account, summary(pairs, options)],
        probes=probes,
        axes=first.axes,
    )


def summary(pairs: Sequence[FramePair], options: Options) -> str:
    poses = np.array([pair.reference for pair in pairs])
    baselines = np.quantile(np.linalg.norm(poses[:, :3, 3], axis=1), (0, 0.5, 1))
    angles = np.quantile(angle_between(poses[:, :3, 2], np.array([0.0, 0, 1])), (0, 0.5, 1))
    fewer = ", which is all there are" if len(pairs) < (options.pairs or DEFAULT_PAIRS) else ""
    return (
        f"Chose {len(pairs):,} pairs{fewer}: baselines {baselines[0]:.3g} to {baselines[2]:.3g} (median "
        f"{baselines[1]:.3g}), viewing directions {angles[0]:.0f} to {angles[2]:.0f} degrees apart "
        f"(median {angles[1]:.0f})."
    )


def _posed(recording: Recording, options: Options, notes: list[str]) -> Recording:
    """Only the frames that have a pose, in the order of time."""
    trajectory, times = recording.trajectory, recording.times_s
    gap_s = trajectory.default_gap_s(times) if options.max_gap is None else options.max_gap
    within, trusted = trajectory.covers(times, gap_s)
    note = f"{recording.folder}: {trusted.sum():,} of {len(times):,} frames have a pose."
    if outside := (~within).sum():
        note += f" {outside:,} lie before the first pose or after the last."
    if in_gaps := (within & ~trusted).sum():
        note += f" {in_gaps:,} lie between poses more than {gap_s:g} s apart (--max-gap)."
    if not trusted.any():
        raise UserError(
            f"{note} The frames run from {times.min():.3f} to {times.max():.3f} s, and the poses from "
            f"{trajectory.times_s[0]:.3f} to {trajectory.times_s[-1]:.3f} s. "
            "--time-offset is added to the frames' times."
        )
    notes += [*recording.notes, note]
    kept = np.flatnonzero(trusted)[times[trusted].argsort(kind="stable")]
    names = [recording.names[index] for index in kept]
    return replace(recording, names=names, times_s=times[kept], axes=options.axes or recording.axes)


def _reread_poses(one: Recording, other: Recording, i: int, j: int, readings: Rereadings) -> dict[str, Floats]:
    return {advice: relative(read(one).poses([i]), read(other).poses([j]))[0] for advice, read in readings.items()}
