"""What a sweep is asked to do."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Literal, get_args

from matchbench.errors import UserError
from matchbench.geometry.estimators import THRESHOLD_PX, Estimator, EstimatorName
from matchbench.meters.cpu import usable_cores
from matchbench.records.measurement import ProtocolName
from matchbench.study.schema import MAX_RESOLUTION, MIN_RESOLUTION
from matchbench.workers.process import TIMEOUT_S

RESOLUTIONS = (128, 256, 512, 1024)


@dataclass(frozen=True, kw_only=True)
class Sweep:
    """One field for each option of `matchbench run`."""

    tasks: Sequence[str] | None = None
    matchers: Sequence[str] | None = None
    resolutions: Sequence[int] | None = None
    precisions: Sequence[str] | None = None
    only: Literal["accuracy", "resources"] | None = None
    quick: bool = False
    estimator: EstimatorName = "opencv"
    threshold: float = THRESHOLD_PX
    device: str | None = None
    platform: str | None = None
    max_ms: float | None = None
    cluster: str | None = None
    images: Path | None = None
    weights: Path | None = None
    workers: int | None = None
    timeout: float = TIMEOUT_S
    redo: bool = False

    def __post_init__(self) -> None:
        for option in ("tasks", "matchers", "resolutions", "precisions"):
            values = getattr(self, option)
            if values is not None and (isinstance(values, str) or not values):
                raise UserError(f"--{option} needs a list of one or more values.")
        for resolution in self.resolutions or ():
            if not MIN_RESOLUTION <= resolution <= MAX_RESOLUTION:
                raise UserError(f"--resolutions takes {MIN_RESOLUTION} to {MAX_RESOLUTION} pixels, not {resolution}.")
        for option in ("threshold", "max_ms", "workers", "timeout"):
            value = getattr(self, option)
            if value is not None and not 0 < value < math.inf:
                raise UserError(f"--{option.replace('_', '-')} takes a number above zero, not {value}.")
        if self.only not in (None, "accuracy", "resources"):
            raise UserError(f"--only takes accuracy or resources, not {self.only!r}.")
        if self.estimator not in get_args(EstimatorName):
            raise UserError(f"--estimator takes opencv or poselib, not {self.estimator!r}.")
        if self.estimator == "poselib" and not find_spec("poselib"):
            raise UserError("--estimator poselib needs PoseLib: `pip install poselib`.")

    @property
    def pose_estimator(self) -> Estimator:
        return Estimator(self.estimator, float(self.threshold))

    @property
    def parallel(self) -> int:
        """How many matchers, and as many estimators, run at once for accuracy."""
        return self.workers or math.ceil(usable_cores())

    @property
    def protocol(self) -> ProtocolName:
        return "quick" if self.quick else "full"
