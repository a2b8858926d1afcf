"""The search: families take turns to propose candidates, which are timed alone and then raced side by side."""

import time
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping

import numpy as np

from matchbench.runner.picture_cache import PictureCache
from matchbench.runner.trials import RunContext
from matchbench.study.selection import Limits
from matchbench.tuning.attempt import Attempt
from matchbench.tuning.costing import Costing
from matchbench.tuning.proposer import Proposer
from matchbench.tuning.racing import Course, Race, Racetrack
from matchbench.tuning.screening import FIRST_LOOK_SLACK, Screening
from matchbench.tuning.space import Candidate, Space
from matchbench.tuning.standings import FIRST_CHECK, Standings

REFERENCES = ""  # takes its turns like a family
REFERENCE_WEIGHT = 2.5
PROMISING = 0.12  # the weight of a family that a quicker back end may yet put ahead
RACES_A_LANE = 2  # are lined up at a time
ROUND_S = 2.0  # at most, between two looks at the clock
RESCALED_EXCESS = 6  # one that is less far over a limit is tried at a lower resolution


class Search:
    def __init__(
        self,
        context: RunContext,
        spaces: Mapping[str, Space],
        limits: Limits,
        course: Course,
        angle: int,
        budget_s: float,
        random: np.random.Generator,
    ) -> None:
        self.spaces, self.attempts, self._random = spaces, dict[Candidate, Attempt](), random
        self.standings = Standings([[*context.tasks].index(task.name) for task, _ in course], limits)
        self._pictures = PictureCache(context)
        self._costing = Costing(context, limits, self._pictures)
        self.screening = Screening(spaces, limits, budget_s, self._costing, context)
        self._track = Racetrack(context, course, angle, self.standings, self._pictures)
        self._proposers = {name: Proposer(s, self.attempts, self.standings, random) for name, s in spaces.items()}
        references = [candidate for space in spaces.values() for candidate in space.references()]
        self._reference_set = {*references}
        self._references = sorted(references, key=self._guessed_s, reverse=True)
        # A network takes seconds to start, so in a short search the others go first.
        self._spent_s = {REFERENCES: 0.0} | {name: _start_s(space) for name, space in spaces.items()}
        self._owners: dict[Race, str] = {}
        self._followed: set[Attempt] = set()

    def restore(self, attempts: Collection[Attempt]) -> None:
        """Takes in those of an earlier search, and the study's rows."""
        for attempt in attempts:
            if attempt.state in ("racing", "complete"):
                self.standings.judge(attempt)
            if attempt.state == "complete" and self.screening.is_over_budget(attempt):
                attempt.state = "over the budget"
        self._add(attempts)

    def name(self, attempt: Attempt) -> str:
        return f"{self.screening.configuration(attempt.candidate)} with {attempt.candidate.estimator}"

    def _add(self, attempts: Iterable[Attempt]) -> None:
        for attempt in attempts:
            proposer = self._proposers[attempt.candidate.family]
            self.attempts[attempt.candidate] = attempt
            if (point := proposer.space.point(attempt.candidate)) is not None:
                proposer.points[attempt] = point

    def run(self, until_s: Callable[[], float], after_round: Callable[[], None]) -> None:
        """Until that time, or until every candidate has been tried."""
        self.settle()
        while (self._spent_s or self._track.races) and time.monotonic() < (end_s := until_s()):
            self._line_up(min(end_s, time.monotonic() + ROUND_S))
            for race in self._track.run(min(end_s, time.monotonic() + ROUND_S)):
                self._charge(self._owners.pop(race), race.spent_s)
                for attempt in race.attempts:
                    if race.failure and attempt.state == "racing":
                        self.screening.fail(attempt, race.failure)
            self.settle()
            after_round()

    def settle(self) -> None:
        """Ranks the attempts. One can lead only when its costs have been measured with care."""
        standings = self.standings
        self._rank()
        unsettled = [each for each in self.attempts.values() if each.state == "complete" and not each.settled]
        for attempt in sorted(unsettled, key=lambda attempt: -attempt.auc):
            rivals = [standings.rival(attempt.ms / FIRST_LOOK_SLACK)] * self.is_in_space(attempt)
            rivals += [standings.reference] * attempt.reference
            if any(not rival or (attempt.auc, -attempt.ms) > (rival.auc, -rival.ms) for rival in rivals):
                start_s = time.monotonic()
                self.screening.settle(attempt)
                self._charge(attempt.candidate.family, len(self._track.lanes) * (time.monotonic() - start_s))
                self._follow_if_slow(attempt)
                self._rank()
        for leader in standings.front if standings.traces_front else standings.front[-1:]:
            if leader not in self._followed and standings.gap(leader) >= 0:
                self._followed.add(leader)
                self._proposers[leader.candidate.family].follow_leader(leader)

    def is_in_space(self, attempt: Attempt) -> bool:
        return attempt in self._proposers[attempt.candidate.family].points

    @property
    def open_references(self) -> int:
        """How many reference rows are not known to be worse than the best, or to miss a limit."""
        attempts = map(self.attempts.get, self._reference_set)
        return sum(not attempt or attempt.state in ("racing", "over the budget") for attempt in attempts)

    def rest(self) -> None:
        """Ends all its processes. It can still settle attempts, but not race them."""
        self._track.close()
        self._costing.close()
        self._pictures.clear()

    def _rank(self) -> None:
        sound = [each for each in self.attempts.values() if each.state == "complete" and each.settled]
        self.standings.rank(filter(self.is_in_space, sound), (each for each in sound if each.reference))

    def _line_up(self, until_s: float) -> None:
        lanes = len(self._track.lanes)
        while self._spent_s and len(self._track.waiting) < RACES_A_LANE * lanes and time.monotonic() < until_s:
            owner, start_s = self._next_owner(), self._clock_s()
            attempts = [Attempt(candidate, candidate in self._reference_set) for candidate in self._propose(owner)]
            for attempt in attempts:
                self.screening.admit(attempt)
            self._add(attempts)
            self._follow_if_slow(*attempts[:1])
            self._enter(owner, [attempt for attempt in attempts if attempt.state == "racing"])
            self._charge(owner, lanes * (self._clock_s() - start_s))  # a timing holds up every lane
            if not attempts:
                del self._spent_s[owner]

    def _clock_s(self) -> float:
        """It stops for exports, or a family would get no more turns after its own."""
        return time.monotonic() - self.screening.exports.spent_s

    def _next_owner(self) -> str:
        """The one that has had the least time for its weight, counting what its unfinished races will take."""
        load_s = dict(self._spent_s)
        for race, owner in self._owners.items():
            if owner in load_s:
                load_s[owner] += max(race.spent_s, FIRST_CHECK * race.attempts[0].ms / 500)
        weights = {owner: self._proposers[owner].weight if owner else REFERENCE_WEIGHT for owner in load_s}
        return min(load_s, key=lambda owner: load_s[owner] / weights[owner])

    def _propose(self, owner: str) -> list[Candidate]:
        if owner != REFERENCES:
            proposer = self._proposers[owner]
            promising = proposer.weight > PROMISING and any(attempt.auc for attempt in proposer.points)
            return proposer.propose(lambda candidate: self.screening.can_run(candidate, promising))
        while self._references:
            if (reference := self._references.pop()) not in self.attempts:
                likeliest = self.spaces[reference.family].with_first_estimators(reference)
                return [each for each in dict.fromkeys([reference, *likeliest]) if each not in self.attempts]
        return []

    def _enter(self, owner: str, attempts: list[Attempt]) -> None:
        together: dict[Hashable, list[Attempt]] = defaultdict(list)
        for attempt in attempts:
            candidate = attempt.candidate
            features = self.screening.matcher(candidate).extractor or candidate.settings
            together[features, candidate.resolution, candidate.precision].append(attempt)
        for group in together.values():
            matchers = {each.candidate.matching: self.screening.matcher(each.candidate) for each in group}
            race = Race(group, matchers, self.standings.order(self._random))
            self._owners[race] = owner
            self._track.waiting.append(race)

    def _follow_if_slow(self, *attempts: Attempt) -> None:
        for attempt in attempts:
            if attempt.state == "over a limit" and 0.9 < (excess := self.screening.excess(attempt)) < RESCALED_EXCESS:
                self._proposers[attempt.candidate.family].follow_slow(attempt, excess)

    def _charge(self, owner: str, seconds: float) -> None:
        if owner in self._spent_s:
            self._spent_s[owner] += seconds

    def _guessed_s(self, reference: Candidate) -> float:
        space = self.spaces[reference.family]
        return _start_s(space) / 20 + space.default.call_s * (reference.resolution / 1024) ** 2


def _start_s(space: Space) -> float:
    return 3 + space.default.call_s if space.default.weights else 0.0
