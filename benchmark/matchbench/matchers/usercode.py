"""Imports a user's matcher, and finds the code on which its results depend."""

import ast
import importlib
import importlib.util
import re
import site
import sys
import sysconfig
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import NamedTuple

from matchbench.errors import UserError
from matchbench.matchers import interactive

ROOT_MARK = "/./"  # in a file's path, follows the folder from which it is imported
VARIABLE = re.compile(r"""(?:\bgetenv\(|\benviron(?:\[|\.get\(|\.setdefault\())\s*["'](\w+)["']""")
# They say where or by whom a program is run, and differ from one terminal or job to the next.
SESSION_VARIABLE = re.compile(
    r"HOME|USER|PWD|TERM|DISPLAY|HOSTNAME|TMPDIR|TE?MP|(LD_LIBRARY_|PYTHON)?PATH|CUDA_VISIBLE_DEVICES|(SLURM|XDG|SSH)_\w+"
)


class _FreshLoader(SourceFileLoader):
    """Ignores .pyc files, which miss an edit that keeps the size and falls in the same second."""

    def get_code(self, fullname: str) -> CodeType:
        return compile(self.get_data(self.path), self.path, "exec", dont_inherit=True)


class _LocalModules:
    """A finder that loads a user's modules from their source and remembers them."""

    def __init__(self) -> None:
        self.files: dict[str, Path] = {}
        self.namespaces: set[str] = set()  # packages without a file
        self.folders: list[str] = []
        self.released: dict[str, Path] = {}

    def find_spec(self, name: str, path: Sequence[str] | None = None, target: object = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path)
        if spec and spec.origin and type(spec.loader) is SourceFileLoader and is_local(Path(spec.origin)):
            spec.loader = _FreshLoader(name, spec.origin)
            self.files[name] = Path(spec.origin)
        elif spec and not spec.origin and all(is_local(Path(p)) for p in spec.submodule_search_locations or ()):
            self.namespaces.add(name)
        return spec

    def start(self, folders: Sequence[Path]) -> None:
        """Forgets the last matcher's modules, since two matchers may each have a `utils`."""
        for name in (*self.files, *self.namespaces):
            sys.modules.pop(name, None)
        self.files, self.namespaces = {}, set()
        for name, file in [*self.released.items()]:
            namesake = PathFinder.find_spec(top := name.partition(".")[0], [*map(str, folders)])
            if namesake and not any(file.is_relative_to(f / top) or file == f / f"{top}.py" for f in folders):
                sys.modules.pop(name, None)
                del self.released[name]
        kept = [entry for entry in sys.path if entry not in self.folders]
        self.folders = [str(folder) for folder in folders if str(folder) not in kept]
        sys.path[:] = self.folders + kept
        if self not in sys.meta_path:
            sys.meta_path.insert(sys.meta_path.index(PathFinder), self)
        importlib.invalidate_caches()

    def release(self) -> None:
        """Leaves the modules to the program. One is forgotten only if a later matcher has another of its name."""
        self.released |= self.files
        self.files, self.namespaces = {}, set()
        sys.meta_path[:] = [finder for finder in sys.meta_path if finder is not self]


_local = _LocalModules()
release_modules = _local.release


def imported_files() -> list[Path]:
    """Of the user's modules that the last `import_class` ran."""
    return [*_local.files.values()]


class UserCode(NamedTuple):
    source: str  # finds the same module from any working directory
    root: Path | None  # the folder from which that is imported; None for an installed package
    file: Path | None  # that was named; None for a class from a notebook
    files: list[Path]  # with all the user's modules that it imports
    libraries: set[str]
    revision: str = ""  # of code that is in no file


def import_class(spec: str) -> tuple[type, Callable[[], UserCode]]:
    """For `path/to/file.py:Class` or `package.module:Class`: the class, and a function that finds its code."""
    source, _, name = spec.rpartition(":")
    try:
        if source.endswith(interactive.SUFFIX):
            _local.start([])
            cls, revision, modules = interactive.unpack(source)
            libraries = modules - sys.stdlib_module_names - {"matchbench", "__main__"}
            return cls, lambda: UserCode(source, Path(source).parent, None, [], libraries, revision)
        module = _import_file(source) if source.endswith(".py") else _import_module(source)
    except UserError:
        raise
    except (Exception, SystemExit) as error:
        raise UserError(f"Importing {source} failed with {type(error).__name__}: {error}") from error
    found = getattr(module, name, None)
    if not isinstance(found, type):
        classes = [k for k, v in vars(module).items() if isinstance(v, type) and v.__module__ == module.__name__]
        raise UserError(f"{source} has no class {name!r}. It defines: {', '.join(classes) or 'no class'}.")
    file = Path(str(module.__file__)).resolve()
    return found, lambda: UserCode(*_anchored(module, source), file, *_dependencies(module))


