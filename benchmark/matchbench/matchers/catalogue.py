"""Turns what follows --matchers into matchers that are ready to run. It imports neither torch nor OpenCV."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from matchbench.errors import UserError
from matchbench.matchers import checkpoints, vismatch_models
from matchbench.matchers.builtin import BUILTINS
from matchbench.matchers.family import Family
from matchbench.matchers.interface import NATIVE, PRECISIONS, ResolvedMatcher, did_you_mean
from matchbench.matchers.libraries import versions
from matchbench.matchers.settings import defaults, read_changes, split_variant, variant_name
from matchbench.matchers.user import resolve_user, variant_of
from matchbench.records.inputs import FileVersion, Inputs, stamp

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
    """Whether describing this matcher imports code other than ours."""
    return ":" in split_variant(spec)[0]


def describe(spec: str) -> ResolvedMatcher:
    """Imports a user's class or one of vismatch's models, and describes it at its default settings."""
    return vismatch_models.resolve_model(spec) if spec.startswith(vismatch_models.PREFIX) else resolve_user(spec)


def resolve(
    spec: str, weights: Path | None = None, describe: Callable[[str], ResolvedMatcher] = describe
) -> ResolvedMatcher:
    """Downloads what checkpoints are in neither `weights` nor the cache, and checks them all."""
    base, typed = split_variant(spec)
    if needs_worker(base):
        return variant_of(describe(base), typed)
    family = find_family(base)
    changes = read_changes(base, family.declared, typed)
    if not family.stack.installed:
        raise UserError(f"{base} needs {family.stack.advice}.")
    settings = defaults(family.declared) | changes
    sources = family.sources(settings)
    fetched = [
        checkpoints.fetch_own(source, weights) if isinstance(source, str) else checkpoints.fetch(source, weights)
        for source in sources
    ]
    own: dict[str, FileVersion | None] = {
        str(path): FileVersion(stamp(path), checkpoint.sha256)
        for source, (path, checkpoint) in zip(sources, fetched, strict=True)
        if isinstance(source, str)
    }
    return ResolvedMatcher(
        info=family.info(base, variant_name(base, changes), settings, [checkpoint for _, checkpoint in fetched]),
        spec=base,
        libraries=versions(family.stack.modules),
        declared=family.declared,
        changes=changes,
        extractor=family.part_keys(settings)[0] if family.sparse else "",
        sparse=family.sparse,
        gpu=family.parts[0].gpu,
        memory_gib=sum(part.memory_gib for part in family.parts),
        call_s=sum(part.call_s for part in family.parts),
        weights=tuple(path for path, _ in fetched),
        inputs=Inputs(files=own) if own else None,
    )


def find_family(name: str) -> Family:
    if name not in BUILTINS:
        raise UserError(
            f"There is no matcher {name!r}.{did_you_mean(name, BUILTINS)} The built-in ones are {', '.join(BUILTINS)}. "
            "Give your own as path/to/file.py:Class."
        )
    return BUILTINS[name]


def survey(weights: Path | None = None) -> list[Availability]:
    found = []
    for name, family in BUILTINS.items():
        needs, sources = "", [source for part in family.parts for source in part.published]
        if not family.stack.installed:
            needs = family.stack.advice
        elif missing := [source.name for source in sources if not checkpoints.find(source, weights)]:
            needs = f"{' and '.join(missing)}, which `run --matchers {name}` downloads"
        found.append(Availability(name, needs))
    return found


def precisions_for(matcher: ResolvedMatcher, asked: Sequence[str] | None, device: str) -> list[str]:
    """The precisions that get a row. That of a mode which the matcher lacks comes out as unsupported."""
    offered = matcher.info.precisions
    if offered == (NATIVE,):
        return [NATIVE]
    if asked:
        return [p for p in dict.fromkeys(asked) if p in offered or p in PRECISIONS]
    if device == "cpu":  # where half precision is many times slower
        return [p for p in offered if p not in ("mp", "fp16")] or list(offered)
    return list(PRECISIONS if matcher.info.builtin else offered)
