"""What the pairs of each kind of task are scored against."""

from collections.abc import Sequence
from functools import cached_property
from typing import Annotated, ClassVar, Self, TypeAlias

import numpy as np
from pydantic import Field, FiniteFloat, SerializerFunctionWrapHandler, model_serializer

from matchbench.files import digest, sha256_bytes
from matchbench.geometry.arrays import Floats
from matchbench.geometry.camera import Camera
from matchbench.geometry.kinds import KindName
from matchbench.geometry.projective import FUNDAMENTAL_MATCHES
from matchbench.geometry.scoring import HomographyGeometry, PairGeometry, PointsGeometry, PoseGeometry
from matchbench.records.base import Record, Sha256

ROTATION_BINS = (0, 5, 15, 30, 60, 180)  # degrees
Pose = Annotated[tuple[FiniteFloat, ...], Field(min_length=12, max_length=12)]  # T_0to1, 3 x 4, row by row
Homography = Annotated[tuple[FiniteFloat, ...], Field(min_length=9, max_length=9)]  # H_0to1, row by row
Correspondence = tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat]
Size = tuple[int, int]
Groups: TypeAlias = dict[str, list[int]]  # the pairs of each, in the order in which they are shown


class _Reference(Record):
    def groupings(self) -> dict[str, Groups]:
        """Ways to divide the pairs that follow from the reference itself."""
        return {}


class Poses(_Reference):
    kind: ClassVar[KindName] = "pose"

    cameras: tuple[Camera, ...]  # one for each view
    poses: tuple[Pose, ...]  # one for each pair

    @classmethod
    def of(cls, cameras: Sequence[Camera], values: Sequence[Floats]) -> Self:
        return cls(cameras=tuple(cameras), poses=tuple(tuple(pose[:3].ravel().tolist()) for pose in values))

    @cached_property
    def digest(self) -> str:
        terms = [x for c in self.cameras for x in (c.width, c.height, c.fx, c.fy, c.cx, c.cy, *c.distortion)]
        lenses = [(camera.lens, len(camera.distortion)) for camera in self.cameras]
        return _digest(lenses, np.append(terms, self.poses))

    def fits(self, sizes: list[Size], pairs: int) -> bool:
        return [(camera.width, camera.height) for camera in self.cameras] == sizes and len(self.poses) == pairs

    def geometry(self, pair: int, views: tuple[int, int], sizes: tuple[Size, Size]) -> PairGeometry:
        return PoseGeometry(self.cameras[views[0]], self.cameras[views[1]], np.reshape(self.poses[pair], (3, 4)))

    def groupings(self) -> dict[str, Groups]:
        cosines = (np.trace(np.reshape(self.poses, (-1, 3, 4)), axis1=1, axis2=2) - 1) / 2
        bins = np.digitize(np.degrees(np.arccos(cosines.clip(-1, 1))), ROTATION_BINS[1:-1])
        names = {index: f"{ROTATION_BINS[index]} to {ROTATION_BINS[index + 1]}°" for index in np.unique(bins)}
        return {"rotation": {name: np.flatnonzero(bins == index).tolist() for index, name in names.items()}}


class Homographies(_Reference):
    kind: ClassVar[KindName] = "homography"

    homographies: tuple[Homography, ...]  # one for each pair

    @classmethod
    def of(cls, cameras: Sequence[Camera], values: Sequence[Floats]) -> Self:
        return cls(homographies=tuple(tuple(matrix.ravel().tolist()) for matrix in values))

    @cached_property
    def digest(self) -> str:
        return _digest(self.kind, np.array(self.homographies))

    def fits(self, sizes: list[Size], pairs: int) -> bool:
        return len(self.homographies) == pairs

    def geometry(self, pair: int, views: tuple[int, int], sizes: tuple[Size, Size]) -> PairGeometry:
        return HomographyGeometry(*_uncalibrated(*sizes), np.reshape(self.homographies[pair], (3, 3)))


class MarkedPoints(_Reference):
    kind: ClassVar[KindName] = "points"

    marked: tuple[Annotated[tuple[Correspondence, ...], Field(min_length=FUNDAMENTAL_MATCHES)], ...]  # for each pair

    @classmethod
    def of(cls, cameras: Sequence[Camera], values: Sequence[Floats]) -> Self:
        return cls(marked=tuple(points.tolist() for points in values))

    @cached_property
    def digest(self) -> str:
        return _digest([self.kind, *map(len, self.marked)], np.concatenate(self.marked))

    def fits(self, sizes: list[Size], pairs: int) -> bool:
        return len(self.marked) == pairs

    def geometry(self, pair: int, views: tuple[int, int], sizes: tuple[Size, Size]) -> PairGeometry:
        return PointsGeometry(*_uncalibrated(*sizes), np.array(self.marked[pair]))


class Withheld(_Reference):
    """Stands for the reference in a published copy of a private task."""

    digest: Sha256
    kind: KindName = "pose"

    @model_serializer(mode="wrap")
    def _without_default(self, dump: SerializerFunctionWrapHandler) -> dict[str, str]:
        return {key: value for key, value in dump(self).items() if (key, value) != ("kind", "pose")}


Reference: TypeAlias = Poses | Homographies | MarkedPoints
REFERENCES: dict[KindName, type[Reference]] = {"pose": Poses, "homography": Homographies, "points": MarkedPoints}


def _digest(layout: object, numbers: Floats) -> str:
    """Of the numbers themselves, since libraries differ in how they spell them. The sum turns -0 into 0."""
    return digest(layout, sha256_bytes((numbers + 0.0).astype("<f8").tobytes()))


def _uncalibrated(size0: Size, size1: Size) -> tuple[Camera, Camera]:
    return Camera.uncalibrated(*size0), Camera.uncalibrated(*size1)