def _anchored(module: ModuleType, source: str) -> tuple[str, Path | None]:
    """A source that finds the same module from any working directory, and the folder from which that is imported."""
    file = Path(str(module.__file__)).resolve()
    if not source.endswith(".py") and not is_local(file):
        return source, None
    root = file.parents[module.__name__.count(".") + (file.stem == "__init__")]
    return (str(file) if root == _package_root(file) else f"{root}{ROOT_MARK}{file.relative_to(root)}"), root


def _dependencies(module: ModuleType) -> tuple[list[Path], set[str]]:
    """The user's files behind a module that was just imported, and the top-level libraries that they import.

    Import statements are read as well as run, so those inside functions count.
    """
    own = module.__name__.partition(".")[0]
    waiting = {**_local.files, module.__name__: Path(str(module.__file__))}
    files: dict[str, Path] = {}
    libraries: set[str] = set()
    while waiting:
        name, path = waiting.popitem()
        files[name] = path
        for imported in _imports(path, name if path.stem == "__init__" else name.rpartition(".")[0]):
            top = imported.partition(".")[0]
            for part, origin in _locate(imported):
                if top != own and not is_local(origin):
                    libraries.add(top)
                    break
                if part not in files:
                    waiting[part] = origin
    return sorted({path.resolve() for path in files.values()}), libraries - sys.stdlib_module_names - {"matchbench"}


def variables_read(files: Sequence[Path]) -> set[str]:
    """The environment variables that this code reads by name."""
    names = {name for file in files for name in VARIABLE.findall(file.read_bytes().decode(errors="replace"))}
    return {name for name in names if not SESSION_VARIABLE.fullmatch(name)}


def _import_module(name: str) -> ModuleType:
    _local.start([Path.cwd()])
    return importlib.import_module(name)


def _package_root(path: Path) -> Path:
    return next(
        folder for folder in path.parents if not (folder.name.isidentifier() and (folder / "__init__.py").is_file())
    )


def _import_file(source: str) -> ModuleType:
    path = Path(source).expanduser().resolve()
    if not path.is_file():
        raise UserError(f"There is no file {source}.")
    marked = Path(source.partition(ROOT_MARK)[0]).resolve()
    root = marked if marked in path.parents else _package_root(path)
    _local.start(list(dict.fromkeys([root, path.parent])))
    name = ".".join(path.relative_to(root).with_suffix("").parts).removesuffix(".__init__")
    if "." not in path.stem and name not in sys.modules and dict(_locate(name)).get(name) == path:
        return importlib.import_module(name)
    name = "_matchbench_user"  # its own name is taken, or is none that Python can import
    spec = importlib.util.spec_from_file_location(name, path, loader=_FreshLoader(name, str(path)))
    assert spec and spec.loader
    module = sys.modules[name] = importlib.util.module_from_spec(spec)  # dataclasses look for it there
    _local.files[name] = path
    spec.loader.exec_module(module)
    return module


def _imports(path: Path, package: str) -> Iterator[str]:
    """Every name in the file that may be a module. A compiled extension has none."""
    with suppress(SyntaxError, ValueError):
        for node in ast.walk(ast.parse(path.read_bytes())):
            match node:
                case ast.Import(names=names):
                    yield from (alias.name for alias in names)
                case ast.ImportFrom(module=module, names=names, level=level):
                    with suppress(ImportError):
                        base = importlib.util.resolve_name("." * level + (module or ""), package)
                        yield from (f"{base}.{alias.name}" for alias in names)
                case ast.Call(
                    func=ast.Attribute(attr="import_module") | ast.Name(id="import_module" | "__import__"),
                    args=[ast.Constant(value=str(name)), *_],
                ):
                    yield name


def _locate(name: str) -> Iterator[tuple[str, Path]]:
    """The files of a dotted name and of the packages above it, found without running them."""
    parts, folders = name.split("."), None
    for depth, part in enumerate(parts):
        spec = PathFinder.find_spec(part, folders)
        if spec is None and depth == 0 and part:
            with suppress(ValueError):
                spec = importlib.util.find_spec(part)  # an editable install may have a finder of its own
        if spec is None:
            return
        if spec.has_location and spec.origin:
            yield ".".join(parts[: depth + 1]), Path(spec.origin)
        if not spec.submodule_search_locations:
            return
        folders = list(spec.submodule_search_locations)


def is_local(path: Path) -> bool:
    if {"site-packages", "dist-packages"} & set(path.parts):
        return False
    return not any(path.is_relative_to(folder) for folder in _installed_folders())


@cache
def _installed_folders() -> list[Path]:
    folders = [sysconfig.get_path("stdlib"), sysconfig.get_path("purelib"), site.getusersitepackages()]
    return [*map(Path, folders), Path(__file__).parents[1]]
