"""A measured configuration, for use in one's own program. It runs the code that `matchbench run` measures."""

import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple, get_args

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image as Picture

from matchbench.errors import UserError
from matchbench.geometry.arrays import Floats
from matchbench.geometry.camera import Camera, Sizing
from matchbench.geometry.estimators import Estimate, Estimator
from matchbench.geometry.scoring import relative_pose
from matchbench.matchers import catalogue, loaded
from matchbench.matchers.interactive import class_spec
from matchbench.matchers.interface import Image, Points, Shape, require_name_or_class, rescaled
from matchbench.matchers.usercode import release_modules
from matchbench.meters import cuda
from matchbench.records.matcher import Observed
from matchbench.study.schema import MAX_RESOLUTION, MIN_RESOLUTION
from matchbench.tasks.images import resize


class Extracted(NamedTuple):
    """What `Pipeline.extract` keeps of an image. It can be matched any number of times."""

    features: Any  # for a matcher without an extractor, the resized image
    shape: Shape  # of the image as it was given
    resized_shape: Shape


class Pipeline:
    """Made by `matchbench.load`. Images are uint8 arrays of any size, RGB or grey."""

    def __init__(
        self, matcher: loaded.LoadedMatcher, resolution: int | None, estimator: Estimator, sizing: Sizing
    ) -> None:
        self.sizing = sizing
        self._matcher, self.resolution, self.estimator = matcher, resolution, estimator
        self.name, self.precision = matcher.name, matcher.precision

    def __repr__(self) -> str:
        options = f"resolution={self.resolution}, precision={self.precision!r}, estimator={self.estimator.label!r}"
        options += f", sizing={self.sizing!r}" * (self.sizing != "longest")
        return f"matchbench.load({self.name!r}, {options})"

    def extract(self, image: Image | Extracted) -> Extracted:
        """Does the work that needs only this image, such as for a keyframe."""
        if isinstance(image, Extracted):
            return image
        resized = self._resized(image)
        if not self._matcher.sparse:
            return Extracted(resized, np.shape(image), resized.shape)
        if not self._matcher.is_prepared_for(resized.shape):
            self._matcher.prepare(resized.shape, resized.shape)
        return Extracted(self._matcher.extract(resized), np.shape(image), resized.shape)

    def match(self, image0: Image | Extracted, image1: Image | Extracted) -> tuple[Points, Points]:
        """Two N x 2 arrays of (x, y), in the pixels of the images as they were given."""
        sides = self.extract(image0), self.extract(image1)
        points0, points1 = (
            rescaled(points, (side.resized_shape[1], side.resized_shape[0]), side.shape)
            for points, side in zip(np.hsplit(self._correspondences(*sides), 2), sides, strict=True)
        )
        return points0, points1

    def pose(
        self,
        image0: Image | Extracted,
        image1: Image | Extracted,
        camera0: Camera | ArrayLike,
        camera1: Camera | ArrayLike | None = None,
    ) -> Estimate:
        """Each camera is a `Camera`, or the 3 x 3 matrix of an undistorted image. The second defaults to the first."""
        sides = self.extract(image0), self.extract(image1)
        cameras = _camera(camera0, sides[0]), _camera(camera0 if camera1 is None else camera1, sides[1])
        return relative_pose(*cameras, self._correspondences(*sides), self.estimator)

    def observe(self, image0: Image, image1: Image) -> Observed:
        """Where and in which types one call computes. It raises if that is not what `precision` says."""
        return self._matcher.observe(self._resized(image0), self._resized(image1))

    def _resized(self, image: Image) -> Image:
        pixels = np.asarray(image)
        if pixels.dtype != np.uint8 or pixels.ndim < 2 or pixels.shape[2:] not in ((), (3,)) or not pixels.size:
            raise UserError(f"An image is H x W x 3 or H x W uint8, and this is {pixels.dtype} of {pixels.shape}.")
        picture = Picture.fromarray(pixels).convert("RGB")
        return resize(picture, self.resolution, self.sizing) if self.resolution else np.array(picture)

    def _correspondences(self, side0: Extracted, side1: Extracted) -> Floats:
        shapes = side0.resized_shape, side1.resized_shape
        self._matcher.prepare(*shapes)
        if self._matcher.sparse:
            return self._matcher.match_features(side0.features, side1.features, *shapes).points
        return self._matcher.match(side0.features, side1.features).points


def load(
    matcher: str | type,
    resolution: int | None = None,
    precision: str | None = None,
    estimator: str | None = None,
    device: str | None = None,
    weights: str | Path | None = None,
    sizing: Sizing | None = None,
) -> Pipeline:
    """`matcher` is what a study's `matcher` column shows, `file.py:Class[...]`, a class or a deployed folder.

    Such a folder gives the defaults. Otherwise images keep their size without a `resolution`, which is of the longest
    side, and the estimator is `opencv`. The device is a GPU if there is one.
    """
    if resolution is not None and not MIN_RESOLUTION <= resolution <= MAX_RESOLUTION:
        raise UserError(f"A resolution is from {MIN_RESOLUTION} to {MAX_RESOLUTION} pixels, not {resolution}.")
    if sizing and sizing not in get_args(Sizing):
        raise UserError(f"The sizing is one of {', '.join(get_args(Sizing))}, not {sizing!r}.")
    device = device or ("cuda" if cuda.gpus()[0] else "cpu")
    if device not in ("cpu", "cuda"):
        raise UserError(f"The device is cpu or cuda, not {device!r}. CUDA_VISIBLE_DEVICES chooses among GPUs.")
    require_name_or_class(matcher)
    cls = matcher if isinstance(matcher, type) else None
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        stack.callback(release_modules)
        spec = class_spec(cls, Path(scratch)) if cls else str(matcher)
        resolved = catalogue.resolve(spec, Path(weights) if weights else None)
        precision = precision or catalogue.precisions_for(resolved, None, device)[0]
        if made := resolved.deployed:
            resolution, sizing = resolution or made.resolution, sizing or made.sizing
            estimator = estimator or made.estimator
        try:
            chosen = Estimator.read(estimator or "opencv")
        except ValueError as error:
            raise UserError(str(error)) from error
        running = loaded.load(resolved, device, precision, seeded=False, cls=cls)
        return Pipeline(running, resolution, chosen, sizing or "longest")


def _camera(camera: Camera | ArrayLike, side: Extracted) -> Camera:
    height, width = side.shape[:2]
    if not isinstance(camera, Camera):
        matrix = np.asarray(camera, np.float64)
        if matrix.shape != (3, 3) or not np.array_equal(matrix[2], (0, 0, 1)) or not matrix.diagonal().min() > 0:
            raise UserError("A camera is a matchbench.Camera, or a matrix [[fx, 0, cx], [0, fy, cy], [0, 0, 1]].")
        camera = Camera(width, height, matrix[0, 0], matrix[1, 1], matrix[0, 2], matrix[1, 2])
    if (camera.width, camera.height) != (width, height):
        raise UserError(f"The image is {width} x {height}, and its camera is for {camera.width} x {camera.height}.")
    return camera.resized(side.resized_shape[1], side.resized_shape[0])
