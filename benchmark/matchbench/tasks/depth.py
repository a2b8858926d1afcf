"""Tells depth maps from photographs. RGB-D recordings hold both, and a depth map would import like a thermal frame."""

import re
from collections.abc import Sequence
from pathlib import Path, PurePath

import numpy as np

from matchbench.tasks.images import PERCENTILES, deep_grey_counts
from matchbench.tasks.pair_set import spread

DEPTH = re.compile(r"(depth|disparity)(s|maps?|images?|img)?")
# Words that may stand beside it. Any other, as in depth_camera_rgb or depth_12m, leaves the pixels to decide.
BESIDE = re.compile(r"frames?|images?|img|maps?|raw|rect|left|right|aligned|registered|gt|sensor|to(colou?r|rgb)")
SAMPLES = 3
# Shares of an image. On Kinect and rendered depth, 49% to 99% is flat and under 2% rough. On visible and thermal
# photographs at most 44% is flat, and at least 3% rough.
HOLES, FLAT_WITH_HOLES, FLAT_WITHOUT, ROUGH = 0.01, 0.4, 0.7, 0.025


def named_as_depth(name: str | PurePath) -> bool:
    """By the name of the file or of its folder."""
    path = PurePath(str(name).lower().replace("\\", "/"))
    return any(_says_depth(part) for part in (path.stem, path.parent.name) if "depth" in part or "disparity" in part)


def _says_depth(name: str) -> bool:
    words = re.findall(r"[^\W\d_]+", re.sub(r"(?<=[_-]to)[_-]", "", name))
    return any(map(DEPTH.fullmatch, words)) and all(DEPTH.fullmatch(word) or BESIDE.fullmatch(word) for word in words)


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
