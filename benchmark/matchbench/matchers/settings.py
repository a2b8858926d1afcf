"""A matcher's settings, and the names of its variants, such as `sift[features=512,ratio=0.9]`."""

import json
import math
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePath, PureWindowsPath
from typing import Any

from matchbench.errors import UserError
from matchbench.files import digest
from matchbench.records.redaction import redacted

HIDDEN = re.compile(r"#[0-9a-f]{8}(?=[,\]]|$)")  # stands in a name for a path or a secret
KINDS = {bool: "true or false", int: "a whole number", float: "a number", str: "text", list: "a JSON list"}


@dataclass(frozen=True)
class Setting:
    default: Any  # a value must have its type
    meaning: str = ""
    low: float | None = None
    high: float | None = None
    step: int = 1  # of a whole number, which must be a multiple of it
    choices: tuple[Any, ...] = ()

    @property
    def takes(self) -> str:
        """In words."""
        if self.choices:
            return ", ".join(map(spelt, self.choices))
        kind = KINDS.get(type(self.default), "any value") if self.step == 1 else f"a multiple of {self.step}"
        return kind if self.low is None else f"{kind} from {spelt(self.low)} to {spelt(self.high)}"

    def read(self, text: str) -> Any:
        """Raises ValueError for what it does not take."""
        kind = type(self.default)
        value: Any = text
        if kind is not str:
            with suppress(ValueError):
                value = json.loads({"True": "true", "False": "false", "None": "null"}.get(text, text))
            if kind in (int, float) and type(value) in {float, str, int} - {kind}:
                number = float(value)
                value = int(number) if kind is int and number.is_integer() else number
        if (
            (kind in KINDS and type(value) is not kind)
            or (isinstance(value, float) and not math.isfinite(value))
            or (self.choices and value not in self.choices)
            or (self.low is not None and not self.low <= value <= self.high)
            or (isinstance(value, int) and value % self.step)
        ):
            raise ValueError(text)
        return value


def defaults(declared: Mapping[str, Setting]) -> dict[str, Any]:
    return {key: setting.default for key, setting in declared.items()}


def spelt(value: Any) -> str:
    value = value.tolist() if hasattr(value, "tolist") else os.fspath(value) if isinstance(value, PurePath) else value
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"), default=str)


def split_list(text: str) -> list[str]:
    """At the commas that lie outside brackets."""
    items, depth = [""], 0
    for character in text:
        depth = max(0, depth + (character == "[") - (character == "]"))
        if character == "," and not depth:
            items.append("")
        else:
            items[-1] += character
    return [item.strip() for item in items if item.strip()]


def split_variant(spec: str) -> tuple[str, dict[str, str]]:
    """The matcher without its settings, and those as they were typed."""
    found = re.fullmatch(r"(.*?)\s*\[((?:[^\[\]]|\[[^\[\]]*\])*)\]", spec, re.DOTALL)
    if not found:
        if re.search(r"\[[^\]]*=[^\]]*$", spec):
            raise UserError(f"{spec} lacks its closing bracket. In a shell, put a variant's name in quotes.")
        return spec, {}
    typed: dict[str, str] = {}
    for item in split_list(found[2]):
        key, equals, text = (part.strip() for part in item.partition("="))
        if not equals or key in typed:
            raise UserError(f"In {spec}, give each setting once, as key=value, such as sift[features=512,ratio=0.9].")
        typed[key] = text
    return found[1], typed


def join_variant(matcher: str, typed: Mapping[str, str]) -> str:
    return f"{matcher}[{','.join(f'{key}={text}' for key, text in sorted(typed.items()))}]" if typed else matcher


def read_changes(family: str, declared: Mapping[str, Setting], typed: Mapping[str, str]) -> dict[str, Any]:
    """The values that differ from the defaults."""
    values = {}
    for key, text in typed.items():
        if key not in declared:
            raise UserError(f"{family} has no setting {key!r}. {offered(family, declared)}")
        if HIDDEN.search(text):
            raise UserError(f"In {key}={text}, the hash stands for a path or a secret. Give the value itself.")
        try:
            values[key] = declared[key].read(text)
        except ValueError as error:
            raise UserError(f"{family} cannot take {key}={text}. {offered(family, declared)}") from error
    return {key: value for key, value in values.items() if value != declared[key].default}


def offered(family: str, declared: Mapping[str, Setting]) -> str:
    listed = "; ".join(f"{key} ({setting.takes})" for key, setting in declared.items())
    return f"The settings of {family} are: {listed}." if declared else f"{family} has no settings."


def variant_name(family: str, changes: Mapping[str, Any]) -> str:
    """A name is published, so it has a hash in place of a path's folders or of a secret."""
    typed = {}
    for key, value in changes.items():
        text = typed[key] = spelt(value)
        if redacted(value, key) != value or re.search(r"\s", text):
            file = PureWindowsPath(str(redacted(text, key)))  # it knows both kinds of slash
            typed[key] = f"{re.sub(r'[^A-Za-z0-9_.-]', '', file.name) if file.suffix else ''}#{digest(value)[:8]}"
    if len(name := join_variant(family, typed)) > 200:
        raise UserError(f"The name {name} is longer than the limit of 200 characters.")
    return name


def variant_title(title: str, family: str, name: str) -> str:
    return f"{title} {name.removeprefix(family).replace(',', ', ')}".strip()
