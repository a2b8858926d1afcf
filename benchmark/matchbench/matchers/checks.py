"""Checks what a matcher returns."""

from typing import Any

import numpy as np

from matchbench.errors import UserError
from matchbench.matchers.interface import Correspondences, Points, Shape

MAX_MATCHES = 250_000  # of one pair


def checked(result: Any, shape0: Shape, shape1: Shape) -> Correspondences:
    """Drops and counts rows that are not finite or lie outside an image, such as in a matcher's padding."""
    if not isinstance(result, tuple | list) or len(result) not in (2, 3):
        size = f" of {len(result)} items" if isinstance(result, tuple | list) else ""
        raise UserError(f"The matcher returned a {type(result).__name__}{size}, where two N x 2 arrays are needed.")
    points0, points1 = _as_points(result[0], "points0"), _as_points(result[1], "points1")
    if len(points0) != len(points1):
        raise UserError(f"The matcher returned arrays of different lengths: {len(points0)} and {len(points1)} points.")
    if len(result) == 3 and result[2] is not None and np.shape(result[2])[:1] != (len(points0),):
        raise UserError(f"The matcher's third array must hold one confidence for each of its {len(points0)} matches.")
    if len(points0) > MAX_MATCHES:
        raise UserError(
            f"The matcher returned {len(points0):,} correspondences for one pair, and the limit is {MAX_MATCHES:,}. "
            "Return a sample of them."
        )
    if np.ma.isMaskedArray(result[0]) or np.ma.isMaskedArray(result[1]):
        unmasked = ~(_masked_rows(result[0]) | _masked_rows(result[1]))
        points0, points1 = points0[unmasked], points1[unmasked]
    wide = points0.dtype == np.float64 or points1.dtype == np.float64
    points: Points = np.empty((len(points0), 4), np.float64 if wide else np.float32)
    # This is timed with the matcher, and NumPy is several times quicker along whole columns than along short rows.
    points[:, 0], points[:, 1], points[:, 2], points[:, 3] = points0[:, 0], points0[:, 1], points1[:, 0], points1[:, 1]
    # An image reaches half a pixel beyond its outer pixel centres. NaN fails every comparison.
    edges = shape0[1] - 0.5, shape0[0] - 0.5, shape1[1] - 0.5, shape1[0] - 0.5
    if not len(points) or (points.min() >= -0.5 and all(points[:, k].max() <= edges[k] for k in range(4))):
        return Correspondences(points, 0, points)
    kept = points[((points >= -0.5) & (points <= edges)).all(axis=1)]
    return Correspondences(kept, len(points) - len(kept), points)


def _masked_rows(value: Any) -> Any:
    return np.ma.getmaskarray(value).reshape(-1, 2).any(axis=1) if np.ma.isMaskedArray(value) else np.False_


def _as_points(value: Any, name: str) -> Points:
    if hasattr(value, "detach"):  # a torch tensor, perhaps on a GPU or in a format that NumPy lacks
        value = value.detach().cpu()
        value = value.float() if value.element_size() < 4 else value
    try:
        points: Points = np.asarray(value)
    except (TypeError, ValueError) as error:
        raise UserError(f"The matcher's {name} is not an N x 2 array.") from error
    if points.dtype.kind not in "fiu":
        raise UserError(f"The matcher's {name} is a {type(value).__name__} that does not hold numbers.")
    if points.shape == (0,):
        return points.reshape(0, 2)
    if points.ndim != 2 or points.shape[1] != 2:
        raise UserError(f"The matcher's {name} has the wrong shape: {points.shape}, where N x 2 is needed.")
    return points
