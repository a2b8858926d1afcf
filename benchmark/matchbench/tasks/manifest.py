"""A task: its pairs, the hash of each image, and the reference geometry."""

import json
from functools import cache, cached_property
from pathlib import PurePosixPath, PureWindowsPath
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, FiniteFloat, NonNegativeInt, PositiveInt, field_validator, model_validator

from matchbench.errors import UserError
from matchbench.files import digest, sha256_bytes
from matchbench.geometry.camera import Camera
from matchbench.geometry.scoring import PairGeometry
from matchbench.records.base import Name, Record, Sha256

MAX_PAIRS = 100_000
RESOURCE_PAIRS = 4
TAIL_PAIRS = 20
Bayer = Literal["BGGR", "RGGB", "GBRG", "GRBG"]
Pose = Annotated[tuple[FiniteFloat, ...], Field(min_length=12, max_length=12)]  # T_0to1, 3 x 4, row by row


class Decoding(Record):
    """How a file becomes the 8-bit RGB picture that its camera describes."""

    bayer: Bayer | None = None
    bounds: tuple[FiniteFloat, FiniteFloat] | None = None  # the counts of a 16-bit image that become 0 and 255
    exif: bool = False  # apply the file's EXIF orientation
    turns: Literal[0, 1, 2, 3] = 0  # then quarter turns, anticlockwise


class View(Record):
    name: str  # relative to the task's image folder, with forward slashes
    sha256: Sha256
    width: PositiveInt  # after decoding
    height: PositiveInt
    decoding: Decoding = Decoding()

    @field_validator("name")
    @classmethod
    def _stays_inside(cls, name: str) -> str:
        windows = PureWindowsPath(name)  # knows both kinds of slash
        if windows.anchor or ".." in windows.parts or not PurePosixPath(name).name or "\0" in name:
            raise ValueError("an image's name must stay inside its folder")
        return name


class Pair(Record):
    view0: NonNegativeInt
    view1: NonNegativeInt
    label: str = ""  # such as RUBIK's difficulty box


class Reference(Record):
    cameras: tuple[Camera, ...]  # one for each view
    poses: tuple[Pose, ...]  # one for each pair

    @cached_property
    def digest(self) -> str:
        """Of the numbers themselves, since libraries differ in how they spell them."""
        terms = [x for c in self.cameras for x in (c.width, c.height, c.fx, c.fy, c.cx, c.cy, *c.distortion)]
        numbers = np.append(terms, self.poses) + 0.0  # the sum turns -0 into 0
        lenses = [(camera.lens, len(camera.distortion)) for camera in self.cameras]
        return digest(lenses, sha256_bytes(numbers.astype("<f8").tobytes()))


class Withheld(Record):
    """Stands for the reference geometry in a published copy of a private task."""

    digest: Sha256


class SourceFile(Record):
    """A file that the task was imported from."""

    name: str  # never a local path
    sha256: Sha256
    origin: str = ""


class Task(Record):
    name: Name
    title: str = ""
    description: str = ""
    credit: str = ""
    poses_from: str = ""  # what the reference poses are, in a sentence
    rendered: bool = False
    day_night: bool = False
    private: bool = False
    sources: tuple[SourceFile, ...] = ()
    views: tuple[View, ...]
    pairs: Annotated[tuple[Pair, ...], Field(min_length=1, max_length=MAX_PAIRS)]
    reference: Reference | Withheld

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if max(max(pair.view0, pair.view1) for pair in self.pairs) >= len(self.views):
            raise ValueError("a pair names a view that is not listed")
        if isinstance(self.reference, Reference):
            sizes = [(camera.width, camera.height) for camera in self.reference.cameras]
            if sizes != [(v.width, v.height) for v in self.views] or len(self.reference.poses) != len(self.pairs):
                raise ValueError("each view needs a camera of its size, and each pair a pose")
        return self

    def views_of(self, pair: int) -> tuple[View, View]:
        return self.views[self.pairs[pair].view0], self.views[self.pairs[pair].view1]

    def geometry(self, pair: int, resolution: int) -> PairGeometry:
        """The cameras and pose of a pair, in the pixels that matchers see at this resolution."""
        if isinstance(self.reference, Withheld):
            raise UserError(f"This study withholds the calibration and poses of {self.name!r}. Import the task again.")
        cameras, chosen = self.reference.cameras, self.pairs[pair]
        pose = np.reshape(self.reference.poses[pair], (3, 4))
        return PairGeometry(cameras[chosen.view0], cameras[chosen.view1], pose).at_resolution(resolution)

    @property
    def resource_pairs(self) -> list[int]:
        """The pairs on which resources are measured: the middle one of each quarter of the list."""
        count = min(RESOURCE_PAIRS, len(self.pairs))
        return [(2 * part + 1) * len(self.pairs) // (2 * count) for part in range(count)]

    @property
    def resource_views(self) -> set[View]:
        return {view for pair in self.resource_pairs for view in self.views_of(pair)}

    @cached_property
    def tail_pairs(self) -> list[int]:
        """Different pairs, evenly spaced, over which the 95th percentile is taken. Empty if there are too few."""
        distinct = sorted({(pair.view0, pair.view1): index for index, pair in enumerate(self.pairs)}.values())
        count = TAIL_PAIRS if len(distinct) >= TAIL_PAIRS else 0
        return [distinct[(2 * part + 1) * len(distinct) // (2 * count)] for part in range(count)]

    @cached_property
    def tail_digest(self) -> str:
        return self._digest_of(self.tail_pairs)

    @cached_property
    def pairs_digest(self) -> str:
        """Stands for all that a matcher sees of this task."""
        return self._digest_of(list(range(len(self.pairs))))

    @cached_property
    def resource_digest(self) -> str:
        return self._digest_of(self.resource_pairs)

    def _digest_of(self, pairs: list[int]) -> str:
        spelt = cache(lambda decoding: json.dumps(decoding.model_dump(exclude_defaults=True), separators=(",", ":")))
        pixels = [view.sha256 + spelt(view.decoding) for view in self.views]
        return digest([(pixels[self.pairs[pair].view0], pixels[self.pairs[pair].view1]) for pair in pairs])

    def published(self, with_names: bool = False) -> "Task":
        """What a site or an export may show. Of a private task that is hashes: a file's name can tell a place too.

        `with_names` keeps the names of the few images that a resource run must find.
        """
        if not self.private:
            return self
        named = self.resource_views if with_names else ()
        views = tuple(view if view in named else view.model_copy(update={"name": view.sha256}) for view in self.views)
        pairs = tuple(Pair(view0=pair.view0, view1=pair.view1) for pair in self.pairs)
        sources = tuple(source.model_copy(update={"name": source.sha256}) for source in self.sources)
        reference = Withheld(digest=self.reference.digest)
        return self.model_copy(update={"views": views, "pairs": pairs, "sources": sources, "reference": reference})

    def restored(self, whole: "Task") -> "Task":
        """This task with what `published` left out, if `whole` has the same pairs and poses."""
        if (self.pairs_digest, self.reference.digest) != (whole.pairs_digest, whole.reference.digest):
            return self
        return self.model_copy(update={key: getattr(whole, key) for key in ("views", "pairs", "sources", "reference")})
