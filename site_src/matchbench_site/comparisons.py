"""What static/comparisons.js needs to compare any two configurations of a task: their errors, and a critical value."""

from base64 import b64encode
from collections.abc import Sequence
from typing import Any

import numpy as np

from matchbench.geometry.arrays import Floats
from matchbench.geometry.metrics import THRESHOLDS
from matchbench.study.statistics import LEVEL, MIN_PAIRS, compare, margins, shares
from matchbench_site.output import DataFiles

MAX_RESAMPLED = 300  # configurations; the step-down test takes time in proportion to their square
STEPS_PER_UNIT = 3000  # degree or pixel; the widest threshold then fits in 16 bits
ERRORS_PER_FILE = 4000


def comparison(files: DataFiles, errors: Floats, thresholds: Sequence[int]) -> dict[str, Any]:
    """`errors` are configurations x pairs. Neighbours share a file, so they should be alike in accuracy."""
    pairs = errors.shape[1]
    steps = np.floor(np.minimum(errors, THRESHOLDS[-1]) * STEPS_PER_UNIT).astype("<u2")
    per_file = max(1, ERRORS_PER_FILE // pairs)
    packed = [b64encode(row.tobytes()).decode() for row in steps]
    return {
        "per_file": per_file,
        "files": [files.add("errors", packed[start : start + per_file]) for start in range(0, len(packed), per_file)],
        "student": _student(pairs, (1 - LEVEL) / 2) if pairs >= MIN_PAIRS else None,
        "critical": {threshold: critical_t(errors, threshold) for threshold in thresholds},
    }


def critical_t(errors: Floats, angle: float) -> float | None:
    """The paired t statistic above which a configuration is shown to be worse. None if no gap can show that."""
    count, pairs = errors.shape
    if pairs < MIN_PAIRS:
        return None
    if count > MAX_RESAMPLED:
        return _student(pairs, (1 - LEVEL) / count**2)  # Bonferroni's bound, from which the step-down test starts
    beats, auc = compare(errors, angle).beats, shares(errors, angle).mean(1)
    t = (auc[:, None] - auc) / margins(errors, angle) * _student(pairs, (1 - LEVEL) / 2)
    # Half-way between the two groups, so that rounding the errors moves no gap across it.
    return float(t[beats].min() + t[~beats].max()) / 2 if beats.any() else None


def _student(pairs: int, tail: float) -> float:
    from scipy.special import stdtrit  # slow to import

    return -float(stdtrit(pairs - 1, tail))
