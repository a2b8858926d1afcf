"""Time stamps in their units, and which pose goes with which frame."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from matchbench.errors import UserError
from matchbench.geometry.arrays import Floats
from matchbench.tasks.text import header_key
from matchbench.tasks.trajectories import Trajectory

FRAME_PERIOD_S = 0.1  # taken for poses that have no times
LARGEST_FRAME_NUMBER = 1e8
LONGEST_SPACING_S = 600
SHORTEST_SPACING_NS = 1e6  # as microseconds, this would be a second or more between poses
UNIX_YEARS = (1e9, 2.2e9)  # 2001 to 2039
UNITS = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}
TIME = r"(t|ts|time|timestamp|stamp)(s|ns|us|ms|secs?|seconds)?"


class Stamps(NamedTuple):
    source: Path
    names: Sequence[str]
    values: Floats | None  # in any unit
    origin: Literal["names", "list", "clock"]  # the clock of a video or bag is in seconds


def time_columns(titles: Sequence[str]) -> list[int]:
    """The column that a header calls the time, or the two of seconds and nanoseconds. A message's own stamp wins."""
    keys = list(map(header_key, titles))

    def first(pattern: str) -> list[int]:
        return [index for index, key in enumerate(keys) if re.fullmatch(pattern, key)][:1]

    seconds, fraction = first(r"(.*(stamp|time))?(sec|secs|seconds)"), first(r"(.*(stamp|time))?(nsecs?|nanosec\w*)")
    return seconds + fraction if seconds and fraction else first(r".*headerstamp") or first(TIME) or seconds


def joined_time(whole: Floats, fraction: Floats | None = None, digits: int = 9) -> Floats:
    return whole if fraction is None else whole + fraction / 10**digits


def are_frame_numbers(stamps: Floats) -> bool:
    return not (stamps % 1).any() and bool(stamps.max() < LARGEST_FRAME_NUMBER)


def in_seconds(stamps: Floats, unit: str | None = None) -> Floats:
    """Unix times show their unit by their size, and nanoseconds since boot by their spacing. Others are seconds."""
    if unit:
        return stamps / UNITS[unit]
    typical, spacing = np.median(np.abs(stamps)), _spacing(stamps)
    size = next((size for size in (1e9, 1e6, 1e3) if typical > 1e8 * size), 1.0)
    dated = UNIX_YEARS[0] < typical / size < UNIX_YEARS[1] and spacing / size <= LONGEST_SPACING_S
    return stamps / (1e9 if spacing >= SHORTEST_SPACING_NS and not dated else size)


def align(frames: Stamps, poses: Trajectory, timed: bool, unit: str | None) -> tuple[Floats, Trajectory]:
    """The frames' times and the trajectory, both in seconds. Poses that are not `timed` have their row's number."""
    stamps, times, listed = frames.values, poses.times_s, frames.origin != "names"
    counted = not timed or (not unit and are_frame_numbers(times))
    if unit == "frames":
        return np.arange(len(frames.names)) * FRAME_PERIOD_S, replace(poses, times_s=times * FRAME_PERIOD_S)
    if frames.origin == "clock" and stamps is not None:
        return stamps, replace(poses, times_s=_on_clock(frames, stamps, times, timed, counted, unit))
    numbered = stamps is not None and not unit and are_frame_numbers(stamps)
    if timed and stamps is not None and (not numbered or (listed and not counted)):
        _require_distinct(frames, stamps)
        return in_seconds(stamps, unit), replace(poses, times_s=_plausible_seconds(times, unit))
    if timed and stamps is not None and counted:
        _require_distinct(frames, stamps)
        if not listed and len(stamps) == len(times) and stamps.min() != times.min():
            raise UserError(
                f"The images in {frames.source} are numbered from {stamps.min():.0f}, and as many poses from "
                f"{times.min():.0f}. Say which belong together: --images can be a list of pose numbers and names."
            )
        return stamps * FRAME_PERIOD_S, replace(poses, times_s=times * FRAME_PERIOD_S)
    if len(frames.names) != len(times):
        why = "the images' names are not times" if timed else "the poses have no times"
        raise UserError(
            f"There are {len(frames.names):,} images in {frames.source} and {len(times):,} poses. They are matched in "
            f"order, since {why}, so their numbers must agree. --images can be a pattern such as 'frames/*_left.png' "
            "or, where the poses have times, a list of times and names."
        )
    seconds = times * FRAME_PERIOD_S if counted else _plausible_seconds(times, unit)
    return seconds, replace(poses, times_s=seconds)


def _on_clock(frames: Stamps, seconds: Floats, times: Floats, timed: bool, counted: bool, unit: str | None) -> Floats:
    """The poses' times, on the clock of a video or bag."""
    if not counted:
        return _plausible_seconds(times, unit)
    if len(times) == len(seconds) and (np.diff(times) == 1).all():
        return seconds
    if timed:
        raise UserError(
            f"The poses' times are whole numbers from {times[0]:.0f} to {times[-1]:.0f}. Say what they count in "
            f"{frames.source} with --time-unit: frames (from 0), or {', '.join(UNITS)}."
        )
    raise UserError(
        f"There are {len(seconds):,} frames in {frames.source} and {len(times):,} poses. They are matched in order, "
        "since the poses have no times, so their numbers must agree."
    )


def _spacing(stamps: Floats) -> float:
    return float(np.median(np.diff(np.unique(stamps)))) if np.ptp(stamps) else 0


def _plausible_seconds(times: Floats, unit: str | None) -> Floats:
    seconds = in_seconds(times, unit)
    if not unit and (spacing_s := _spacing(seconds)) > LONGEST_SPACING_S:
        raise UserError(
            f"The poses seem to be {spacing_s:,.0f} s apart, so their unit of time cannot be told. Add --time-unit "
            f"with one of {', '.join(UNITS)}."
        )
    return seconds


def _require_distinct(frames: Stamps, stamps: Floats) -> None:
    """A driver may repeat a stamp now and then. Many repeats are another camera's frames."""
    order = stamps.argsort(kind="stable")
    repeats = np.flatnonzero(np.diff(stamps[order]) == 0)
    if len(repeats) > len(stamps) / 4:
        one, other = (frames.names[index] for index in order[repeats[0] :][:2])
        raise UserError(
            f"In {frames.source}, two images share each time, such as {one} and {other}. Give one camera's images: "
            "--images can be a pattern such as 'frames/*_left.png', or a list of times and names."
        )
