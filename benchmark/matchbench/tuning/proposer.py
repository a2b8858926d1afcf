"""Proposes a family's next candidates: known starts, then steps from its best and Optuna's samples in turn."""

import math
from collections import deque
from collections.abc import Callable, Iterator, Mapping

import numpy as np
import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, IntDistribution

from matchbench.tuning.attempt import Attempt
from matchbench.tuning.space import ESTIMATOR, RESOLUTION, THRESHOLD, Candidate, Point, Space
from matchbench.tuning.standings import Standings

SAMPLED_SHARE = 0.35  # of the proposals after the starts
SAMPLES, HISTORY = 4, 120  # from one model, and the most attempts that it is fitted to
CLOSE_POINTS = 2.5  # an attempt that is further behind by this much is a third as often stepped from
LEAST_WEIGHT = 0.06
TRIES = 20
LISTED = 5000  # a space of at most this many points is finished one by one
FAILED = -200.0  # below any gap


class Proposer:
    def __init__(
        self, space: Space, attempts: Mapping[Candidate, Attempt], standings: Standings, random: np.random.Generator
    ) -> None:
        self.space, self._attempts, self._standings, self._random = space, attempts, standings, random
        self.points: dict[Attempt, Point] = {}  # of its attempts
        self._free = {key: axis for key, axis in space.axes.items() if len(axis.values) > 1}
        self._starts, self._follow_ups, self._samples = space.starts(), deque[list[Point]](), list[Point]()
        self._rest = self._every_point()

    @property
    def weight(self) -> float:
        """Its claim on the search's time: less, the further its best is behind."""
        ended = [attempt for attempt in self.points if attempt.state != "racing"]
        gaps = [self._value(attempt) for attempt in ended]
        return 1.0 if len(ended) < 2 else max(LEAST_WEIGHT, math.exp(min(0, max(gaps)) / 8))

    def propose(self, can_run: Callable[[Candidate], bool]) -> list[Candidate]:
        """New candidates that share their features. Empty when there are no more."""

        def runnable(point: Point) -> Candidate | None:
            """On another back end or in another precision, if need be."""
            candidates = map(self.space.candidate, (point, *self.space.on_each_engine(point)))
            return next((candidate for candidate in candidates if candidate and can_run(candidate)), None)

        for points in self._suggestions():
            found = dict.fromkeys(filter(None, map(runnable, points)))
            if new := [candidate for candidate in found if candidate not in self._attempts]:
                return new
        return []

    def follow_leader(self, attempt: Attempt) -> None:
        """Other estimators on its stored correspondences, and then the resolutions on either side."""
        if point := self.points.get(attempt):
            others = [point | {ESTIMATOR: place} for place in range(len(self.space.axes[ESTIMATOR].values))]
            self._follow_ups.appendleft(others + self._either_side(point, THRESHOLD))
            self._follow_ups += ([each] for each in self._either_side(point, RESOLUTION))

    def follow_slow(self, attempt: Attempt, factor: float) -> None:
        """The same at a resolution that may meet the limit which it exceeds by this factor."""
        if (point := self.points.get(attempt)) and point[RESOLUTION]:
            place = self.space.nearest(RESOLUTION, attempt.candidate.resolution / factor**0.6)
            self._follow_ups.append([point | {RESOLUTION: min(place, point[RESOLUTION] - 1)}])

    def _suggestions(self) -> Iterator[list[Point]]:
        while self._follow_ups and self._random.random() < 0.7:
            yield self._follow_ups.popleft()
        while start := next(self._starts, None):
            yield start
        sampled = self._random.random() < SAMPLED_SHARE
        for tries in range(TRIES if self._free else 0):  # a model takes a while to fit, so it gets only the first
            point = self._sample() if sampled and not tries else self._step(self._parent())
            yield [point, *(self._moved(point, key) for key in self.space.shared_axes[:1])]
        while self._follow_ups:
            yield self._follow_ups.popleft()
        while rest := next(self._rest, None):
            yield [rest]
        for _ in range(TRIES):  # the best have had all their neighbours tried
            yield [self._any_point()]

    def _any_point(self) -> Point:
        return {key: int(self._random.integers(len(axis.values))) for key, axis in self.space.axes.items()}

    def _every_point(self) -> Iterator[Point]:
        sizes = [len(axis.values) for axis in self.space.axes.values()]
        count = math.prod(sizes)
        for number in self._random.permutation(count) if count <= LISTED else ():
            yield dict(zip(self.space.axes, map(int, np.unravel_index(number, sizes)), strict=True))

    def _value(self, attempt: Attempt) -> float:
        return self._standings.gap(attempt) if attempt.state in ("complete", "behind") else FAILED

    def _parent(self) -> Point:
        """Along a front, each octave of time has a like chance, and the slow ones a little less."""
        raced = [attempt for attempt in self.points if attempt.state in ("complete", "behind")]
        if not raced:
            return self._any_point()
        gaps = np.minimum([self._value(attempt) - 2 * (attempt.state == "behind") for attempt in raced], 0)
        chances = np.exp((gaps - gaps.max()) / CLOSE_POINTS)
        if self._standings.traces_front:
            ms = np.maximum([attempt.ms for attempt in raced], 0.1)
            octaves = np.unique(np.log2(ms).astype(int), return_inverse=True)[1]
            chances /= np.maximum(np.bincount(octaves, chances), 1)[octaves] * ms**0.3
        return self.points[raced[self._random.choice(len(raced), p=chances / chances.sum())]]

    def _step(self, point: Point) -> Point:
        keys = list(self._free)
        chances = np.array([3.0 if key == RESOLUTION else 1.0 for key in keys])
        count = min(len(keys), int(self._random.integers(1, 4)))
        for index in self._random.choice(len(keys), count, replace=False, p=chances / chances.sum()):
            point = self._moved(point, keys[index])
        return point

    def _moved(self, point: Point, key: str) -> Point:
        values, ordered = self.space.axes[key]
        distances = np.abs(np.arange(len(values)) - point[key])
        chances = (distances > 0) * (0.4**distances if ordered else 1.0)
        return point | {key: int(self._random.choice(len(values), p=chances / chances.sum()))}

    def _either_side(self, point: Point, key: str) -> list[Point]:
        places = range(len(self.space.axes[key].values))
        return [point | {key: place} for place in (point[key] + 1, point[key] - 1) if place in places]

    def _sample(self) -> Point:
        """The model is fitted anew, since a gap changes as the leaders do."""
        if not self._samples:
            distributions: dict[str, BaseDistribution] = {
                key: IntDistribution(0, len(values) - 1) if ordered else CategoricalDistribution(range(len(values)))
                for key, (values, ordered) in self._free.items()
            }
            ended = sorted((each for each in self.points if each.state != "racing"), key=self._value)
            fitted = {*ended[:: -1 - len(ended) // HISTORY]}
            verbosity = optuna.logging.get_verbosity()
            optuna.logging.set_verbosity(optuna.logging.WARNING)  # it announces each study
            sampler = optuna.samplers.TPESampler(seed=int(self._random.integers(2**32)))
            study = optuna.create_study(direction="maximize", sampler=sampler)
            optuna.logging.set_verbosity(verbosity)
            study.add_trials(
                optuna.trial.create_trial(
                    params={key: self.points[attempt][key] for key in self._free},
                    distributions=distributions,
                    value=self._value(attempt),
                )
                for attempt in self.points
                if attempt in fitted
            )
            fixed = dict.fromkeys(self.space.axes, 0)
            self._samples = [fixed | study.ask(distributions).params for _ in range(SAMPLES)]
        return self._samples.pop()
