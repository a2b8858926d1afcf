"""Describes a user's matcher class."""

import json
import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from matchbench.errors import UserError
from matchbench.files import digest
from matchbench.matchers.builtin import BUILTINS
from matchbench.matchers.interface import NATIVE, ResolvedMatcher
from matchbench.matchers.libraries import versions
from matchbench.matchers.usercode import anchored, dependencies, import_class, variables_read
from matchbench.records.inputs import FileVersion, Inputs, hashed_variables
from matchbench.records.matcher import Checkpoint, MatcherInfo

DESCRIPTIVE = ("summary", "licence", "commercial", "url", "paper")


def resolve_user(spec: str) -> ResolvedMatcher:
    cls, module = import_class(spec)
    source, _, class_name = spec.rpartition(":")
    sparse = all(callable(getattr(cls, method, None)) for method in ("extract", "match_features"))
    if not sparse and not callable(getattr(cls, "match", None)):
        raise UserError(
            f"{class_name} needs a method match(image0, image1), or both extract(image) and "
            "match_features(features0, features1)."
        )
    name = getattr(cls, "name", class_name)
    if isinstance(name, str) and (name in BUILTINS or name.startswith("vismatch:")):
        raise UserError(f'{name!r} is the name of a built-in matcher. Give {class_name} another: name = "my-{name}".')

    code, imported = dependencies(module)
    checkpoints = _checkpoint_files(cls)
    versions_of = {path: FileVersion.of(path) for path in (*code, *checkpoints)}
    try:
        info = MatcherInfo(
            name=name,
            title=getattr(cls, "title", name),
            spec=f"{Path(source).name}:{class_name}",
            builtin=False,
            revision=digest(class_name, sorted((path.name, versions_of[path].sha256) for path in code)),
            precisions=tuple(dict.fromkeys(_listed(cls, "precisions"))) or (NATIVE,),
            settings=_portable(json.loads(json.dumps(getattr(cls, "settings", {}), allow_nan=False)), home(cls)),
            checkpoints=tuple(Checkpoint(name=path.name, sha256=versions_of[path].sha256) for path in checkpoints),
            **{key: getattr(cls, key) for key in DESCRIPTIVE if hasattr(cls, key)},
        )
    except ValidationError as error:
        problem = error.errors()[0]
        raise UserError(f"{class_name}.{problem['loc'][0]} is not valid: {problem['msg']}.") from error
    except (TypeError, ValueError) as error:
        raise UserError(f"{class_name}.settings must hold only what JSON can: {error}.") from error

    source, import_root = anchored(module, source)
    files = (*code, *checkpoints) if import_root else ()  # an installed package brings its own
    return ResolvedMatcher(
        info=info,
        spec=f"{source}:{class_name}",
        libraries=versions(imported),
        files=files,
        root=Path(os.path.commonpath([import_root, *files])) if import_root else None,
        sparse=sparse,
        inputs=Inputs(
            file=str(Path(str(module.__file__)).resolve()),
            class_name=class_name,
            files={str(path): version for path, version in versions_of.items()},
            variables=hashed_variables(variables_read(code)),
        ),
        gpu=getattr(cls, "device", None) != "cpu",
    )


def home(cls: type) -> Path:
    """The folder to which a class's checkpoints are relative: that of the file that lists them."""
    owner = next((base for base in cls.__mro__ if "checkpoints" in vars(base)), cls)
    return Path(str(sys.modules[owner.__module__].__file__)).resolve().parent


def _checkpoint_files(cls: type) -> list[Path]:
    files = []
    for entry in _listed(cls, "checkpoints"):
        if not isinstance(entry, str | os.PathLike):
            raise UserError(f"{cls.__name__}.checkpoints must list paths, and {entry!r} is none.")
        path = Path(os.path.normpath(home(cls) / Path(entry).expanduser()))
        found = sorted(p for p in path.rglob("*") if p.is_file()) if path.is_dir() else [path]
        if not found or not found[0].is_file():
            raise UserError(
                f"{cls.__name__} lists the checkpoint {entry}, but there is no file {path}. "
                "Checkpoints are relative to the file that defines the class."
            )
        files += found
    return files


def _portable(value: Any, folder: Path) -> Any:
    """A path becomes relative to the matcher, so that a copy elsewhere has the same settings, or a name and a hash."""
    if isinstance(value, dict):
        return {_portable(key, folder): _portable(item, folder) for key, item in value.items()}
    if isinstance(value, list):
        return [_portable(item, folder) for item in value]
    if isinstance(value, str) and (path := Path(value)).is_absolute():
        return (
            path.relative_to(folder).as_posix() if path.is_relative_to(folder) else f"{path.name}#{digest(value)[:8]}"
        )
    return value


def _listed(cls: type, attribute: str) -> list[Any]:
    value = getattr(cls, attribute, ())
    # ("fp32") without its comma is an easy slip.
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]
