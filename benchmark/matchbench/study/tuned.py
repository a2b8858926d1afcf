"""What a tuned row is worth on the pairs that its search never saw."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from matchbench.geometry.arrays import Floats
from matchbench.geometry.metrics import auc
from matchbench.records.configuration import Configuration
from matchbench.study.results import Results
from matchbench.study.schema import Tuned
from matchbench.study.statistics import LEVEL, margins


class HeldOut(NamedTuple):
    """In points of AUC. The last four are None where no reference row met the limits."""

    pairs: int
    shares_images: bool  # with the pairs of the search
    auc: float
    reference_auc: float | None = None
    difference: float | None = None
    low: float | None = None  # of the paired difference's interval
    high: float | None = None


def held_out(results: Results, tuned: Tuned, threshold: float, platform: str, level: float = LEVEL) -> HeldOut | None:
    """From the rows as they are now, the platform's own for preference. None where the tuned row has no accuracy."""
    own = next(_errors(results, tuned, tuned.configuration, tuned.estimator, platform), None)
    if own is None:
        return None
    found = HeldOut(len(own), tuned.shares_images, auc(own, threshold))
    for other in _errors(results, tuned, tuned.reference, "opencv", platform):
        reference_auc = auc(other, threshold)
        gain, margin = found.auc - reference_auc, float(margins(np.array([own, other]), threshold, level)[0, 1])
        return HeldOut(*found[:3], reference_auc, gain, max(-100.0, gain - margin), min(100.0, gain + margin))
    return found


def _errors(
    results: Results, tuned: Tuned, configuration: Configuration | None, estimator: str, platform: str
) -> Iterator[Floats]:
    wanted = tuned.task, configuration, estimator, "ok"
    units = [
        u for u in results.scores if (u.origin.task, u.origin.configuration, u.estimator.label, u.status) == wanted
    ]
    for unit in sorted(units, key=lambda unit: unit.origin.platform != platform):
        yield unit.error[list(tuned.held_out)]
