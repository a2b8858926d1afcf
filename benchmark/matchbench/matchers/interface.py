"""The types that the catalogue, the adapters and the runner share."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from matchbench.errors import UserError
from matchbench.geometry.camera import Sizing
from matchbench.matchers.settings import Setting
from matchbench.records.inputs import Inputs
from matchbench.records.matcher import MatcherInfo

Image: TypeAlias = NDArray[np.uint8]  # H x W x 3, RGB
Points: TypeAlias = NDArray[np.floating[Any]]  # N x 2; (0, 0) is the centre of the top-left pixel
Shape: TypeAlias = tuple[int, ...]
Size: TypeAlias = tuple[int, int]  # width, height
Tensor: TypeAlias = Any  # torch is optional, so its types are not checked
Settings: TypeAlias = Mapping[str, Any]

PRECISIONS = ("fp32", "mp", "fp16")
ON_REQUEST = ("bf16", "int8")  # no part of the reference protocol
NATIVE = "native"


class Deployed(NamedTuple):
    """What a folder from `matchbench deploy` fixes."""

    graphs: tuple[Path, ...]  # a folder for each part
    resolution: int
    sizing: Sizing
    precision: str
    estimator: str | None


@dataclass(frozen=True)
class ResolvedMatcher:
    """A matcher whose libraries and checkpoints are on this machine."""

    info: MatcherInfo
    spec: str  # without settings, and loadable from any working directory
    libraries: dict[str, str]  # the versions that can change its results
    declared: dict[str, Setting] = field(default_factory=dict)
    changes: dict[str, Any] = field(default_factory=dict)  # the settings that differ from their defaults
    extractor: str = ""  # built-in matchers that agree in this find the same features
    files: tuple[Path, ...] = ()  # a user's code and checkpoints
    sparse: bool = False  # has extract and match_features
    gpu: bool = True  # may use a GPU; a machine clears this where it cannot
    memory_gib: float = 2.0  # rough upper need of one worker at 1024 px
    weights: tuple[Path, ...] = ()  # a built-in matcher's checkpoints, in the order of info.checkpoints
    call_s: float = 1.0  # rough time for one pair at 1024 px on one CPU thread
    root: Path | None = None  # the folder below which `files` must keep their layout
    home: Path | None = None  # the folder to which a user's checkpoints are relative
    inputs: Inputs | None = None  # the user's files and variables that it is known to read before it has run
    constants: dict[str, str] = field(default_factory=dict)  # in a user's modules, when they were imported
    deployed: Deployed | None = None
    stamps: dict[Path, object] = field(init=False, compare=False, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "stamps", {path: _stamp(path) for path in (*self.files, *self.weights)})

    @property
    def backend(self) -> str:
        return str(self.changes.get("backend", "torch")) if self.info.builtin else "torch"

    def require_unchanged(self) -> None:
        """Results are stored under the hashes in `info`, so they must come from the files that were hashed."""
        for path, stamp in self.stamps.items():
            if _stamp(path) != stamp:
                raise UserError(f"{path.name} changed during the run. Run again to measure it as it is now.")

    def spec_below(self, root: Path) -> str:
        """The spec for a copy of `files` that lies below another folder, as on another machine."""
        return f"{root}{self.spec.removeprefix(str(self.root).rstrip('/'))}" if self.root else self.spec


def _stamp(path: Path) -> tuple[int, int] | None:
    return (path.stat().st_size, path.stat().st_mtime_ns) if path.exists() else None


class Correspondences(NamedTuple):
    points: NDArray[np.floating[Any]]  # N x 4: x0, y0, x1, y1
    dropped: int  # rows that were not finite or lay outside an image
    returned: NDArray[np.floating[Any]]  # the same as `points`, with the dropped rows still in it


def no_points() -> tuple[Points, Points]:
    return np.empty((0, 2), np.float32), np.empty((0, 2), np.float32)


def floored(shape: Shape, multiple: int) -> Size:
    return max(1, shape[1] // multiple) * multiple, max(1, shape[0] // multiple) * multiple


def rescaled(points: Points, size: Size, shape: Shape) -> Points:
    """From the pixels of a copy resized to `size` to those of the image of `shape`."""
    scale = (shape[1] / size[0], shape[0] / size[1])
    return np.asarray((points.astype(np.float64) + 0.5) * scale - 0.5, np.float32)


def same_points(points0: Points, points1: Points) -> bool:
    """To within the rounding that a GPU's order of summing brings."""
    return points0.shape == points1.shape and np.allclose(points0, points1, rtol=0, atol=0.01)


def require_name_or_class(matcher: object) -> None:
    if not isinstance(matcher, str | type):
        raise UserError(f"A matcher is a name or a class. Give {type(matcher).__name__} itself, not an instance.")


def did_you_mean(name: str, names: Iterable[str]) -> str:
    return "".join(f" Did you mean {close}?" for close in get_close_matches(name.lower(), list(names), 1))
