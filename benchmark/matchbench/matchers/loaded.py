"""A loaded matcher, inside a worker process."""

import copy
import copyreg
import inspect
import random
import sys
from contextlib import AbstractContextManager, chdir, nullcontext
from importlib import import_module
from typing import Any

import cv2
import numpy as np

from matchbench.errors import Unsupported, UserError
from matchbench.matchers import zoo
from matchbench.matchers.builtin import BUILTINS
from matchbench.matchers.checks import checked
from matchbench.matchers.interface import PRECISIONS, Correspondences, Image, ResolvedMatcher, Shape
from matchbench.matchers.user import home
from matchbench.matchers.usercode import import_class
from matchbench.records.matcher import Observed

__all__ = ["Correspondences", "LoadedMatcher", "load"]

# Their arithmetic is hidden from torch, so what torch computes beside them says nothing of the precision.
OTHER_ENGINES = ("onnxruntime", "tensorrt", "openvino", "tensorflow", "jax")


class LoadedMatcher:
    def __init__(self, matcher: Any, ready: ResolvedMatcher, device: str, precision: str) -> None:
        self.matcher = matcher
        self.ready = ready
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
        if self.ready.sparse:
            result = self.matcher.match_features(self.matcher.extract(image0), self.matcher.extract(image1))
        else:
            result = self.matcher.match(image0, image1)
        return checked(result, image0.shape, image1.shape)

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
            if self.ready.info.builtin:  # one of vismatch's OpenCV models, which only passes its images through torch
                self.device = "cpu"
            return Observed(device=self.device, network_size=size)
        seen.require(self.precision)
        self.device = "cuda" if seen.devices["cuda"] else "cpu"
        return Observed(device=self.device, dtypes=seen.dtypes, half_share=seen.half_share, network_size=size)

    def _may_use_torch(self, image0: Image, image1: Image) -> bool:
        return "torch" in self.ready.libraries


class _LoadedUserMatcher(LoadedMatcher):
    """A user's matcher gets copies, since it may draw on an image or change features that are used again."""

    def match(self, image0: Image, image1: Image) -> Correspondences:
        return self.match_in_place(image0.copy(), image1.copy())

    def extract(self, image: Image) -> Any:
        features = self.matcher.extract(image.copy())
        try:
            return copy.deepcopy(features), None
        except Exception:  # a handle that cannot be copied: keep the image, and extract for each pair
            return None, image

    def match_features(self, features0: Any, features1: Any, shape0: Shape, shape1: Shape) -> Correspondences:
        return super().match_features(self._fresh(*features0), self._fresh(*features1), shape0, shape1)

    def _may_use_torch(self, image0: Image, image1: Image) -> bool:
        if any(library.startswith(OTHER_ENGINES) for library in self.ready.libraries):
            return False
        if "torch" not in sys.modules and self.precision in PRECISIONS:
            self.match(image0, image1)  # it may come in with a library that the first call imports
        return "torch" in sys.modules

    def _fresh(self, features: Any, image: Image | None) -> Any:
        return copy.deepcopy(features) if image is None else self.matcher.extract(image.copy())


def load(ready: ResolvedMatcher, device: str, precision: str, threads: int | None = None) -> LoadedMatcher:
    """`threads` fixes the thread counts of OpenCV and torch; None leaves their defaults."""
    info = ready.info
    if precision not in info.precisions:
        raise Unsupported(f"{info.title} has no {precision} mode; it runs in {', '.join(info.precisions)}.")
    if info.builtin:
        module, name = (BUILTINS[info.name].adapter if info.name in BUILTINS else zoo.ADAPTER).split(":")
        adapter = getattr(import_module(f"matchbench.matchers.adapters.{module}"), name)
        running = LoadedMatcher(adapter(device, precision, info.settings, *ready.weights), ready, device, precision)
    else:
        if "torch" in ready.libraries:
            import_module("torch")  # now, even if the matcher would wait for its first call: it is set up below
        LoadedMatcher.seed(0)  # for what it draws while it is built
        running = _LoadedUserMatcher(
            _construct(import_class(ready.spec)[0], device, precision), ready, device, precision
        )
    ready.require_unchanged()
    _turn_tf32_off()
    if threads is not None:
        cv2.setNumThreads(threads)
        if torch := sys.modules.get("torch"):
            torch.set_num_threads(threads)
    return running


def _turn_tf32_off() -> None:
    if "torch" in sys.modules:
        from matchbench.matchers.precision import turn_tf32_off

        turn_tf32_off()


def _construct(cls: type, device: str, precision: str) -> Any:
    copyreg.pickle(cv2.KeyPoint, lambda k: (cv2.KeyPoint, (*k.pt, k.size, k.angle, k.response, k.octave, k.class_id)))
    signature = inspect.signature(cls)
    named = {"device": device, "precision": precision}
    with _at_home(cls):
        if not signature.parameters:
            return cls()
        if named.keys() <= signature.parameters.keys():
            return cls(**named)
        try:
            signature.bind(device, precision)
        except TypeError as error:
            raise UserError(f"{cls.__name__} must be constructed as {cls.__name__}(device, precision).") from error
        return cls(device, precision)


def _at_home(cls: type) -> AbstractContextManager[None]:
    """So that a class that opens its checkpoint by the listed name gets the file that was hashed."""
    return chdir(home(cls)) if getattr(cls, "checkpoints", None) else nullcontext()
