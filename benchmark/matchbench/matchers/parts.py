"""The parts of which built-in matchers are made. A part's file imports its library only when the part is set up."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self, TypeVar, cast

from matchbench.extras import install_advice
from matchbench.matchers.checkpoints import CheckpointSource
from matchbench.matchers.interface import NATIVE, PRECISIONS, Image, Points, Settings, Shape, Size, no_points
from matchbench.matchers.libraries import has
from matchbench.matchers.settings import Setting

if TYPE_CHECKING:
    from matchbench.matchers.backend import TorchBackend

T = TypeVar("T")


@dataclass(frozen=True)
class Stack:
    """The libraries that a matcher runs on."""

    modules: dict[str, tuple[int, ...]]  # with the least version of each
    advice: str
    precisions: tuple[str, ...]

    @property
    def installed(self) -> bool:
        return all(has(module, least) for module, least in self.modules.items())


OPENCV = Stack({"cv2": ()}, "OpenCV (pip install opencv-python-headless)", (NATIVE,))
COLMAP = Stack({"pycolmap": ()}, install_advice("colmap"), (NATIVE,))
KORNIA = Stack(
    {"torch": (), "kornia": (0, 10)}, f"{install_advice('learned')}, in an environment without vismatch", PRECISIONS
)
VISMATCH = Stack(
    {"torch": (), "torchvision": (), "vismatch": (1, 4)},
    "an environment with vismatch (docs/matchers.md)",
    ("fp32", "mp"),
)


class Features(NamedTuple):
    points: Any  # N x 2, float32 in every precision: an array, or a tensor on the part's device
    descriptors: Any  # N x D
    shape: Shape = ()  # of the image
    extra: Any = None  # what only the extractor's own matcher needs


def keypoint_limit(default: int) -> Setting:
    return Setting(default, "the most keypoints in an image", 16, 20_000)


OWN_CHECKPOINT = Setting("", "a file of your own, in place of the published weights")


class Part:
    """Raise `revision` whenever a change to a part, or to one of its defaults, can change its results."""

    title: ClassVar[str] = ""
    summary: ClassVar[str] = ""
    licence: ClassVar[str] = ""
    commercial: ClassVar[bool | None] = True
    url: ClassVar[str] = ""
    paper: ClassVar[str] = ""
    stack: ClassVar[Stack] = KORNIA
    declared: ClassVar[dict[str, Setting]] = {}
    published: ClassVar[tuple[CheckpointSource, ...]] = ()
    checkpoint_key: ClassVar[str] = "checkpoint"  # the setting that replaces the first of those
    revision: ClassVar[int] = 1
    gpu: ClassVar[bool] = True
    memory_gib: ClassVar[float] = 0  # rough, at 1024 px
    call_s: ClassVar[float] = 0  # rough, for one pair at 1024 px on one CPU thread

    def __init__(self, device: str, precision: str, settings: Settings, *checkpoints: Path) -> None:
        self.device, self.precision, self.settings = device, precision, settings
        self.set_up(*checkpoints)

    @classmethod
    def sources(cls, settings: Settings) -> tuple[CheckpointSource, ...]:
        return cls.published

    def set_up(self, *checkpoints: Path) -> None:
        """Loads what the part needs. One that cannot use the GPU sets `device` to "cpu"."""

    def network_size(self, shape: Shape) -> Size | None:
        """The size at which a network sees an image. None where there is no network, or that is not known."""
        return None if self.precision == NATIVE else (shape[1], shape[0])

    @cached_property
    def backend(self) -> "TorchBackend":
        from matchbench.matchers.backend import TorchBackend

        return TorchBackend(self.device, self.precision)


class Extractor(Part):
    def prepare(self, shape0: Shape, shape1: Shape) -> None:
        """Does, before a pair is timed, what depends only on the images' shapes."""

    def extract(self, image: Image) -> Features:
        raise NotImplementedError


class FeatureMatcher(Part):
    checkpoint_key = "matcher_checkpoint"
    requires: ClassVar[Mapping[str, Setting]] = {}  # narrower forms of the extractor's settings

    def match(self, features0: Features, features1: Features) -> tuple[Points, Points]:
        """Neither image is without keypoints."""
        raise NotImplementedError

    @classmethod
    def match_all(
        cls, variants: Sequence[Self], features0: Features, features1: Features
    ) -> list[tuple[Points, Points]]:
        """What `match` gives for each variant. A subclass may share work between them."""
        return [variant.match(features0, features1) for variant in variants]


class ImageMatcher(Part):
    """Matches two images without first finding features in each."""

    def match(self, image0: Image, image1: Image) -> tuple[Points, Points]:
        raise NotImplementedError


class PartCache:
    """Lets variants share the parts in which they agree, and one job in a worker keep those of the last."""

    def __init__(self) -> None:
        self._parts: dict[str, Any] = {}
        self._earlier: dict[str, Any] = {}

    def get(self, key: str, set_up: Callable[[], T]) -> T:
        if key not in self._parts:
            self._parts[key] = self._earlier.pop(key) if key in self._earlier else set_up()
        return cast(T, self._parts[key])

    @contextmanager
    def dropping_unused(self) -> Iterator[None]:
        self._parts, self._earlier = {}, self._parts
        yield
        self._earlier = {}


class SparseMatcher:
    def __init__(self, extractor: Extractor, feature_matcher: FeatureMatcher) -> None:
        self.extractor, self.feature_matcher = extractor, feature_matcher
        self.device, self.extract, self.network_size = extractor.device, extractor.extract, extractor.network_size
        self.parts, self.prepare = (extractor, feature_matcher), extractor.prepare

    def match_features(self, features0: Features, features1: Features) -> tuple[Points, Points]:
        return match_shared([self], features0, features1)[0]


def match_shared(
    matchers: Sequence[SparseMatcher], features0: Features, features1: Features
) -> list[tuple[Points, Points]]:
    """For matchers behind one extractor."""
    parts = [matcher.feature_matcher for matcher in matchers]
    if not len(features0.points) or not len(features1.points):
        return [no_points() for _ in parts]
    found: dict[FeatureMatcher, tuple[Points, Points]] = {}
    for kind in dict.fromkeys(type(part) for part in parts):
        variants = [part for part in parts if type(part) is kind]
        found |= zip(variants, kind.match_all(variants, features0, features1), strict=True)
    return [found[part] for part in parts]
