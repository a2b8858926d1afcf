"""What a study knows of a matcher."""

from functools import cached_property
from typing import Self

from pydantic import JsonValue, model_validator

from matchbench.files import digest
from matchbench.records.base import Name, Record, Sha256
from matchbench.records.redaction import redacted, without_credentials


class Checkpoint(Record):
    name: Name  # a file name, never a path
    sha256: Sha256
    url: str = ""


class MatcherInfo(Record):
    """The same on every machine that has the same matcher. It holds no local path and no credential."""

    name: Name
    variant_of: Name | None = None
    title: str
    spec: str  # what to type after --matchers; a user's file is given by its bare name
    builtin: bool
    revision: str  # the adapter's revision, or the hash of the user's code
    precisions: tuple[Name, ...]
    settings: dict[str, JsonValue] = {}
    checkpoints: tuple[Checkpoint, ...] = ()
    summary: str = ""
    licence: str = ""
    commercial: bool | None = None  # whether code and weights allow commercial use; None where that is not known
    url: str = ""
    paper: str = ""
    fixed_identity: Sha256 | None = None  # where it cannot be worked out from the fields above

    @model_validator(mode="after")
    def _redact(self) -> Self:
        """Also when a record is read, so that nothing stored by an earlier version is published."""
        if (settings := redacted(self.settings)) != self.settings:
            vars(self).update(fixed_identity=self.identity, settings=settings)
        vars(self).update(url=without_credentials(self.url), paper=without_credentials(self.paper))
        return self

    @property
    def family(self) -> str:
        return self.variant_of or self.name

    @cached_property
    def identity(self) -> str:
        """Results belong to one matcher only where this agrees."""
        hashes = sorted(checkpoint.sha256 for checkpoint in self.checkpoints)
        return self.fixed_identity or digest(self.name, self.revision, self.settings, hashes)

    def is_same(self, other: Self) -> bool:
        """The identity leaves out which checkpoint has which hash, so it misses an exchange of two files."""
        own, others = ([checkpoint.sha256 for checkpoint in info.checkpoints] for info in (self, other))
        return self.identity == other.identity and own == others


class Observed(Record):
    """What one untimed call of a configuration was seen to do."""

    device: str  # where the matcher really ran: "cpu" or "cuda"
    dtypes: tuple[str, ...] | None = None  # of the arithmetic; None where the precision is only declared
    half_share: float | None = None  # roughly how much of that arithmetic was in half precision, from 0 to 1
    network_size: tuple[int, int] | None = None  # width and height that the network saw of the first image
