"""Finds keypoints in a map of scores. Positions stay in NumPy, where no back end can lower their precision."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from matchbench.matchers.interface import Points


def local_maxima(scores: NDArray[np.float32], radius: int, threshold: float) -> NDArray[np.intp]:
    """Flat indices, without the image's border. Of equal neighbours, which BF16 often gives, the first is kept."""
    import cv2

    side = 2 * radius + 1
    peaks = (scores == cv2.dilate(scores, np.ones((side, side), np.uint8))) & (scores > threshold)
    peaks[:radius] = peaks[-radius:] = peaks[:, :radius] = peaks[:, -radius:] = False
    found, flat = np.flatnonzero(peaks), scores.ravel()
    x, y = window(radius)[:, : side * side // 2, None]
    return found.compress((flat[found + (y * scores.shape[1] + x)] < flat[found]).all(axis=0))


def window(radius: int) -> NDArray[np.int32]:
    """The x and the y of the pixels around (0, 0), row by row."""
    return np.mgrid[-radius : radius + 1, -radius : radius + 1][::-1].reshape(2, -1).astype(np.int32)


def strongest(scores: NDArray[Any], most: int) -> NDArray[np.intp]:
    return np.argsort(-scores)[:most]


def xy_of(indices: NDArray[np.intp], width: int) -> Points:
    return np.stack([indices % width, indices // width], axis=1).astype(np.float32)


def taps(xy: Points, width: int, cubic: bool = False) -> tuple[NDArray[np.int32], NDArray[np.float32]]:
    """The flat indices and the weights that interpolate a map at these points, as torch's `grid_sample` does."""
    (columns, across), (rows, down) = _taps_along(xy[..., 0], cubic), _taps_along(xy[..., 1], cubic)
    indices, weights = (
        np.ascontiguousarray(np.moveaxis(each.reshape(-1, *xy.shape[:-1]), 0, -1))
        for each in (rows[:, None] * width + columns, down[:, None] * across)
    )
    return indices, weights


def _taps_along(positions: NDArray[Any], cubic: bool) -> tuple[NDArray[np.int32], NDArray[np.float32]]:
    first = np.floor(positions)
    t = (positions - first).astype(np.float32)
    s, first = 1 - t, first.astype(np.int32)
    if not cubic:
        return np.stack([first, first + 1]), np.stack([s, t])
    weights = -0.75 * t * s * s, (1.25 * t - 2.25) * t * t + 1, (1.25 * s - 2.25) * s * s + 1, -0.75 * s * t * t
    return np.stack([first - 1, first, first + 1, first + 2]), np.stack(weights)
