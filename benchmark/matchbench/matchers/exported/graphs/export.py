"""Writes a matcher's graphs. It runs in a process of its own."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path

import torch

from matchbench.matchers.builtin import BUILTINS
from matchbench.matchers.exported.graphs.convert import calibration_inputs, convert
from matchbench.matchers.exported.part import REDUCED
from matchbench.matchers.exported.samples import sample_pair
from matchbench.matchers.interface import ResolvedMatcher
from matchbench.matchers.parts import PartCache, SparseMatcher
from matchbench.matchers.settings import defaults


def export(matcher: ResolvedMatcher, precision: str, plain: list[Path], wanted: list[Path]) -> Iterator[None]:
    """`plain` are the folders of each part in FP32, and `wanted` those in `precision`. It yields after each network."""
    family = BUILTINS[matcher.spec]
    settings = defaults(family.declared)
    settings |= {key: value for key, value in matcher.changes.items() if isinstance(value, str) and key != "backend"}
    built = family.build("cpu", "fp32", settings, matcher.weights, PartCache())
    assert isinstance(built, SparseMatcher)
    matcher.require_unchanged()
    length = built.extract(sample_pair(shrink=8)[0]).descriptors.shape[1]
    for part, kind, folder in zip(built.parts, family.exported, plain, strict=True):
        if not folder.is_dir():
            model = part.model.to(memory_format=torch.contiguous_format) if hasattr(part, "model") else length
            with _filling(folder) as scratch, torch.no_grad():
                for graph in import_module(f"{__package__}.{kind.exporter}").graphs(model):
                    graph.write(scratch)
            yield None
    settings["backend"] = matcher.backend
    inputs = calibration_inputs(family, settings, plain) if precision == "int8" else {}
    for source, folder in zip(plain, wanted, strict=True):
        if not folder.is_dir():
            with _filling(folder) as scratch:
                for file in source.glob("*.onnx"):
                    if file.stem.startswith(REDUCED):
                        convert(file, scratch, matcher.backend, precision, inputs.get(file, []))
                    else:
                        shutil.copy(file, scratch)
                    yield None


@contextmanager
def _filling(folder: Path) -> Iterator[Path]:
    """The folder appears only when it is whole."""
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".") as scratch:
        (made := Path(scratch, "graphs")).mkdir()
        yield made
        made.rename(folder)
