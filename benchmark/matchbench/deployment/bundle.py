"""Gathers the definitions that some code needs from our modules, as the text of one script."""

import ast
import inspect
import re
import sys
from collections.abc import Iterable, Iterator
from functools import cache
from importlib import import_module
from types import ModuleType

PACKAGE = "matchbench"
Name = tuple[str, str]  # a module, and a name at its top level


def bundle(roots: Iterable[Name], attributes: set[str]) -> str:
    """Of a class it takes the members that are in `attributes`, or that other code in the script names."""
    roots, used = list(roots), {"__init__", *attributes}
    while True:
        script, before = _Script(used), len(used)
        for root in roots:
            script.add(*root)
        if len(used) == before:
            imports = sorted(script.imports, key=lambda line: (_library(line) not in sys.stdlib_module_names, line))
            return "\n\n\n".join(["from __future__ import annotations\n\n" + "\n".join(imports), *script.texts])


class _Script:
    def __init__(self, attributes: set[str]) -> None:
        self.attributes, self.imports, self.texts = attributes, set[str](), list[str]()
        self._homes: dict[str, str] = {}
        self._taken: set[ast.stmt] = set()

    def add(self, module: str, name: str) -> None:
        """After all that the definition needs."""
        match node := _definitions(module).get(name):
            case ast.ImportFrom(str(source)) if source.startswith(PACKAGE):
                self.add(source, name)
            case ast.Import(names) | ast.ImportFrom(_, names):
                [alias] = (ast.unparse(each) for each in names if (each.asname or each.name) == name)
                source = f"from {node.module} " if isinstance(node, ast.ImportFrom) else ""
                self.imports.add(f"{source}import {alias}")
            case ast.stmt() if node not in self._taken:
                if self._homes.setdefault(name, module) != module:
                    raise NameError(f"{name} is defined in both {self._homes[name]} and {module}.")
                self._taken.add(node)
                self.texts.append(self._text(module, node))

    def _text(self, module: str, node: ast.stmt) -> str:
        code: list[ast.AST] = [node]
        text = _source(module, node)
        if isinstance(node, ast.ClassDef):
            members = [member for member in node.body if self._is_needed(member)]
            code = [*node.bases, *node.decorator_list, *members]
            text = text[: text.index(":\n") + 1] + "".join(
                "\n" * (1 + (isinstance(member, ast.FunctionDef) and position > 0)) + _source(module, member)
                for position, member in enumerate(members)
            )
            text += "" if members else "\n    pass"
        for part in (part for each in code for part in _walk(each)):
            match part:
                case ast.Attribute(ast.Name(name), attribute) if imported := _module_called(module, name):
                    if imported.startswith(PACKAGE):
                        self.add(imported, attribute)
                        text = re.sub(rf"\b{name}\.{attribute}\b", attribute, text)
                case ast.Attribute(_, attribute):
                    self.attributes.add(attribute)
                case ast.Name(name) if not _module_called(module, name).startswith(PACKAGE):
                    self.add(module, name)
        return text

    def _is_needed(self, member: ast.stmt) -> bool:
        is_field = isinstance(member, ast.AnnAssign) and "ClassVar" not in ast.unparse(member.annotation)
        return is_field or not self.attributes.isdisjoint(_names(member))


def _walk(node: ast.AST) -> Iterator[ast.AST]:
    """Without annotations, which the script never evaluates."""
    yield node
    for field, value in ast.iter_fields(node):
        for child in value if isinstance(value, list) else [value]:
            if isinstance(child, ast.AST) and field not in ("annotation", "returns"):
                yield from _walk(child)


def _names(node: ast.stmt) -> list[str]:
    """Those that a statement defines."""
    match node:
        case ast.FunctionDef(name) | ast.ClassDef(name) | ast.AnnAssign(ast.Name(name)):
            return [name]
        case ast.Assign(targets):
            return [part.id for target in targets for part in ast.walk(target) if isinstance(part, ast.Name)]
        case ast.Import(names) | ast.ImportFrom(_, names):
            return [alias.asname or alias.name for alias in names]
    return []


@cache
def _definitions(module: str) -> dict[str, ast.stmt]:
    return {name: node for node in ast.parse("\n".join(_lines(module))).body for name in _names(node)}


@cache
def _lines(module: str) -> list[str]:
    return inspect.getsource(import_module(module)).splitlines()


def _source(module: str, node: ast.stmt) -> str:
    first = min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))
    return "\n".join(_lines(module)[first - 1 : node.end_lineno])


def _module_called(module: str, name: str) -> str:
    """The module for which this name stands there, if it does."""
    value = vars(import_module(module)).get(name)
    return value.__name__ if isinstance(value, ModuleType) else ""


def _library(line: str) -> str:
    return line.split()[1].partition(".")[0]
