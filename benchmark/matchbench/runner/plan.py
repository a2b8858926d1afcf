"""The work that a sweep has to do."""

from dataclasses import dataclass, field
from pathlib import Path

from matchbench.matchers.catalogue import ResolvedMatcher
from matchbench.records.inputs import Inputs
from matchbench.records.matcher import MatcherInfo
from matchbench.runner.machines import Machine
from matchbench.runner.options import Sweep
from matchbench.study.schema import Matches, Origin, Scores
from matchbench.study.store import Study
from matchbench.tasks.manifest import Task


@dataclass(frozen=True)
class AccuracyWork:
    """One task and configuration: either `matcher` is run, or the `stored` matches are scored."""

    task: Task
    blank: Scores  # the unit to be filled in
    matcher: ResolvedMatcher | None
    stored: Matches | None
    pair_s: float  # a guess

    @property
    def expected_s(self) -> float:
        return self.pair_s * len(self.task.pairs)


@dataclass(frozen=True)
class ResourceWork:
    """One configuration on one platform, for the tasks that lack it."""

    machine: Machine
    matcher: ResolvedMatcher
    origins: list[Origin]
    expected_s: float


@dataclass
class Plan:
    study: Study
    sweep: Sweep
    machines: list[Machine]  # the first does the accuracy work
    tasks: dict[str, Task] = field(default_factory=dict)
    images: dict[str, list[Path | None]] = field(default_factory=dict)  # for each task, the file of each view
    found_folders: dict[str, Path] = field(default_factory=dict)  # by --images
    matchers: dict[str, MatcherInfo] = field(default_factory=dict)
    accuracy: list[AccuracyWork] = field(default_factory=list)
    resources: list[ResourceWork] = field(default_factory=list)
    guessed: set[str] = field(default_factory=set)  # matchers whose durations rest on no measurement
    run: int = 0  # the number that its units get
    free_gib: dict[Machine, dict[str, float]] = field(default_factory=dict)  # when it was made
    inputs: dict[str, Inputs] = field(default_factory=dict)  # of users' matchers, by name
    changed: set[str] = field(default_factory=set)  # identities under which a matcher now behaves otherwise
