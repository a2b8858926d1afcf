"""Where a matcher's graphs are kept. Those that are missing are exported in a process of their own."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path

from filelock import FileLock

from matchbench.errors import Unsupported, UserError
from matchbench.extras import install_advice
from matchbench.files import digest, sha256_file
from matchbench.matchers.builtin import BUILTINS
from matchbench.matchers.checkpoints import cache_folder
from matchbench.matchers.exported.backends import BACKENDS
from matchbench.matchers.interface import ResolvedMatcher
from matchbench.matchers.libraries import has, versions
from matchbench.workers.failures import WorkerFailure, describe_exception
from matchbench.workers.process import Worker

EXPORT_TIMEOUT_S = 1800.0  # for each network
EXPORTERS = ("torch", "kornia", "onnx", "onnxscript")
CONVERTED = ("int8", "fp16")  # the precisions that have graphs of their own

_failed: dict[Path, WorkerFailure] = {}


def graph_folders(matcher: ResolvedMatcher, device: str, precision: str) -> list[Path]:
    """One for each part."""
    backend = BACKENDS[matcher.backend]
    if precision not in backend.precisions.get(device := backend.device_for(device), ()):
        able = "; ".join(f"on {where}: {', '.join(listed)}" for where, listed in backend.precisions.items())
        raise Unsupported(f"{matcher.backend} cannot run {precision} on {device}. It runs {able}.")
    if not backend.stack.installed:
        raise UserError(f"{matcher.info.name} needs {backend.advice}.")
    if matcher.deployed:
        if precision != (held := matcher.deployed.precision) and not {precision, held}.isdisjoint(CONVERTED):
            raise Unsupported(f"The deployed folder holds the graphs for {held}. Deploy it again for {precision}.")
        return list(matcher.deployed.graphs)
    if not all(map(has, EXPORTERS)):
        raise UserError(
            f"{matcher.info.name} has to be exported, which needs {install_advice('learned')}. "
            "Without it, name a folder that `matchbench deploy` wrote on another machine."
        )
    folders = locations(matcher, precision)
    if not all(folder.is_dir() for folder in folders):
        _export(matcher, precision, folders)
    return folders


def export_ahead(matcher: ResolvedMatcher, device: str, precision: str) -> None:
    """Before a worker loads the matcher, so that its time limit does not include the export. Raises as it would."""
    if matcher.backend in BACKENDS and precision in matcher.info.precisions:
        try:
            graph_folders(matcher, device.partition(":")[0], precision)
        except UserError as error:
            raise (
                error.__cause__ if isinstance(error.__cause__, WorkerFailure) else describe_exception(error)
            ) from None


def locations(matcher: ResolvedMatcher, precision: str) -> list[Path]:
    """A graph takes any image size and any keypoint limit, so of the settings only `model` shapes it."""
    family, hashes = BUILTINS[matcher.spec], [checkpoint.sha256 for checkpoint in matcher.info.checkpoints]
    extractor = [family.exported[0].exporter, hashes[0], matcher.info.settings.get("model")]
    keys: list[object] = [extractor, [extractor, family.parts[1].__name__, hashes[1:]]]
    if precision in CONVERTED:
        module = BACKENDS[matcher.backend].module
        keys = [[key, precision, _versions((module, "nncf")), _code("convert")] for key in keys]
    root, shared = cache_folder().with_name("graphs"), (_versions(EXPORTERS), _code("export"), _code("graph"))
    names = (part.exporter for part in family.exported)
    return [root / f"{name}-{digest(key, shared, _code(name))[:24]}" for name, key in zip(names, keys, strict=True)]


@cache
def _versions(modules: tuple[str, ...]) -> list[object]:
    return [modules, versions(modules)]


@cache
def _code(module: str) -> str:
    return sha256_file(Path(__file__).with_name("graphs") / f"{module}.py")


def _export(matcher: ResolvedMatcher, precision: str, folders: list[Path]) -> None:
    folders[0].parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folders[0].parent / ".lock"):
        if folders[-1] not in _failed and not all(folder.is_dir() for folder in folders):
            try:
                with Worker({"CUDA_VISIBLE_DEVICES": "-1"}, EXPORT_TIMEOUT_S) as worker:
                    list(worker.stream(_in_worker, matcher, precision))
            except WorkerFailure as failure:
                start = f"{matcher.spec} could not be exported for {precision}."
                reasons = f"{start} {failure.reason}", f"{start} {failure}"
                _failed[folders[-1]] = WorkerFailure("failed", *reasons, failure.details)
    if stored := _failed.get(folders[-1]):
        raise UserError(stored.message) from stored


def _in_worker(matcher: ResolvedMatcher, precision: str) -> Iterator[None]:
    from matchbench.matchers.exported.graphs.export import export

    return export(matcher, precision, locations(matcher, "fp32"), locations(matcher, precision))
