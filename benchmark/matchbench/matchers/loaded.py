"""A matcher that is loaded, and whose results are checked."""

import copy
import copyreg
import inspect
import random
import sys
from collections.abc import Sequence
from contextlib import AbstractContextManager, chdir, nullcontext
from importlib import import_module
from typing import Any

import cv2
import numpy as np

from matchbench.errors import Unsupported, UserError
from matchbench.matchers.adapters.zoo import Zoo
from matchbench.matchers.builtin import BUILTINS
from matchbench.matchers.checks import checked
from matchbench.matchers.exported.audit import audit as audit_graphs
from matchbench.matchers.exported.backends import BACKENDS
from matchbench.matchers.exported.cache import graph_folders
from matchbench.matchers.exported.watch import graphs_of
from matchbench.matchers.given_settings import GivenSettings
from matchbench.matchers.interface import PRECISIONS, Correspondences, Image, ResolvedMatcher, Shape
from matchbench.matchers.parts import PartCache, SparseMatcher, match_shared
from matchbench.matchers.settings import defaults
from matchbench.matchers.user import home
from matchbench.matchers.usercode import import_class
from matchbench.matchers.vismatch_models import PREFIX
from matchbench.records.matcher import Observed

# Their arithmetic is hidden from torch, so what torch computes beside them says nothing of the precision.
OTHER_ENGINES = ("onnxruntime", "tensorrt", "openvino", "tensorflow", "jax")


class LoadedMatcher:
    def __init__(self, matcher: Any, resolved: ResolvedMatcher, device: str, precision: str) -> None:
        self.matcher = matcher
        self.resolved, self.name, self.sparse = resolved, resolved.info.name, resolved.sparse
        self.precision = precision
        told = str(getattr(matcher, "device", ""))
        self.device = (told if told.startswith(("cpu", "cuda")) else device).partition(":")[0]
        self._shapes: tuple[Shape, Shape] | None = None

    def prepare(self, shape0: Shape, shape1: Shape) -> None:
        if (shape0, shape1) != self._shapes and hasattr(self.matcher, "prepare"):
            with _at_home(type(self.matcher)):
                self.matcher.prepare(shape0, shape1)
            _turn_tf32_off()
        self._shapes = shape0, shape1

    def is_prepared_for(self, shape: Shape) -> bool:
        return shape in (self._shapes or ())

    @staticmethod
    def seed(n: int) -> None:
        random.seed(n)
        np.random.seed(n % 2**32)
        cv2.setRNGSeed(n % 2**31)
        if torch := sys.modules.get("torch"):
            torch.manual_seed(n)

    def match(self, image0: Image, image1: Image) -> Correspondences:
        """Leaves the images as they are."""
        return self.match_in_place(image0, image1)

    def match_in_place(self, image0: Image, image1: Image) -> Correspondences:
        """The call to time: nothing is copied, so a user's matcher may change the images."""
        if self.sparse:
            result = self.matcher.match_features(self.matcher.extract(image0), self.matcher.extract(image1))
        else:
            result = self.matcher.match(image0, image1)
        return checked(result, image0.shape, image1.shape)

    def match_frame(self, features0: Any, shape0: Shape, image1: Image) -> Correspondences:
        """The call to time for a frame, with what the matcher itself extracted from the first image."""
        return checked(self.matcher.match_features(features0, self.matcher.extract(image1)), shape0, image1.shape)

    def extract(self, image: Image) -> Any:
        """Features that may be given to `match_features` any number of times."""
        return self.matcher.extract(image)

    def match_features(self, features0: Any, features1: Any, shape0: Shape, shape1: Shape) -> Correspondences:
        return checked(self.matcher.match_features(features0, features1), shape0, shape1)

    def observe(self, image0: Image, image1: Image) -> Observed:
        """Audits one untimed call of a torch matcher, and raises if it does not compute as its label says."""
        self.prepare(image0.shape, image1.shape)
        size = self.matcher.network_size(image0.shape) if hasattr(self.matcher, "network_size") else None
        if not self._may_use_torch(image0, image1):
            return Observed(device=self.device, network_size=size)
        from matchbench.matchers.precision import audit

        seen = audit(lambda: self.match(image0, image1))
        if not seen.work:
            if (
                self.resolved.info.builtin
            ):  # one of vismatch's OpenCV models, which only passes its images through torch
                self.device = "cpu"
            return Observed(device=self.device, network_size=size)
        seen.require(self.precision)
        self.device = "cuda" if seen.devices["cuda"] else "cpu"
        return Observed(device=self.device, dtypes=seen.dtypes, half_share=seen.half_share, network_size=size)

    def _may_use_torch(self, image0: Image, image1: Image) -> bool:
        return "torch" in self.resolved.libraries


class _LoadedExportedMatcher(LoadedMatcher):
    def observe(self, image0: Image, image1: Image) -> Observed:
        self.prepare(image0.shape, image1.shape)
        dtypes = audit_graphs(graphs_of(self.matcher), lambda: self.match(image0, image1))
        return Observed(device=self.device, dtypes=dtypes or None, network_size=self.matcher.network_size(image0.shape))


