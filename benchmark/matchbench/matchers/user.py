"""Describes a user's matcher class."""

import filecmp
import json
import os
import re
import sys
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from matchbench.errors import UserError
from matchbench.files import digest
from matchbench.matchers.builtin import BUILTINS
from matchbench.matchers.constants import constants
from matchbench.matchers.interface import NATIVE, ResolvedMatcher
from matchbench.matchers.libraries import versions
from matchbench.matchers.settings import Setting, defaults, read_changes, variant_name, variant_title
from matchbench.matchers.usercode import import_class, imported_files, variables_read
from matchbench.records.inputs import FileVersion, Inputs, hashed_variables
from matchbench.records.matcher import Checkpoint, MatcherInfo

INTERACTIVE = "(interactive)"  # in place of a file
DESCRIPTIVE = ("summary", "licence", "commercial", "url", "paper")


def resolve_user(spec: str) -> ResolvedMatcher:
    cls, find_code = import_class(spec)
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

    code = find_code()
    checkpoints = _checkpoint_files(cls)
    versions_of = {path: FileVersion.of(path) for path in (*code.files, *checkpoints)}
    hashes = code.revision or sorted((path.name, versions_of[path].sha256) for path in code.files)
    try:
        settings = json.loads(json.dumps(getattr(cls, "settings", {}), allow_nan=False))
        info = MatcherInfo(
            name=name,
            title=getattr(cls, "title", name),
            spec=f"{Path(source).name if code.file else INTERACTIVE}:{class_name}",
            builtin=False,
            revision=digest(class_name, hashes),
            precisions=tuple(dict.fromkeys(_listed(cls, "precisions"))) or (NATIVE,),
            settings=_portable(settings, home(cls)),
            checkpoints=tuple(Checkpoint(name=path.name, sha256=versions_of[path].sha256) for path in checkpoints),
            **{key: getattr(cls, key) for key in DESCRIPTIVE if hasattr(cls, key)},
        )
    except ValidationError as error:
        problem = error.errors()[0]
        raise UserError(f"{class_name}.{problem['loc'][0]} is not valid: {problem['msg']}.") from error
    except (TypeError, ValueError) as error:
        raise UserError(f"{class_name}.settings must hold only what JSON can: {error}.") from error

    files = (*(code.files or [Path(source)]), *checkpoints) if code.root else ()  # an installed package brings its own
    return ResolvedMatcher(
        info=info,
        spec=f"{code.source}:{class_name}",
        libraries=versions(code.libraries),
        declared=_declared(cls, settings),
        home=home(cls),
        files=files,
        root=Path(os.path.commonpath([code.root, *files])) if code.root else None,
        sparse=sparse,
        inputs=Inputs(
            file=str(code.file or INTERACTIVE),
            class_name=class_name,
            files={str(path): version for path, version in versions_of.items()},
            variables=hashed_variables(variables_read(code.files)),
        ),
        constants=constants(imported_files()),
        gpu=getattr(cls, "device", None) != "cpu",
    )


def variant_of(base: ResolvedMatcher, typed: Mapping[str, str]) -> ResolvedMatcher:
    """A value that names a file, beside the class or from here, becomes its full path and counts as a checkpoint."""
    family = base.info.name
    changes = read_changes(family, base.declared, typed)
    named = {key: _named_file(base, key, value) for key, value in (defaults(base.declared) | changes).items()}
    if not changes:
        return base
    name, paths = variant_name(family, changes), {key: path for key in changes if (path := named[key])}
    hashed = {path: FileVersion.of(path) for path in paths.values()}
    more = [Checkpoint(name=path.name, sha256=version.sha256) for path, version in hashed.items()]
    info = base.info.model_dump() | {
        "name": name,
        "variant_of": family,
        "title": variant_title(base.info.title, family, name),
        "spec": base.info.spec + name.removeprefix(family),
        "settings": base.info.settings | changes,
        "checkpoints": (*base.info.checkpoints, *more),
        "fixed_identity": digest(base.info.identity, name, [checkpoint.sha256 for checkpoint in more]),
    }
    files, inputs = (*base.files, *hashed), base.inputs
    return replace(
        base,
        info=MatcherInfo.model_validate(info),
        changes=changes | {key: str(path) for key, path in paths.items()},
        files=files,
        root=base.root and Path(os.path.commonpath([base.root, *files])),
        inputs=inputs and inputs.model_copy(update={"files": inputs.files | {str(p): v for p, v in hashed.items()}}),
    )


def _named_file(matcher: ResolvedMatcher, key: str, value: Any) -> Path | None:
    if not (matcher.home and isinstance(value, str) and re.search(r"[./]", value)):
        return None
    places = (Path(os.path.normpath(f / os.path.expanduser(value))) for f in (matcher.home, Path.cwd()))  # noqa: PTH111
    found = [*filter(os.path.isfile, places)]
    if len(found) == 2 and not filecmp.cmp(found[0], found[1], shallow=False):
        raise UserError(
            f"The setting {key} of {matcher.info.name} may mean {found[0]} or {found[1]}. Give its full path, or run "
            "from another folder."
        )
    return found[0] if found else None


def home(cls: type) -> Path:
    """The folder to which a class's checkpoints are relative: that of the file that lists them."""
    owner = next((base for base in cls.__mro__ if "checkpoints" in vars(base)), cls)
    file = owner.__module__ != "__main__" and getattr(sys.modules.get(owner.__module__), "__file__", None)
    return Path(file).resolve().parent if file else Path.cwd()


def _declared(cls: type, settings: dict[str, Any]) -> dict[str, Setting]:
    """Two numbers in `ranges` are the least and the greatest value, and anything else lists the choices."""
    declared, ranges = {key: Setting(default) for key, default in settings.items()}, getattr(cls, "ranges", {})
    if not isinstance(ranges, Mapping) or not ranges.keys() & settings.keys():
        return declared  # the class uses the name for something else
    for key, values in ranges.items():
        if key not in declared or not isinstance(values, list | tuple) or not values:
            raise UserError(f"{cls.__name__}.ranges must give keys of its settings a (low, high) or a list of choices.")
        numbers = [type(value) in (int, float) for value in (settings[key], *values)]
        if numbers == [True] * 3:
            default = float(settings[key]) if float in map(type, values) else settings[key]
            declared[key] = Setting(default, low=min(values), high=max(values))
        else:
            declared[key] = Setting(settings[key], choices=tuple(dict.fromkeys([settings[key], *values])))
    return declared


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
                "Checkpoints are relative to the file that defines the class, or in a notebook or script to the "
                "working folder."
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
