"""The mutual ratio test by matrix products, with exactly the result of OpenCV's brute-force matcher."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from matchbench.matchers.interface import Points, no_points
from matchbench.matchers.parts import Features

BLOCK_VALUES = 1 << 20  # distances held at once, so that they are searched while still in cache
ROUNDING = 1e-4  # above the error of a float32 squared distance between unit vectors, which is below 4e-5


def match_mutual(features0: Features, features1: Features, ratios: Sequence[float]) -> list[tuple[Points, Points]]:
    """For each ratio, the pairs that are each other's nearest, and nearer than that ratio times the runner-up.

    They are in the order of image 0. Descriptors are packed bits as uint8, or float32 vectors of length at most 1.
    """
    descriptors0, descriptors1 = features0.descriptors, features1.descriptors
    if min(len(descriptors0), len(descriptors1)) < 2:
        return [no_points() for _ in ratios]
    # The squared distance of two bit vectors is their Hamming distance, and float32 holds it exactly.
    binary = descriptors0.dtype == np.uint8
    found, best, rival = _search(*(np.unpackbits(d, axis=1) if binary else d for d in (descriptors0, descriptors1)))
    matches = []
    for ratio in ratios:
        nearest, margin = found.copy(), (ratio if binary else ratio**2) * rival - best
        keep = margin > (0 if binary else ROUNDING)
        for row in () if binary else np.flatnonzero(np.abs(margin) <= ROUNDING):  # about one row in a thousand
            column = _clear_nearest(descriptors0[row], descriptors1, ratio)
            if column is not None and _clear_nearest(descriptors1[column], descriptors0, ratio) == row:
                keep[row], nearest[row] = True, column
        matches.append((features0.points[keep], features1.points[nearest[keep]]))
    return matches


def _search(vectors0: NDArray[Any], vectors1: NDArray[Any]) -> tuple[NDArray[np.intp], NDArray[Any], NDArray[Any]]:
    """For each row: its nearest column, their squared distance, and the least other one in that row or column."""
    rows, columns = _extended(vectors0, -2), _extended(vectors1, -1)
    rows[:, :-2] *= -2  # rows @ columns.T is now |a|^2 - 2ab + |b|^2
    nearest = np.empty(len(rows), np.intp)
    best, row_rival = np.empty((2, len(rows)), np.float32)
    column_rival = np.full(len(columns), np.inf, np.float32)
    step = max(1, BLOCK_VALUES // len(columns))
    buffer = np.empty((min(step, len(rows)), len(columns)), np.float32)
    for start in range(0, len(rows), step):
        part = slice(start, start + step)
        block = np.matmul(rows[part], columns.T, out=buffer[: len(rows[part])])
        cells = np.arange(len(block)), block.argmin(axis=1, out=nearest[part])
        best[part] = block[cells]
        block[cells] = np.inf
        block.min(axis=1, out=row_rival[part])
        np.minimum(column_rival, block.min(axis=0), out=column_rival)

    # Each row's best was masked above, so rows that chose the same column still have to meet as rivals.
    least = np.full(len(columns), np.inf, np.float32)
    np.minimum.at(least, nearest, best)
    winner = np.empty(len(columns), np.intp)
    leading = np.flatnonzero(best == least[nearest])
    winner[nearest[leading]] = leading
    lost = winner[nearest] != np.arange(len(rows))
    np.minimum.at(column_rival, nearest[lost], best[lost])
    rival = np.minimum(row_rival, np.where(lost, least[nearest], column_rival[nearest]))
    return nearest, best.astype(np.float64), rival.astype(np.float64)


def _extended(vectors: NDArray[Any], length_column: int) -> NDArray[np.float32]:
    """N x (D + 2): each vector, then its squared length in `length_column` and 1 in the other."""
    extended = np.empty((len(vectors), vectors.shape[1] + 2), np.float32)
    extended[:, :-2], extended[:, -2:] = vectors, 1
    extended[:, length_column] = np.einsum("ij,ij->i", extended[:, :-2], extended[:, :-2])
    return extended


def _clear_nearest(query: NDArray[Any], candidates: NDArray[Any], ratio: float) -> int | None:
    import cv2

    first, second = cv2.BFMatcher(cv2.NORM_L2).knnMatch(query[None], candidates, k=2)[0]
    return int(first.trainIdx) if first.distance < ratio * second.distance else None
