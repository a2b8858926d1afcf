"""Carries a class that has no file of its own, as in a notebook, to the worker processes."""

import dis
import io
import pickle
import sys
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

from matchbench.errors import UserError
from matchbench.files import sha256_bytes

SUFFIX = ".matchbench-class"


class PackedClass(NamedTuple):
    cls: type
    revision: str  # a hash of its code, and of the functions and values that the code uses
    modules: set[str]  # that it uses


def class_spec(cls: type, folder: Path) -> str:
    """What follows --matchers for this class. One that cannot be imported is written to `folder`."""
    if not _is_interactive(cls):
        file = str(sys.modules[cls.__module__].__file__)
        return f"{cls.__module__ if '-packages' in file else file}:{cls.__name__}"
    import cloudpickle

    try:
        hasher = _CodeHasher()
        hasher.dump(cls)
        revision = sha256_bytes(hasher.buffer.getvalue())
        data = cloudpickle.dumps(PackedClass(cls, revision, hasher.modules))
    except Exception as error:  # whatever the objects that it uses raise
        raise UserError(
            f"{cls.__name__} uses an object that cannot be sent to another process ({error}). "
            "Create that object in __init__, or put the class in a file."
        ) from error
    (folder / f"{revision}{SUFFIX}").write_bytes(data)
    return f"{folder / revision}{SUFFIX}:{cls.__name__}"


def unpack(path: str) -> PackedClass:
    packed: PackedClass = pickle.loads(Path(path).read_bytes())
    return packed


def _is_interactive(definition: type | FunctionType) -> bool:
    module = sys.modules.get(definition.__module__)
    nested = "<" in definition.__qualname__ or (isinstance(definition, type) and "." in definition.__qualname__)
    if definition.__module__ == "__main__" or not module or nested:
        return True
    return isinstance(definition, type) and getattr(module, definition.__name__, definition) is not definition


class _CodeHasher(pickle.Pickler):
    """Leaves out cell numbers, line numbers and addresses, so that the same code gives the same bytes."""

    def __init__(self) -> None:
        self.buffer, self.modules = io.BytesIO(), set[str]()
        super().__init__(self.buffer)

    def persistent_id(self, value: Any) -> Any:
        """The order of a set differs between processes, and `reducer_override` is not called for one."""
        return sorted(value, key=repr) if type(value) in (set, frozenset) else None

    def reducer_override(self, value: Any) -> Any:
        contents: list[Any]
        if isinstance(value, ModuleType):
            self.modules.add(value.__name__.partition(".")[0])
            contents = [value.__name__]
        elif isinstance(value, CodeType):
            imports = (step.argval for step in dis.get_instructions(value) if step.opname == "IMPORT_NAME")
            self.modules.update(name.partition(".")[0] for name in imports)
            contents = [value.co_code, value.co_names, value.co_consts]
        elif isinstance(value, FunctionType) and _is_interactive(value):
            used = {name: value.__globals__[name] for name in _names(value.__code__) if name in value.__globals__}
            cells = [cell.cell_contents for cell in value.__closure__ or ()]
            contents = [value.__code__, value.__defaults__, value.__kwdefaults__, cells, used]
        elif isinstance(value, type) and _is_interactive(value) and value.__module__ != "builtins":
            own = {k: v for k, v in vars(value).items() if not k.startswith(("__", "_abc_")) or callable(v)}
            contents = [value.__name__, value.__bases__, own]
        elif isinstance(value, staticmethod | classmethod | property):
            contents = [getattr(value, "__func__", None) or getattr(value, "fget", None)]
        elif type(value).__module__ == "torch" or type(value).__name__ == "Parameter":
            contents = [value.detach().cpu().double().numpy() if hasattr(value, "detach") else repr(value)]
        else:
            if isinstance(value, type | FunctionType):
                self.modules.add(value.__module__.partition(".")[0])
            if _is_interactive(type(value)) and hasattr(value, "__dict__"):
                return list, (), None, iter([type(value), vars(value)])
            return NotImplemented
        return list, (), None, iter(contents)  # as items, so that the value may refer to itself


def _names(code: CodeType) -> list[str]:
    return [
        *code.co_names,
        *(name for inner in code.co_consts if isinstance(inner, CodeType) for name in _names(inner)),
    ]
