"""Turns what follows --matchers into matchers that are ready to run. It imports neither torch nor OpenCV."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from matchbench.errors import UserError
from matchbench.matchers import checkpoints, vismatch_models
from matchbench.matchers.builtin import BUILTINS
from matchbench.matchers.deployed import MANIFEST, checked_graphs, read_deployment
from matchbench.matchers.exported.backends import BACKENDS
from matchbench.matchers.family import Family
from matchbench.matchers.interface import NATIVE, ON_REQUEST, PRECISIONS, Deployed, ResolvedMatcher, did_you_mean
from matchbench.matchers.libraries import versions
from matchbench.matchers.settings import defaults, read_changes, spelt, split_variant, variant_name
from matchbench.matchers.user import resolve_user, variant_of
from matchbench.records.inputs import FileVersion, Inputs, stamp
from matchbench.records.matcher import Checkpoint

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
    if base not in BUILTINS and os.path.isdir(folder := Path(base).expanduser()):  # noqa: PTH112 - it may be too long
        return _resolve_deployed(folder, typed)
    if needs_worker(base):
        return variant_of(describe(base), typed)
    family = find_family(base)
    changes = read_changes(base, family.declared, typed)
    settings = defaults(family.declared) | changes
    if "backend" not in changes and not family.stack.installed:  # a missing back end costs only its own rows
        raise UserError(f"{base} needs {family.stack.advice}.")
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
    matcher = _resolve_builtin(base, variant_name(base, changes), changes, [checkpoint for _, checkpoint in fetched])
    return replace(matcher, weights=tuple(path for path, _ in fetched), inputs=Inputs(files=own) if own else None)


def _resolve_deployed(folder: Path, typed: dict[str, str]) -> ResolvedMatcher:
    if not (folder / MANIFEST).is_file():
        raise UserError(f"{folder} is a folder, but has no {MANIFEST}, which `matchbench deploy` writes.")
    if typed:
        raise UserError(f"The settings of {folder} were fixed when it was deployed, so it takes no {min(typed)}.")
    made = read_deployment(folder)
    given = {key: spelt(value) for key, value in made.changes.items()}
    changes = read_changes(made.family, find_family(made.family).declared, given)
    matcher = _resolve_builtin(made.family, made.matcher, changes, made.checkpoints)
    named = {key: text for key, text in split_variant(made.matcher)[1].items() if not key.endswith("checkpoint")}
    if matcher.info.revision != made.revision or (split_variant(made.matcher)[0], named) != (made.family, given):
        raise UserError(f"{folder} was edited, or deployed by another version of matchbench. Deploy it again.")
    graphs = checked_graphs(folder, made)
    return replace(matcher, deployed=Deployed(graphs, made.resolution, made.sizing, made.precision, made.estimator))


def _resolve_builtin(base: str, name: str, changes: dict[str, Any], checked: Sequence[Checkpoint]) -> ResolvedMatcher:
    """All but where its weights are."""
    family = find_family(base)
    settings = defaults(family.declared) | changes
    backend = BACKENDS.get(settings.get("backend", ""))
    return ResolvedMatcher(
        info=family.info(base, name, settings, checked),
        spec=base,
        libraries=versions(family.stack_for(settings).modules),
        declared=family.declared,
        changes=changes,
        extractor=family.part_keys(settings)[0] if family.sparse else "",
        sparse=family.sparse,
        gpu="cuda" in backend.precisions if backend else family.parts[0].gpu,
        memory_gib=sum(part.memory_gib for part in family.parts),
        call_s=sum(part.call_s for part in family.parts) / (3 if backend else 1),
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
        return [p for p in dict.fromkeys(asked) if p in offered or p in (*PRECISIONS, *ON_REQUEST)]
    if matcher.deployed:
        return [matcher.deployed.precision]
    if device != "cpu" and matcher.info.builtin and matcher.backend not in BACKENDS:
        return list(PRECISIONS)
    return [p for p in usable_precisions(matcher, device) if not matcher.info.builtin or p not in ON_REQUEST] or [
        *offered[:1]
    ]


def usable_precisions(matcher: ResolvedMatcher, device: str) -> list[str]:
    """Those that are worth trying on this device. There are none where a back end is missing."""
    offered = matcher.info.precisions
    if backend := BACKENDS.get(matcher.backend):
        able = backend.precisions.get(backend.device_for(device.partition(":")[0]), ())
        return [p for p in offered if p in able and backend.stack.installed]
    if device == "cpu":  # where half precision is many times slower
        return [p for p in offered if p not in ("mp", "fp16")] or list(offered)
    return list(offered)
