"""Turns what follows --matchers into matchers that are ready to run. It imports neither torch nor OpenCV."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from matchbench.errors import UserError
from matchbench.matchers import checkpoints, zoo
from matchbench.matchers.builtin import BUILTINS
from matchbench.matchers.interface import NATIVE, PRECISIONS, ResolvedMatcher, did_you_mean
from matchbench.matchers.libraries import versions
from matchbench.matchers.user import resolve_user

__all__ = ["ENVIRONMENT", "Availability", "ResolvedMatcher", "needs_worker", "precisions_for", "resolve", "survey"]

# For every process that runs a matcher. None removes a variable.
ENVIRONMENT: dict[str, str | None] = {
    "NVIDIA_TF32_OVERRIDE": "0",  # binds cuBLAS and cuDNN, whoever calls them
    "TORCH_ALLOW_TF32_CUBLAS_OVERRIDE": None,  # NVIDIA's containers set it
    "ONEDNN_DEFAULT_FPMATH_MODE": None,  # lets a CPU compute FP32 layers in BF16
    "DNNL_DEFAULT_FPMATH_MODE": None,
    "PYTHONHASHSEED": "0",  # the order of a set must not differ between workers
}


@dataclass(frozen=True)
class Availability:
    name: str
    needs: str  # completes "It needs ..."; empty if the matcher runs here with no download

    @property
    def ready(self) -> bool:
        return not self.needs


def needs_worker(spec: str) -> bool:
    """Whether `resolve` imports code other than ours."""
    return ":" in spec


def resolve(spec: str, weights: Path | None = None) -> ResolvedMatcher:
    """Downloads what checkpoints are in neither `weights` nor the cache, and checks them all."""
    if spec.startswith(zoo.PREFIX):
        return zoo.resolve_zoo(spec)
    if needs_worker(spec):
        return resolve_user(spec)
    if spec not in BUILTINS:
        raise UserError(
            f"There is no matcher {spec!r}.{did_you_mean(spec, BUILTINS)} The built-in ones are {', '.join(BUILTINS)}. "
            "Give your own as path/to/file.py:Class."
        )
    builtin = BUILTINS[spec]
    if not builtin.stack.installed:
        raise UserError(f"{spec} needs {builtin.stack.advice}.")
    fetched = [checkpoints.fetch(source, weights) for source in builtin.sources]
    return ResolvedMatcher(
        info=builtin.info(spec, tuple(checkpoint for _, checkpoint in fetched)),
        spec=spec,
        libraries=versions(builtin.stack.modules),
        sparse=builtin.sparse,
        gpu=builtin.gpu,
        memory_gib=builtin.memory_gib,
        call_s=builtin.call_s,
        weights=tuple(path for path, _ in fetched),
    )


def survey(weights: Path | None = None) -> list[Availability]:
    found = []
    for name, builtin in BUILTINS.items():
        needs = ""
        if not builtin.stack.installed:
            needs = builtin.stack.advice
        elif missing := [source.name for source in builtin.sources if not checkpoints.find(source, weights)]:
            needs = f"{' and '.join(missing)}, which `run --matchers {name}` downloads"
        found.append(Availability(name, needs))
    return found


def precisions_for(ready: ResolvedMatcher, asked: Sequence[str] | None, device: str) -> list[str]:
    """The precisions that get a row. That of a mode which the matcher lacks comes out as unsupported."""
    offered = ready.info.precisions
    if offered == (NATIVE,):
        return [NATIVE]
    if asked:
        return [p for p in dict.fromkeys(asked) if p in offered or p in PRECISIONS]
    if device == "cpu":  # where half precision is many times slower
        return [p for p in offered if p not in ("mp", "fp16")] or list(offered)
    return list(PRECISIONS if ready.info.builtin else offered)
