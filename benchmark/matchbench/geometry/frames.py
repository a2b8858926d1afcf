"""Finds out whether a matcher returns its points in another frame than the pixels of its images."""

from collections.abc import Callable, Iterator, Sequence
from itertools import product

import numpy as np

from matchbench.geometry.arrays import Floats
from matchbench.geometry.scoring import PairGeometry

MIN_POINTS = 40
QUANTILE = 0.3  # of the distances from the reference; most correspondences may be wrong
AGREES, AGREES_PX = 0.004, 1.5  # of an image's longest side, and at the least
FAR_BETTER = 3  # times nearer
MARGINS = 1.04 ** np.arange(18)  # by which a network's size may exceed the extent of its points
Reading = Callable[[Floats, Floats], Floats]  # from N x 4 points and the widths and heights of both images, to pixels


def likely_mistake(samples: Sequence[tuple[PairGeometry, Floats]]) -> str | None:
    """Names a mistake if undoing it makes the points, N x 4 for each pair, fit the reference far better."""
    samples = [(geometry, points[np.isfinite(points).all(1)].astype(np.float64)) for geometry, points in samples]
    if sum(len(points) for _, points in samples) < MIN_POINTS:
        return None
    [as_returned] = _distances(samples, [lambda points, _: points])
    if as_returned < 0.5:
        return None
    names, readings = zip(*_other_readings(np.concatenate([points for _, points in samples])), strict=True)
    distances = _distances(samples, readings)
    best = int(distances.argmin())
    return str(names[best]) if distances[best] < min(1, as_returned / FAR_BETTER) else None


def _other_readings(returned: Floats) -> Iterator[tuple[str, Reading]]:
    if np.quantile(np.abs(returned), 0.99) < 1.5:
        yield "normalised coordinates from -1 to 1", lambda points, sizes: (points + 1) / 2 * sizes - 0.5
        yield "normalised coordinates from 0 to 1", lambda points, sizes: points * sizes - 0.5
        yield (
            "coordinates normalised by the longer side",
            lambda points, sizes: (points * sizes.max() + sizes) / 2 - 0.5,
        )
        return
    yield "(y, x) swapped", lambda points, _: points[:, [1, 0, 3, 2]]
    yield "the two images in the other order", lambda points, _: points[:, [2, 3, 0, 1]]
    extent = np.maximum(np.quantile(returned.reshape(-1, 2), 0.995, axis=0), 1)
    resized = "the pixels of a resized image, such as its network's input"
    for side in extent.max() * MARGINS:
        yield resized, lambda points, sizes, side=side: (points + 0.5) * sizes.max() / side - 0.5  # type: ignore[misc]
    for margins in product(MARGINS[::2], repeat=2):
        size = np.tile(extent * margins, 2)
        yield resized, lambda points, sizes, size=size: (points + 0.5) * sizes / size - 0.5  # type: ignore[misc]


def _distances(samples: Sequence[tuple[PairGeometry, Floats]], readings: Sequence[Reading]) -> Floats:
    """For each reading, a low quantile of the distances from the reference, where 1 or less is agreement."""
    columns = []
    for geometry, points in samples:
        sizes = np.ravel([(camera.width, camera.height) for camera in (geometry.camera0, geometry.camera1)])
        distances_px = geometry.distances_px(np.concatenate([read(points, sizes) for read in readings]))
        distances = np.fmin(distances_px / max(AGREES * sizes.max(), AGREES_PX), 1 / AGREES)  # also for NaN
        columns.append(distances.reshape(len(readings), len(points)))
    return np.asarray(np.quantile(np.hstack(columns), QUANTILE, axis=1))
