"""The candidates of one family: an axis for each setting, and for resolution, precision, estimator and threshold."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np

from matchbench.errors import UserError
from matchbench.geometry.estimators import Estimator, installed_estimators
from matchbench.matchers.builtin import BUILTINS
from matchbench.matchers.catalogue import precisions_for, usable_precisions
from matchbench.matchers.exported.backends import BACKENDS
from matchbench.matchers.interface import NATIVE, ResolvedMatcher
from matchbench.matchers.settings import Setting, join_variant, spelt, split_variant
from matchbench.runner.sweep import RESOLUTIONS
from matchbench.runner.trials import RunContext
from matchbench.tuning import priors

STEPS = 9  # of a range that a user's class declares
RESOLUTION, PRECISION, ESTIMATOR, THRESHOLD = " resolution", " precision", " estimator", " threshold"  # no setting's

Point = dict[str, int]  # a place on each axis


class Axis(NamedTuple):
    values: tuple[str, ...]  # as they are typed
    ordered: bool


class Candidate(NamedTuple):
    family: str
    settings: tuple[tuple[str, str], ...]  # those that differ from the defaults, sorted
    resolution: int
    precision: str
    estimator: str

    @property
    def matching(self) -> "Candidate":
        """The same for all that have the same correspondences."""
        return self._replace(estimator="")


class Space:
    def __init__(self, context: RunContext, specs: Sequence[str], estimators: Sequence[Estimator] | None) -> None:
        """`specs` are one family's variants, as far as the options fix them. Without `estimators` all are tried."""
        self._context, self.base = context, split_variant(specs[0])[0]
        self.default = context.machines[0].resolve(self.base)
        if self.default.deployed:
            raise UserError(f"{self.base} was deployed, so its settings are fixed. Tune {self.default.spec} instead.")
        self.family, self._declared = self.default.info.name, self.default.declared
        self.resolve = cache(self._resolve)
        given = [split_variant(spec)[1] for spec in specs]
        self.axes: dict[str, Axis] = {}
        for key, setting in self._declared.items():
            values = [setting.read(typed[key]) if key in typed else setting.default for typed in given]
            if not any(key in typed for typed in given):
                values += self._values(key, setting)
            ordered = all(type(value) in (int, float) for value in values)
            self.axes[key] = Axis(tuple(dict.fromkeys(map(spelt, sorted(values) if ordered else values))), ordered)
        self._narrow_choices()
        self.axes[RESOLUTION] = Axis(
            tuple(map(str, sorted({*(context.sweep.resolutions or self._resolutions())}))), True
        )
        self.axes[PRECISION] = Axis(
            tuple(dict.fromkeys(p for m in self._engines() for p in self._precisions(m))), False
        )
        # A label with another kind's default threshold would not name the same row on every task.
        self._threshold_px, *others = dict.fromkeys(task.kind.threshold_px for task in context.tasks.values())
        thresholds = [each.threshold_px or self._threshold_px for each in estimators or ()]
        thresholds = thresholds or [float(f"{self._threshold_px * factor:.2g}") for factor in priors.THRESHOLD_FACTORS]
        names = [each.name for each in estimators] if estimators else installed_estimators()
        self.axes[ESTIMATOR] = Axis(tuple(dict.fromkeys(names)), False)
        self.axes[THRESHOLD] = Axis(tuple(spelt(float(value)) for value in sorted({*thresholds} - {*others})), True)
        self._labels = [self._label(e.name, e.threshold_px or self._threshold_px) for e in estimators or ()]

    @property
    def shared_axes(self) -> list[str]:
        """Settings whose variants find the same features, and cost next to nothing more once those are found."""
        parts = BUILTINS[self.family].parts if self.default.extractor else ()
        return [key for part in parts[1:] if not part.call_s for key in part.declared if len(self.axes[key].values) > 1]

    def spec(self, candidate: Candidate) -> str:
        return join_variant(self.base, dict(candidate.settings))

    def engine(self, candidate: Candidate) -> Candidate:
        """The same for all that differ only in numbers, and so load the same libraries and networks."""
        choices = tuple((key, text) for key, text in candidate.settings if not self.axes[key].ordered)
        return Candidate(self.family, choices, 0, candidate.precision, "")

    def candidate(self, point: Point) -> Candidate | None:
        """None where it cannot run here. A precision that the variant lacks becomes one that it has."""
        typed = {key: axis.values[point[key]] for key, axis in self.axes.items()}
        settings = tuple(sorted((k, typed[k]) for k, s in self._declared.items() if typed[k] != spelt(s.default)))
        matcher, label = self.resolve(settings), self._label(typed[ESTIMATOR], float(typed[THRESHOLD]))
        if not (precisions := self._precisions(matcher) if matcher else []) or label not in (self._labels or [label]):
            return None
        precision = typed[PRECISION] if typed[PRECISION] in precisions else precisions[0]
        return Candidate(self.family, settings, int(typed[RESOLUTION]), precision, label)

    def point(self, candidate: Candidate) -> Point | None:
        """None for a candidate outside this space, as a reference row may be."""
        estimator = Estimator.read(candidate.estimator)
        typed = {key: spelt(setting.default) for key, setting in self._declared.items()} | dict(candidate.settings)
        typed |= {RESOLUTION: str(candidate.resolution), PRECISION: candidate.precision, ESTIMATOR: estimator.name}
        typed[THRESHOLD] = spelt(float(estimator.threshold_px or self._threshold_px))
        with suppress(ValueError, KeyError):
            if candidate.estimator in (self._labels or [candidate.estimator]):
                return {key: self.axes[key].values.index(text) for key, text in typed.items()}
        return None

    def references(self) -> list[Candidate]:
        usual = precisions_for(self.default, self._context.sweep.precisions, self._context.machines[0].device)
        precisions = [precision for precision in usual if precision in self.default.info.precisions]
        configurations = product(self._context.sweep.resolutions or RESOLUTIONS, precisions)
        return [Candidate(self.family, (), *each, Estimator().label) for each in configurations]

    def starts(self) -> Iterator[list[Point]]:
        """Good known variants at one resolution after another, each with the likeliest estimators."""
        default = {key: setting.default for key, setting in self._declared.items()}
        for resolution, known in product(priors.FIRST_RESOLUTIONS, priors.STARTS.get(self.family, [{}])):
            wanted = default | known | {RESOLUTION: resolution, THRESHOLD: self._threshold_px}
            point = self.on_each_engine({key: self.nearest(key, wanted.get(key)) for key in self.axes})[0]
            yield [point | {ESTIMATOR: self.nearest(ESTIMATOR, name)} for name in self._first_estimators()]

    def on_each_engine(self, point: Point) -> list[Point]:
        """The same with the back ends and precisions that are usually quickest, the quickest first."""
        backends = self.axes["backend"].values if self.default.info.builtin and "backend" in self.axes else ()
        return [
            point | {"backend": backends.index(backend), PRECISION: self.nearest(PRECISION, precision)}
            for backend, precision in priors.ENGINES[self._context.machines[0].device.partition(":")[0]]
            if backend in backends
        ] or [point]

    def with_first_estimators(self, candidate: Candidate) -> list[Candidate]:
        """Those in this space that have its correspondences, and the likeliest estimators."""
        others = (candidate._replace(estimator=name) for name in self._first_estimators())
        return [other for other in others if self.point(other) is not None]

    def nearest(self, key: str, wanted: object) -> int:
        values, ordered = self.axes[key]
        if ordered:
            return int(np.abs(np.array(values, float) - float(str(wanted))).argmin())
        return values.index(spelt(wanted)) if spelt(wanted) in values else 0

    def _first_estimators(self) -> Sequence[str]:
        names = self.axes[ESTIMATOR].values
        return [name for name in priors.FIRST_ESTIMATORS if name in names] or names[:1]

    def _resolve(self, settings: tuple[tuple[str, str], ...]) -> ResolvedMatcher | None:
        with suppress(UserError):
            return self._context.machines[0].resolve(join_variant(self.base, dict(settings)))
        return None

    def _precisions(self, matcher: ResolvedMatcher) -> list[str]:
        asked = self._context.sweep.precisions
        usable = usable_precisions(matcher, self._context.machines[0].device)
        if asked and matcher.backend not in BACKENDS:
            usable = list(matcher.info.precisions)
        return [precision for precision in usable if not asked or precision in (NATIVE, *asked)]

    def _narrow_choices(self) -> None:
        """Leaves out the back ends and models that cannot run here."""
        for key, (values, ordered) in self.axes.items():
            if not ordered and len(values) > 1:
                able = [text for text in values if (one := self.resolve(((key, text),))) and self._precisions(one)]
                self.axes[key] = Axis(tuple(able or values), False)

    def _engines(self) -> Iterator[ResolvedMatcher]:
        choices = [
            (key, text) for key in self._declared if not self.axes[key].ordered for text in self.axes[key].values
        ]
        return filter(None, [self.default, *(self.resolve((choice,)) for choice in choices)])

    def _resolutions(self) -> list[int]:
        side = max(max(view.width, view.height) for task in self._context.tasks.values() for view in task.views)
        return [*priors.RESOLUTIONS, *(large for large in priors.LARGE_RESOLUTIONS if large <= side)]

    def _label(self, name: str, threshold_px: float) -> str:
        return name if threshold_px == self._threshold_px else Estimator.read(f"{name}@{threshold_px}").label

    def _values(self, key: str, setting: Setting) -> list[object]:
        if setting.choices or setting.low is None or setting.high is None:
            return [choice for choice in setting.choices if choice not in priors.ONLY_IF_NAMED]
        known = priors.VALUES.get(key) if self.default.info.builtin else None
        taken = []
        for number in known or _ladder(setting.low, setting.high, setting.step if type(setting.default) is int else 0):
            with suppress(ValueError):
                taken.append(setting.read(spelt(number)))
        return taken


def _ladder(low: float, high: float, step: int) -> list[float]:
    """Round values over a range: in even ratios where it is wide, and as multiples of `step` unless that is 0."""
    inner = (np.geomspace if 0 < 8 * low <= high else np.linspace)(low, high, STEPS)[1:-1]
    rounded = [float(f"{value:.{2 if high - low > abs(high) / 4 else 4}g}") for value in inner]
    return [low, *(round(value / step) * step if step else value for value in rounded), high]