class _LoadedUserMatcher(LoadedMatcher):
    """A user's matcher gets copies, since it may draw on an image or change features that are used again."""

    def __init__(self, cls: type, resolved: ResolvedMatcher, device: str, precision: str) -> None:
        self._given = GivenSettings(cls, resolved.changes) if resolved.changes else None
        super().__init__(_construct(cls, device, precision, self._given), resolved, device, precision)

    def match_in_place(self, image0: Image, image1: Image) -> Correspondences:
        return self._with_its_settings(super().match_in_place(image0, image1))

    def match(self, image0: Image, image1: Image) -> Correspondences:
        return self.match_in_place(image0.copy(), image1.copy())

    def extract(self, image: Image) -> Any:
        features = self.matcher.extract(image.copy())
        try:
            return copy.deepcopy(features), None
        except Exception:  # a handle that cannot be copied: keep the image, and extract for each pair
            return None, image

    def match_features(self, features0: Any, features1: Any, shape0: Shape, shape1: Shape) -> Correspondences:
        found = super().match_features(self._fresh(*features0), self._fresh(*features1), shape0, shape1)
        return self._with_its_settings(found)

    def _with_its_settings(self, found: Correspondences) -> Correspondences:
        if self._given is not None and not self._given.was_read and len(found.returned):
            raise UserError(
                "The matcher did not read the settings of this variant, so it would run with its defaults. "
                "Read them from self.settings, and do not assign to that."
            )
        return found

    def _may_use_torch(self, image0: Image, image1: Image) -> bool:
        if any(library.startswith(OTHER_ENGINES) for library in self.resolved.libraries):
            return False
        if "torch" not in sys.modules and self.precision in (*PRECISIONS, "bf16"):
            self.match(image0, image1)  # it may come in with a library that the first call imports
        return "torch" in sys.modules

    def _fresh(self, features: Any, image: Image | None) -> Any:
        return copy.deepcopy(features) if image is None else self.matcher.extract(image.copy())


def match_features_of_all(
    matchers: Sequence[LoadedMatcher], features0: Any, features1: Any, shape0: Shape, shape1: Shape
) -> list[Correspondences]:
    """For one user's matcher, or for built-in ones that share an extractor."""
    if not isinstance(matchers[0].matcher, SparseMatcher):
        return [matcher.match_features(features0, features1, shape0, shape1) for matcher in matchers]
    found = match_shared([loaded.matcher for loaded in matchers], features0, features1)
    return [checked(result, shape0, shape1) for result in found]


def load(
    resolved: ResolvedMatcher,
    device: str,
    precision: str,
    threads: int | None = None,
    parts: PartCache | None = None,
    seeded: bool = True,
    cls: type | None = None,
) -> LoadedMatcher:
    """`threads` fixes the thread counts of OpenCV and the back end; None leaves them. `cls` saves an import."""
    info, settings = resolved.info, defaults(resolved.declared) | resolved.changes
    if precision not in info.precisions:
        raise Unsupported(f"{info.title} has no {precision} mode; it runs in {', '.join(info.precisions)}.")
    if threads is not None:
        cv2.setNumThreads(threads)
    if resolved.backend in BACKENDS:
        folders = graph_folders(resolved, device, precision)
        exported = BUILTINS[resolved.spec].build_exported(device, precision, settings, folders, parts or PartCache())
        loaded: LoadedMatcher = _LoadedExportedMatcher(exported, resolved, device, precision)
    elif resolved.spec in BUILTINS:
        matcher = BUILTINS[resolved.spec].build(device, precision, settings, resolved.weights, parts or PartCache())
        loaded = LoadedMatcher(matcher, resolved, device, precision)
    elif info.builtin:
        matcher = Zoo(device, precision, settings | {"model": resolved.spec.removeprefix(PREFIX)})
        loaded = LoadedMatcher(matcher, resolved, device, precision)
    else:
        if "torch" in resolved.libraries:
            import_module("torch")  # now, even if the matcher would wait for its first call: it is set up below
        if seeded:
            LoadedMatcher.seed(0)  # for what it draws while it is built
        loaded = _LoadedUserMatcher(cls or import_class(resolved.spec)[0], resolved, device, precision)
    resolved.require_unchanged()
    _turn_tf32_off()
    if threads is not None:
        cv2.setNumThreads(threads)
        if torch := sys.modules.get("torch"):
            torch.set_num_threads(threads)
    return loaded


def _turn_tf32_off() -> None:
    if "torch" in sys.modules:
        from matchbench.matchers.precision import turn_tf32_off

        turn_tf32_off()


def _construct(cls: Any, device: str, precision: str, settings: GivenSettings | None) -> Any:
    copyreg.pickle(cv2.KeyPoint, lambda k: (cv2.KeyPoint, (*k.pt, k.size, k.angle, k.response, k.octave, k.class_id)))
    signature = inspect.signature(cls)
    named = {"device": device, "precision": precision}

    def build(*arguments: str, **options: str) -> Any:
        if settings is None:
            return cls(*arguments, **options)
        matcher = cls.__new__(cls)
        if not hasattr(matcher, "__dict__"):
            raise UserError(f"{cls.__name__} has __slots__, so a variant's settings cannot be put on it.")
        vars(matcher)["settings"] = settings
        matcher.__init__(*arguments, **options)
        return matcher

    with _at_home(cls):
        if not signature.parameters:
            return build()
        if named.keys() <= signature.parameters.keys():
            return build(**named)
        try:
            signature.bind(device, precision)
        except TypeError as error:
            raise UserError(f"{cls.__name__} must be constructed as {cls.__name__}(device, precision).") from error
        return build(device, precision)


def _at_home(cls: type) -> AbstractContextManager[None]:
    """So that a class that opens its checkpoint by the listed name gets the file that was hashed."""
    return chdir(home(cls)) if getattr(cls, "checkpoints", None) else nullcontext()
