"""What a sweep asks for."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from matchbench.errors import UserError
from matchbench.geometry.estimators import Estimator
from matchbench.matchers.interface import require_name_or_class
from matchbench.meters.cpu import usable_cores
from matchbench.records.measurement import ProtocolName
from matchbench.study.schema import MAX_RESOLUTION, MIN_RESOLUTION
from matchbench.workers.process import TIMEOUT_S

RESOLUTIONS = (128, 256, 512, 1024)


@dataclass(frozen=True, kw_only=True)
class Sweep:
    """One field for each option of `matchbench run`."""

    tasks: Sequence[str] | None = None
    matchers: Sequence[str | type] | None = None
    set: Mapping[str, Sequence[Any]] | None = None  # values to try for each setting
    resolutions: Sequence[int] | None = None
    precisions: Sequence[str] | None = None
    only: Literal["accuracy", "resources"] | None = None
    quick: bool = False
    estimator: str | Sequence[str] = "opencv"  # labels, such as "usac" or "poselib@0.5px"
    threshold: float | None = None  # for a label that gives none; by default, that of the kind of task
    device: str | None = None
    cores: int | None = None
    platform: str | None = None
    max_ms: float | None = None
    cluster: str | None = None
    images: Path | None = None
    weights: Path | None = None
    workers: int | None = None
    timeout: float = TIMEOUT_S
    redo: bool = False

    def __post_init__(self) -> None:
        lists = {option: getattr(self, option) for option in ("tasks", "matchers", "resolutions", "precisions")}
        for option, values in (lists | {f"set {key}": values for key, values in (self.set or {}).items()}).items():
            if values is not None and (isinstance(values, str) or not hasattr(values, "__len__") or not len(values)):
                raise UserError(f"--{option} needs a list of one or more values.")
        for matcher in self.matchers or ():
            require_name_or_class(matcher)
        for resolution in self.resolutions or ():
            if not MIN_RESOLUTION <= resolution <= MAX_RESOLUTION:
                raise UserError(f"--resolutions takes {MIN_RESOLUTION} to {MAX_RESOLUTION} pixels, not {resolution}.")
        for option in ("threshold", "max_ms", "cores", "workers", "timeout"):
            value = getattr(self, option)
            if value is not None and not 0 < value < math.inf:
                raise UserError(f"--{option.replace('_', '-')} takes a number above zero, not {value}.")
        if self.only not in (None, "accuracy", "resources"):
            raise UserError(f"--only takes accuracy or resources, not {self.only!r}.")
        if not self.estimators:
            raise UserError("--estimator needs a list of one or more values.")

    @property
    def estimators(self) -> tuple[Estimator, ...]:
        labels = self.estimator.split(",") if isinstance(self.estimator, str) else self.estimator
        try:
            return tuple(dict.fromkeys(Estimator.read(label, self.threshold) for label in labels if label.strip()))
        except ValueError as error:
            raise UserError(f"--estimator: {error}") from error

    @property
    def parallel(self) -> int:
        """How many matchers, and as many estimators, run at once for accuracy."""
        return self.workers or math.ceil(usable_cores())

    @property
    def protocol(self) -> ProtocolName:
        return "quick" if self.quick else "full"
