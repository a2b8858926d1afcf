"""Describes `vismatch:NAME`. It builds the model, since nothing else tells which checkpoints that reads."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from matchbench.errors import UserError
from matchbench.files import sha256_file
from matchbench.matchers.adapters.zoo import Zoo
from matchbench.matchers.interface import NATIVE, ResolvedMatcher, did_you_mean
from matchbench.matchers.libraries import versions
from matchbench.matchers.parts import VISMATCH
from matchbench.records.matcher import Checkpoint, MatcherInfo

PREFIX = "vismatch:"
WEIGHT_SUFFIXES = {".pt", ".pth", ".ckpt", ".safetensors", ".tar", ".bin", ".onnx"}


def resolve_model(spec: str) -> ResolvedMatcher:
    if not VISMATCH.installed:
        raise UserError(f"{spec} needs {VISMATCH.advice}.")
    with _noting_weights() as files:
        import vismatch

        model = spec.removeprefix(PREFIX)
        if model not in vismatch.available_models:
            raise UserError(
                f"vismatch has no model {model!r}.{did_you_mean(model, vismatch.available_models)} "
                f"It has {', '.join(sorted(vismatch.available_models))}."
            )
        features = Zoo.declared["features"].default
        try:
            Zoo("cpu", NATIVE, {"model": model, "features": features})
        except (OSError, ImportError) as error:
            raise UserError(f"vismatch could not download or build {model}: {' '.join(str(error).split())}") from error
    info = MatcherInfo(
        name=spec,
        title=f"{model} (vismatch)",
        spec=spec,
        builtin=True,
        revision=f"vismatch-{vismatch.__version__}",  # its wrappers hold the settings
        precisions=(NATIVE,),
        settings={"model": model, "max_num_keypoints": features},
        checkpoints=tuple(Checkpoint(name=f.name, sha256=sha256_file(f)) for f in sorted(files) if f.is_file()),
        summary="Run with vismatch's own weights, resizing and precision.",
        url="https://github.com/gmberton/vismatch",
    )
    return ResolvedMatcher(
        info, spec, versions([*VISMATCH.modules, "kornia", "cv2"]), Zoo.declared, memory_gib=6, call_s=10
    )


@contextmanager
def _noting_weights() -> Iterator[set[Path]]:
    import safetensors.torch

    files: set[Path] = set()
    open_safetensors, listening = safetensors.torch.safe_open, True

    def note(event: str, arguments: tuple[Any, ...]) -> None:
        if listening and event == "open" and isinstance(arguments[0], str | os.PathLike):
            path = Path(arguments[0])
            if path.suffix in WEIGHT_SUFFIXES:
                files.add(path.absolute())

    def safe_open(filename: str, *arguments: Any, **options: Any) -> Any:  # it opens files out of Python's sight
        note("open", (filename,))
        return open_safetensors(filename, *arguments, **options)

    sys.addaudithook(note)
    safetensors.torch.safe_open = safe_open
    try:
        yield files
    finally:
        safetensors.torch.safe_open, listening = open_safetensors, False  # an audit hook cannot be removed
