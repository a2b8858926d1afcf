from importlib import import_module

import pytest

from matchbench.matchers.catalogue import resolve, survey, usable_precisions
from matchbench.matchers.exported.cache import EXPORTERS
from matchbench.matchers.libraries import has
from matchbench.matchers.settings import split_variant


def exported(spec, device="cpu"):
    """Resolves a variant with a back end, or skips the test."""
    if not all(map(has, EXPORTERS)) or split_variant(spec)[0] not in {each.name for each in survey() if each.ready}:
        pytest.skip("needs the learned extra, and the real weights in MATCHBENCH_WEIGHTS")
    matcher = resolve(spec)
    if not usable_precisions(matcher, device):
        pytest.skip(f"needs {matcher.backend}")
    if device == "cuda" and matcher.gpu and import_module("onnxruntime").get_device() != "GPU":
        pytest.skip("needs onnxruntime-gpu")
    return matcher
