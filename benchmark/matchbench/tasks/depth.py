"""Tells depth maps from photographs. RGB-D recordings hold both, and a depth map would import like a thermal frame."""

import re
from collections.abc import Sequence
from pathlib import Path, PurePath

import numpy as np

from matchbench.tasks.images import PERCENTILES, deep_grey_counts
from matchbench.tasks.pair_set import spread

WORD = r"(depth|disparity)(s|maps?|images?|img)?"
FILE = re.compile(rf"(?<![a-z]){WORD}(?![a-z])")
FOLDER = re.compile(rf"((aligned|sensor|gt|raw)[_-]?)?{WORD}([_-]?(\d+|maps?|images?|raw|left|right|gt|to_colou?r))*")
PHOTOGRAPH = re.compile(r"(?<![a-z])(rgb|colou?r|ir|infra(red)?|thermal|gr[ae]y|mono)(?![a-z])")
SAMPLES = 3
# Shares of an image. On Kinect and rendered depth, 49% to 99% is flat and under 2% rough. On visible and thermal
# photographs at most 44% is flat, and at least 3% rough.
HOLES, FLAT_WITH_HOLES, FLAT_WITHOUT, ROUGH = 0.01, 0.4, 0.7, 0.025


def named_as_depth(name: str | PurePath) -> bool:
    """By a word in the file's name, or by the whole name of its folder."""
    path = PurePath(str(name).lower().replace("\\", "/"))
    if word := FILE.search(path.stem):
        after = path.stem[word.end() :]  # depth_camera_rgb_1.png is a photograph, and depth_to_color_1.png is not
        return bool(re.match(r"[_-]to[_-]", after)) or not PHOTOGRAPH.search(after)
    return bool(FOLDER.fullmatch(path.parent.name))


def hold_depth(paths: Sequence[Path]) -> bool:
    """Whether most of a few of these images have the look of a depth map."""
    sample = spread(paths, SAMPLES)
    return 2 * sum(path.is_file() and _looks_like_depth(path) for path in sample) > len(sample)


def _looks_like_depth(path: Path) -> bool:
    """Depth has no texture and little noise, and often holes where nothing was measured."""
    counts = deep_grey_counts(path)
    if counts is None:
        return False
    whole = counts.dtype.kind != "f"
    top, left = (max(0, side // 2 - 1000) for side in counts.shape)
    values = counts[top : top + 2000, left : left + 2000].astype(np.float32)
    values[~np.isfinite(values) | (values == 0) | (values == 65535)] = np.nan
    holes = np.isnan(values)
    bends = np.abs(np.concatenate([np.diff(values, 2, axis).ravel() for axis in (0, 1)]))
    bends = bends[np.isfinite(bends)]
    if not len(bends):
        return False
    span = np.ptp(np.percentile(values[~holes], PERCENTILES))
    flat, rough = np.mean(bends <= max(span / 1000, whole)), np.mean(bends > span / 40)
    if holes.mean() > HOLES:
        return bool(flat > FLAT_WITH_HOLES and rough < ROUGH)
    corners = values - values[:1] - values[:, :1] + values[0, 0]  # zero for a gradient, which is a test pattern
    return bool(flat > FLAT_WITHOUT and rough < ROUGH and np.nanmax(np.abs(corners), initial=0) > span / 100)
