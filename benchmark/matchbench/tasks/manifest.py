"""A task: its pairs, the hash of each image, and the reference geometry."""

import json
from collections import defaultdict
from collections.abc import Iterable
from functools import cache, cached_property
from pathlib import PurePosixPath, PureWindowsPath
from typing import Annotated, Literal, Self

from pydantic import Field, FiniteFloat, NonNegativeInt, PositiveInt, field_validator, model_validator

from matchbench.errors import UserError
from matchbench.files import digest
from matchbench.geometry.camera import Sizing
from matchbench.geometry.kinds import KINDS, Kind
from matchbench.geometry.scoring import PairGeometry
from matchbench.records.base import Name, Record, Sha256
from matchbench.tasks.references import Groups, Homography, Reference, Size, Withheld

MAX_PAIRS = 100_000
RESOURCE_PAIRS = 4
TAIL_PAIRS = 20
Bayer = Literal["BGGR", "RGGB", "GBRG", "GRBG"]
UNLABELLED = "(no label)"


class Decoding(Record):
    """How a file becomes the 8-bit RGB picture that its camera describes."""

    bayer: Bayer | None = None
    bounds: tuple[FiniteFloat, FiniteFloat] | None = None  # the counts of a 16-bit image that become 0 and 255
    exif: bool = False  # apply the file's EXIF orientation
    turns: Literal[0, 1, 2, 3] = 0  # then quarter turns, anticlockwise
    warp: Homography | None = None  # last of all, from each pixel of the result to where it is sampled


class View(Record):
    name: str  # relative to the task's image folder, with forward slashes
    sha256: Sha256
    width: PositiveInt  # after decoding
    height: PositiveInt
    decoding: Decoding = Decoding()

    @property
    def size(self) -> Size:
        return self.width, self.height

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
    poses_from: str = ""  # what the reference is, in a sentence
    dataset: str = ""  # the name under which `import dataset` fetches its images
    rendered: bool = False
    day_night: bool = False
    private: bool = False
    public_labels: bool = False  # they say nothing of the user's data, so a private task shows them too
    sizing: Sizing = "longest"  # what a resolution measures
    sources: tuple[SourceFile, ...] = ()
    views: tuple[View, ...]
    pairs: Annotated[tuple[Pair, ...], Field(min_length=1, max_length=MAX_PAIRS)]
    reference: Reference | Withheld

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if max(max(pair.view0, pair.view1) for pair in self.pairs) >= len(self.views):
            raise ValueError("a pair names a view that is not listed")
        sizes = [view.size for view in self.views]
        if isinstance(self.reference, Reference) and not self.reference.fits(sizes, len(self.pairs)):
            raise ValueError("each pair needs a reference, and each camera the size of its view")
        return self

    @property
    def kind(self) -> Kind:
        return KINDS[self.reference.kind]

    def views_of(self, pair: int) -> tuple[View, View]:
        return self.views[self.pairs[pair].view0], self.views[self.pairs[pair].view1]

    def geometry(self, pair: int, resolution: int) -> PairGeometry:
        """The reference of a pair, for the pixels that matchers see at this resolution."""
        if isinstance(self.reference, Withheld):
            raise UserError(f"This study withholds the reference geometry of {self.name!r}. Import the task again.")
        chosen, (view0, view1) = self.pairs[pair], self.views_of(pair)
        stored = self.reference.geometry(pair, (chosen.view0, chosen.view1), (view0.size, view1.size))
        return stored.at_resolution(resolution, self.sizing)

    @cached_property
    def groups(self) -> dict[str, Groups]:
        """The ways in which this task's pairs can be divided: by "label", and for poses by "rotation"."""
        labelled = defaultdict(list)
        for index, pair in enumerate(self.pairs):
            labelled[pair.label or UNLABELLED].append(index)
        by_label = {"label": dict(sorted(labelled.items()))} if any(pair.label for pair in self.pairs) else {}
        return by_label | self.reference.groupings()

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
        seen = [(pixels[self.pairs[pair].view0], pixels[self.pairs[pair].view1]) for pair in pairs]
        return digest(seen) if self.sizing == "longest" else digest(seen, self.sizing)

    def published(self, with_names: bool = False) -> "Task":
        """What a site or an export may show. Of a private task that is hashes: a file's name can tell a place too.

        `with_names` keeps the names of the few images that a resource run must find.
        """
        if not self.private:
            return self
        named = self.resource_views if with_names else ()
        views = tuple(view if view in named else view.model_copy(update={"name": view.sha256}) for view in self.views)
        pairs = self.pairs if self.public_labels else tuple(Pair(view0=p.view0, view1=p.view1) for p in self.pairs)
        sources = tuple(source.model_copy(update={"name": source.sha256}) for source in self.sources)
        reference = Withheld(digest=self.reference.digest, kind=self.reference.kind)
        return self.model_copy(update={"views": views, "pairs": pairs, "sources": sources, "reference": reference})

    def restored(self, whole: "Task") -> "Task":
        """This task with what `published` left out, if `whole` has the same pairs and reference."""
        if (self.pairs_digest, self.reference.digest) != (whole.pairs_digest, whole.reference.digest):
            return self
        withheld = "views", "pairs", "public_labels", "sources", "reference"
        return self.model_copy(update={key: getattr(whole, key) for key in withheld})


def require_alike(tasks: Iterable[Task]) -> None:
    """Refuses to rank over tasks whose thresholds or resolutions mean different things."""
    first, *others = tasks
    for task in others:
        if task.kind.unit != first.kind.unit:
            degrees, pixels = sorted((first, task), key=lambda each: each.kind.unit)
            raise UserError(
                f"{degrees.name!r} is scored in degrees and {pixels.name!r} in pixels, so their AUCs cannot be "
                "combined. Name tasks of one unit."
            )
        if task.sizing != first.sizing:
            raise UserError(
                f"{first.name!r} was imported with --sizing {first.sizing} and {task.name!r} with --sizing "
                f"{task.sizing}, so a resolution means another size in each. Name tasks of one sizing."
            )
