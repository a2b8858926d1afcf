"""The three kinds of unit that a study stores, each keyed by a hash of all that determines it."""

from datetime import UTC, datetime
from typing import Annotated, ClassVar, NamedTuple, Self

import numpy as np
from pydantic import AwareDatetime, Field, ValidationInfo, field_validator, model_validator

from matchbench.files import digest
from matchbench.geometry.arrays import Floats
from matchbench.geometry.estimators import Estimator
from matchbench.geometry.kinds import KINDS, Kind, KindName
from matchbench.records.base import Amount, Count, Name, Record, Sha256, Status
from matchbench.records.configuration import Configuration
from matchbench.records.matcher import Observed
from matchbench.records.measurement import Measurement, PoseTimes, ProtocolName

FORMAT = 1
NOTABLE_DROPPED = 0.1  # share of all correspondences
MIN_RESOLUTION, MAX_RESOLUTION = 16, 8192
Error = Annotated[float, Field(ge=0)]  # infinite for a failed pair


class Slot(NamedTuple):
    """Where a unit's figures go in the tables."""

    task: str
    configuration: Configuration
    platform: str

    def __str__(self) -> str:
        return f"{self.configuration} on {self.task}"


class Origin(Record):
    """What was run, on what and where."""

    task: Name
    matcher: Name
    resolution: Annotated[int, Field(ge=MIN_RESOLUTION, le=MAX_RESOLUTION)]
    precision: Name
    platform: Name
    pairs_digest: Sha256  # of all pairs for matches and scores, of the resource pairs for resources
    matcher_identity: Sha256
    platform_identity: Sha256
    libraries: dict[str, str]

    @property
    def configuration(self) -> Configuration:
        return Configuration(self.matcher, self.resolution, self.precision)

    @property
    def slot(self) -> Slot:
        return Slot(self.task, self.configuration, self.platform)

    def key(self, *more: object) -> str:
        """A field at its default is left out, so that adding one keeps the keys of stored units."""
        return digest(self.model_dump(exclude_defaults=True), *more)[:32]


class KnownPair(Record):
    """What a user's matcher gave for one pair, where the study has only its costs. This record is never exported."""

    origin: Origin
    pair: Count
    count: Count
    sample: list[tuple[float, float, float, float]]


class Tuned(Record):
    """A search picked this row for a task, which flatters its AUC there on all pairs but the held-out ones."""

    task: Name
    pairs_digest: Sha256
    configuration: Configuration
    estimator: Name  # its label
    held_out: Annotated[tuple[Count, ...], Field(min_length=1)]  # pairs
    shares_images: bool  # whether those have images in common with the search's pairs
    reference: Configuration | None = None  # the best reference row within the search's limits

    @property
    def name(self) -> str:
        return digest(self.task, self.pairs_digest, self.configuration, self.estimator)[:20]


class Unit(Record):
    folder: ClassVar[str]

    origin: Origin
    status: Status = "ok"
    reason: str = ""
    observed: Observed | None = None
    created: AwareDatetime = Field(default_factory=lambda: datetime.now(UTC))
    run: Count = 0  # counts the runs of a study, which a clock cannot be trusted to order
    free_gib: dict[str, Amount] = {}  # "host" and "gpu" memory that was free, where it ran out

    @property
    def key(self) -> str:
        return self.origin.key()

    @property
    def settled(self) -> bool:
        """Out of memory and unsupported are results. The next run tries the rest again."""
        return self.status not in ("failed", "not_measured")

    @property
    def disturbed(self) -> bool:
        return False


class Matches(Unit):
    """The correspondences of every pair, which lie in `points/<file>.npz`."""

    folder = "matches"

    threads: int = 1  # of each matcher call
    repeatable: bool = True  # whether a pair that was matched twice gave the same correspondences
    dropped: tuple[Count, ...] = ()  # for each pair, rows that were not finite or lay outside the images
    points: Sha256 | None = None  # of the file with all pairs
    file: Sha256 | None = None  # the same, or in an export that of a file with some of them

    @property
    def whole(self) -> bool:
        return self.file == self.points


class Scores(Unit):
    """The errors of every pair under one estimator. A unit that is not `ok` has no pairs."""

    folder = "scores"

    kind_name: KindName = "pose"
    estimator: Estimator
    estimator_version: str
    reference_digest: Sha256
    points: Sha256 | None = None  # the correspondences that were scored
    repeatable: bool = True
    matches: tuple[Count, ...] = ()
    dropped: tuple[Count, ...] = ()
    correct: tuple[Count, ...] = ()
    inliers: tuple[Count, ...] = ()
    retries: tuple[Count, ...] = ()
    rotation_error: tuple[Error, ...] = ()
    translation_error: tuple[Error, ...] = ()
    pixel_error: tuple[Error, ...] = ()

    COUNTS: ClassVar = ("matches", "dropped", "correct", "inliers", "retries")
    COLUMNS: ClassVar = (*COUNTS, "rotation_error", "translation_error", "pixel_error")

    @field_validator("estimator")
    @classmethod
    def _canonical(cls, estimator: Estimator, info: ValidationInfo) -> Estimator:
        return KINDS[info.data.get("kind_name", "pose")].canonical(estimator)

    @model_validator(mode="after")
    def _rectangular(self) -> Self:
        if len({len(getattr(self, column)) for column in (*self.COUNTS, *self.kind.error_columns)}) > 1:
            raise ValueError("the columns of the pair results differ in length")
        return self

    @property
    def key(self) -> str:
        return self.origin.key(self.reference_digest, self.estimator.label, self.estimator_version)

    @property
    def kind(self) -> Kind:
        return KINDS[self.kind_name]

    @property
    def threshold_px(self) -> float:
        return self.kind.threshold_of(self.estimator)

    @property
    def error(self) -> Floats:
        """Of each pair, in the unit of its kind."""
        errors: Floats = np.array([getattr(self, column) for column in self.kind.error_columns], np.float64).max(0)
        return errors

    @property
    def warnings(self) -> str:
        sentences = []
        if not self.repeatable:
            sentences.append(
                "The matcher is not repeatable: a pair matched twice gave other correspondences, so it has state or "
                "a random generator of its own, and this row is one draw."
            )
        if (share := sum(self.dropped) / max(1, sum(self.dropped) + sum(self.matches))) > NOTABLE_DROPPED:
            sentences.append(
                f"{share:.0%} of the correspondences were dropped, as they were not finite or lay outside the images. "
                "Points must be (x, y) in the pixels of the images that the matcher is given."
            )
        return " ".join(sentences)


class Resources(Unit):
    folder = "resources"

    protocol: ProtocolName
    measurement: Measurement = Measurement()
    conditions: dict[str, str] = {}  # the platform's settings and software at the time

    @property
    def key(self) -> str:
        return self.origin.key(self.protocol)

    @property
    def disturbed(self) -> bool:
        return self.measurement.figures.disturbed

    def with_pose_times(self, more: dict[str, PoseTimes], replace: bool) -> Self:
        """Undisturbed times stay, unless `replace` is set and the others are undisturbed too."""
        times = dict(self.measurement.pose_times)
        for label, new in more.items():
            if label not in times or times[label].disturbed >= new.disturbed + (not replace):
                times[label] = new
        return self.model_copy(update={"measurement": self.measurement.model_copy(update={"pose_times": times})})
