"""Chooses pairs from many frames: seeded, spread over the recording, and from easy to hard."""

import math
import random
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from matchbench.errors import UserError
from matchbench.geometry.arrays import Floats
from matchbench.geometry.camera import Camera
from matchbench.tasks.options import DEFAULT_PAIRS, Options

Indices = NDArray[np.intp]
Partners = Callable[[int], tuple[Indices, Floats]]  # a frame's possible partners, and how hard each is, from 0 to 1
GOLDEN = (math.sqrt(5) - 1) / 2
MAX_ANGLE = 45.0
TRAVEL_S = 3.0  # the longest default baseline is the distance that the camera travels in this time
BASELINE_RATIO = 6  # of the longest default baseline to the shortest
MIN_BASELINE_M = 0.05  # below this, millimetres of error in the reference change the direction by degrees
DEPTH_RATIO = 2  # the scene is taken to lie this many longest baselines away, to judge what two cameras share


@dataclass(frozen=True)
class Track:
    """Where a camera was, frame by frame."""

    camera: Camera
    times_s: Floats
    T_camera_to_world: Floats  # N x 4 x 4

    @property
    def centres(self) -> Floats:
        return self.T_camera_to_world[:, :3, 3]

    @property
    def axes(self) -> Floats:
        return self.T_camera_to_world[:, :3, 2]


@dataclass(frozen=True)
class Limits:
    min_baseline: float
    max_baseline: float
    max_angle: float  # degrees between the optical axes

    def __post_init__(self) -> None:
        if not (0 < self.min_baseline <= self.max_baseline and 0 < self.max_angle <= 180):
            raise UserError(
                f"The baseline limits ({self.min_baseline:g} and {self.max_baseline:g}) must be positive with "
                f"--min-baseline the smaller, and --max-angle ({self.max_angle:g}) above 0 and at most 180."
            )

    def __str__(self) -> str:
        return (
            f"baselines of {self.min_baseline:g} to {self.max_baseline:g} and at most {self.max_angle:g} degrees "
            "between viewing directions (--min-baseline, --max-baseline, --max-angle)"
        )


def draw(frames: int, partners: Partners, options: Options, symmetric: bool) -> list[tuple[int, int]]:
    """Visits the frames so that any first few are evenly spread, and gives each the partner nearest a random hardness.

    With `symmetric`, partners are numbered like frames, and a pair is not taken in both directions.
    """
    generator = random.Random(options.seed)  # unlike NumPy's, its stream is promised never to change
    waiting = np.argsort((np.arange(frames) * GOLDEN + generator.random()) % 1, kind="stable").tolist()
    taken: dict[int, list[int]] = defaultdict(list)
    pairs: list[tuple[int, int]] = []
    for frame in waiting:  # a frame that finds a partner joins the queue again
        others, hardness = partners(frame)
        free = ~np.isin(others, taken[frame])
        if free.any():
            partner = int(others[free][np.abs(hardness[free].round(6) - generator.random()).argmin()])
            pairs.append((frame, partner))
            if len(pairs) == (options.pairs or DEFAULT_PAIRS):
                break
            taken[frame].append(partner)
            if symmetric:
                taken[partner].append(frame)
            waiting.append(frame)
    return sorted(pairs)


