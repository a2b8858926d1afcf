"""Writes a deployed folder."""

import shutil
import tempfile
from pathlib import Path

from PIL import Image as Picture

from matchbench.deployment import texts
from matchbench.deployment.standalone import SAMPLE, match_files, write_matches
from matchbench.errors import UserError
from matchbench.files import copy_atomic, has_hash, sha256_file
from matchbench.geometry.camera import Sizing
from matchbench.matchers import catalogue
from matchbench.matchers.builtin import BUILTINS, DEPLOYABLE
from matchbench.matchers.deployed import MANIFEST, PARTS, Deployment, graph_files, read_deployment
from matchbench.matchers.exported.backends import BACKENDS, TORCH, backends_for
from matchbench.matchers.exported.cache import graph_folders
from matchbench.matchers.exported.samples import sample_pair
from matchbench.matchers.parts import OWN_CHECKPOINT
from matchbench.matchers.settings import join_variant, split_variant
from matchbench.pipeline import load


def deploy(
    matcher: str,
    out: str | Path,
    resolution: int,
    precision: str | None = None,
    estimator: str | None = None,
    device: str = "cpu",
    weights: str | Path | None = None,
    sizing: Sizing = "longest",
) -> Deployment:
    """A learned matcher without a `backend` gets the first that can run it. An `estimator` adds `pose`."""
    out, spec = Path(out), _with_backend(matcher, precision, device)
    earlier = _earlier_files(out)
    pipeline = load(spec, resolution, precision, estimator, device, weights, sizing)
    pipeline.observe(*sample_pair())
    resolved = catalogue.resolve(spec, Path(weights) if weights else None)
    deployment = Deployment(
        matcher=resolved.info.name,
        family=resolved.spec,
        changes={key: value for key, value in resolved.changes.items() if resolved.declared[key] is not OWN_CHECKPOINT},
        revision=resolved.info.revision,
        checkpoints=resolved.info.checkpoints,
        resolution=resolution,
        sizing=sizing,
        precision=pipeline.precision,
        estimator=estimator and pipeline.estimator.label,
    )
    with tempfile.TemporaryDirectory() as scratch:
        folder, chosen = Path(scratch), pipeline.estimator if estimator else None
        graphs = graph_folders(resolved, device, pipeline.precision) if resolved.backend in BACKENDS else []
        for name, source in zip(PARTS, graphs, strict=False):
            (folder / name).mkdir()
            for file in graph_files(source):
                shutil.copy(file, folder / name)
        (folder / SAMPLE[0]).parent.mkdir()
        for name, image in zip(SAMPLE[:2], sample_pair(), strict=True):
            Picture.fromarray(image).save(folder / name)
        write_matches(folder / SAMPLE[2], match_files(pipeline, *(folder / name for name in SAMPLE[:2])))
        (folder / "match.py").write_text(texts.script(deployment, chosen, device), encoding="utf-8")
        (folder / "requirements.txt").write_text(texts.requirements(deployment, chosen), encoding="utf-8")
        (folder / "LICENCES.md").write_text(texts.licences(deployment), encoding="utf-8")
        files = {f.relative_to(folder).as_posix(): sha256_file(f) for f in sorted(folder.rglob("*")) if f.is_file()}
        deployment = deployment.model_copy(update={"files": files})
        if in_the_way := [name for name in files if (out / name).exists() and out / name not in earlier]:
            raise UserError(f"{out / in_the_way[0]} was changed, or is not ours. Move it, or name another folder.")
        for file in earlier:
            file.unlink()
        (folder / MANIFEST).write_text(deployment.model_dump_json(indent=1), encoding="utf-8")
        for name in (MANIFEST, *files):
            copy_atomic(folder / name, out / name)
    return deployment


def _with_backend(spec: str, precision: str | None, device: str) -> str:
    base, typed = split_variant(spec)
    if base not in DEPLOYABLE:
        raise UserError(f"{base} cannot be deployed. These can, with any settings: {', '.join(DEPLOYABLE)}.")
    if not BUILTINS[base].exported or typed.get("backend", TORCH) != TORCH:
        return spec
    if not (able := backends_for(precision or "fp32", device)):
        raise UserError(f"No back end other than torch runs {precision} on {device}. Leave out --precision.")
    return join_variant(base, typed | {"backend": min(able, key=lambda name: not BACKENDS[name].stack.installed)})


def _earlier_files(out: Path) -> set[Path]:
    """Those of an earlier deployment there that are unchanged, which alone may be replaced."""
    if not (out / MANIFEST).exists():
        if out.is_file() or any(out.glob("*")):
            raise UserError(f"{out} is a file or holds other files. Name a new or empty folder.")
        return set()
    listed = read_deployment(out).files
    return {file for file in out.rglob("*") if has_hash(file, listed.get(file.relative_to(out).as_posix(), ""))}