def limits_for(track0: Track, track1: Track, options: Options) -> Limits:
    """Fills in the limits that the user left open. The scene's depth is unknown, so they scale with speed."""
    from scipy.spatial import KDTree

    longest = options.max_baseline
    if longest is None:
        centres, times = track0.centres, track0.times_s
        step = np.median(np.linalg.norm(np.diff(centres, axis=0), axis=1)) if len(centres) > 1 else 0
        apart = np.quantile(
            KDTree(np.unique(track1.centres, axis=0)).query(centres[:: 1 + len(centres) // 500])[0], 0.1
        )
        travel = min(TRAVEL_S * _speed(centres, times), float(np.linalg.norm(np.ptp(centres, axis=0))))
        floor = 2 * options.min_baseline if options.min_baseline else BASELINE_RATIO * MIN_BASELINE_M
        longest = float(f"{max(travel, 2 * step, 3 * apart, floor):.2g}")
    shortest = float(f"{longest / BASELINE_RATIO:.2g}") if options.min_baseline is None else options.min_baseline
    return Limits(shortest, longest, MAX_ANGLE if options.max_angle is None else options.max_angle)


def choose(track0: Track, track1: Track, limits: Limits, options: Options) -> tuple[list[tuple[int, int]], list[str]]:
    """Pairs of a frame from each track, and an account of what was left out."""
    from scipy.spatial import KDTree

    kept0, kept1 = _distinct(track0, limits), _distinct(track1, limits)
    tree = KDTree(track1.centres[kept1])
    depth = DEPTH_RATIO * limits.max_baseline
    left_out: dict[int, tuple[int, int, int, int]] = {}

    def partners(position: int) -> tuple[Indices, Floats]:
        pose0 = track0.T_camera_to_world[kept0[position]]
        near = np.array(tree.query_ball_point(pose0[:3, 3], limits.max_baseline * (1 + 1e-9), return_sorted=True), int)
        poses1 = track1.T_camera_to_world[kept1[near]]
        baselines = np.linalg.norm(poses1[:, :3, 3] - pose0[:3, 3], axis=1)
        angles = angle_between(poses1[:, :3, 2], pose0[:3, 2])
        long = baselines >= limits.min_baseline * (1 - 1e-9)
        aligned = long & (angles.round(6) <= limits.max_angle)
        shared = aligned & (_sees(track1.camera, poses1, pose0, depth) | _sees(track0.camera, pose0, poses1, depth))
        counts = len(near) - (track0 is track1), long.sum(), aligned.sum(), shared.sum()
        left_out[position] = (*-np.diff(counts), counts[-1])
        return near[shared], np.maximum(baselines / limits.max_baseline, angles / limits.max_angle)[shared]

    pairs = draw(len(kept0), partners, options, symmetric=track0 is track1)
    short, turned, apart, usable = np.sum(list(left_out.values()), axis=0)
    account = (
        f"Around the {len(left_out):,} frames tried, {usable:,} pairings were usable; left out were {short:,} with too "
        f"short a baseline for a direction, {turned:,} turned too far and {apart:,} facing different places."
    )
    notes = [f"Looked for {limits}.", account]
    if repeats := len(track0.times_s) - len(kept0):
        notes.insert(0, f"Left out {repeats:,} frames that repeat the viewpoint of another.")
    return [(int(kept0[first]), int(kept1[second])) for first, second in pairs], notes


def angle_between(axes0: Floats, axes1: Floats) -> Floats:
    """In degrees, of unit vectors."""
    angles: Floats = np.degrees(np.arccos((axes0 * axes1).sum(-1).clip(-1, 1)))
    return angles


def _speed(centres: Floats, times_s: Floats) -> float:
    """The median speed, weighted by distance to ignore stops, and measured over whole seconds to ignore jitter."""
    seconds = np.unique(np.floor(times_s - times_s[0]), return_index=True)[1]
    marks = seconds if len(seconds) > 1 else np.array([0, -1])
    lengths = np.linalg.norm(np.diff(centres[marks], axis=0), axis=1)
    speeds = lengths / np.diff(times_s[marks]).clip(1e-3)
    order = speeds.argsort()
    return float(speeds[order][lengths[order].cumsum().searchsorted(lengths.sum() / 2)])


def _distinct(track: Track, limits: Limits) -> Indices:
    """One frame for each small cell of position and direction, so that a long stop weighs no more than a short one."""
    cells = np.hstack([(track.centres - track.centres[0]) / (limits.min_baseline / 3), track.axes / 0.1])
    return np.sort(np.unique(cells.round(6).round().astype(np.int64), axis=0, return_index=True)[1])


def _sees(camera: Camera, pose: Floats, other: Floats, depth: float) -> NDArray[np.bool_]:
    """Whether the camera at `pose` has in view the point that `other` looks at. Either may be a stack."""
    offset = other[..., :3, 3] + depth * other[..., :3, 2] - pose[..., :3, 3]
    x, y, z = (pose[..., :3, :3] * offset[..., None]).sum(-2).T
    inside: NDArray[np.bool_] = (np.abs(x) * camera.fx < z * camera.cx) & (np.abs(y) * camera.fy < z * camera.cy)
    return inside
