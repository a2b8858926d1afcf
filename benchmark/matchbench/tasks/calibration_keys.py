"""The names under which calibration tools write the same things, and the cameras that a file holds."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from matchbench.errors import UserError
from matchbench.tasks.key_values import Tree
from matchbench.tasks.lenses import TERM_NAMES
from matchbench.tasks.text import header_key, loose_numbers

MAX_VALUES = 16
MAX_SECTIONS = 300
# Names without case or punctuation. Where a file has several of one row, the first counts.
NAMES = {
    "matrix": ("cameramatrix", "intrinsics", "intrinsicmatrix", "cameramat", "k", "mtx", "camk", "m", ""),
    "distortion": (
        *("distortioncoefficients", "distortioncoeffs", "distcoeffs", "distcoeff", "distortion", "dist", "d"),
        *("coeffs", "distcoefs", "distortioncoefs"),
    ),
    "fx": ("fx", "flx", "mu", "gamma1"),
    "fy": ("fy", "fly", "mv", "gamma2"),
    "cx": ("cx", "ppx", "u0"),
    "cy": ("cy", "ppy", "v0"),
    "size": ("resolution", "imagesize"),
    "width": ("imagewidth", "width", "cols", "w"),
    "height": ("imageheight", "height", "rows", "h"),
    "projection": ("cameramodel", "modeltype", "cameratype"),
    "model": ("distortionmodel", "distmodel", "model"),
    "body_to_camera": ("tcamimu",),
    "camera_to_body": ("timucam", "tbs", "tbc", "tbc1"),
    "second_to_first": ("tc1c2", "tlr"),
    "time_offset": ("timeshiftcamimu", "td"),
}
# Sections whose values belong to the camera that holds them, or to the cameras beside them.
GROUPS = re.compile(r"camera|image|imu|stereo|intrinsics|distortion|(distortion|projection|mirror)parameters")
SHARED = (
    *(name for row in ("size", "width", "height", "projection", "model") for name in NAMES[row]),
    "tbc",
    "tbc1",
    *NAMES["second_to_first"],
)
# Stereo files number their keys: K_00 and D_00 (KITTI), M1 and D1 (OpenCV), K_left. P0 and P_rect_00 are projections.
NUMBERED = re.compile(rf"({'|'.join(filter(None, NAMES['matrix']))}|p)((?:rect)?\d+|left|right|l|r)")


@dataclass(frozen=True)
class Entry:
    """What a file says of one camera."""

    fields: dict[str, Any]
    where: str

    def key(self, name: str) -> str | None:
        return next((key for key in NAMES.get(name, (name,)) if key in self.fields), None)

    def has(self, name: str) -> bool:
        return self.key(name) is not None

    @property
    def has_matrix(self) -> bool:
        """A short name such as k counts only if it holds several numbers."""
        key = self.key("matrix")
        return key is not None and (len(key) > 1 or _count(self.fields[key]) > 1)

    def word(self, name: str) -> str:
        value = self.fields[key] if (key := self.key(name)) else None
        return value if isinstance(value, str) else ""

    def numbers(self, name: str) -> list[float]:
        if (key := self.key(name)) is None:
            return []
        return _numbers(self.fields[key], f"{self.where}: {key}".removesuffix(": "))

    def number(self, name: str) -> float:
        """0 if it is absent."""
        if len(values := self.numbers(name)) > 1:
            raise UserError(f"{self.where}: {self.key(name)} must be one number, with a decimal point and no comma.")
        return sum(values)


def cameras_in(tree: Tree, path: str) -> dict[str, Entry]:
    """By the names that --camera takes."""
    budget = iter(range(MAX_SECTIONS))
    found = dict(_cameras(tree, "", {}, budget))
    if not found and (top := Entry(_split(tree, budget)[0], path)).word("model") and top.has("width"):
        return {"Camera": top}  # a lens with no focal length, such as a panorama's, to be refused by its name
    return {name or "Camera": Entry(fields, f"{path}, {name}" if name else path) for name, fields in found.items()}


def _numbers(node: Any, where: str) -> list[float]:
    """Of one number, text, a list, a list of rows or an OpenCV matrix."""
    node = {header_key(key): value for key, value in node.items()}.get("data") if isinstance(node, dict) else node
    rows = node[: MAX_VALUES + 1] if isinstance(node, list) else [node]
    cells = [cell for row in rows for cell in (row[: MAX_VALUES + 1] if isinstance(row, list) else [row])]
    if not all(isinstance(cell, str) for cell in cells):
        raise UserError(f"{where} must hold numbers.")
    return [number for cell in cells for number in loose_numbers(cell, where)]


def _count(node: Any) -> int:
    try:
        return len(_numbers(node, ""))
    except UserError:
        return 0


def _is_section(node: Any) -> bool:
    return isinstance(node, dict) and "data" not in map(header_key, node) and "qw" not in node


def _split(tree: Tree, budget: Iterator[int]) -> tuple[dict[str, Any], Tree]:
    """A tree's own fields with those of its groups, and its other sections. `Camera.fx` is `fx` in `Camera`."""
    nested: Tree = {}
    for name, value in tree.items() if next(budget, None) is not None else ():  # YAML's aliases can make it endless
        section, dot, rest = name.partition(".")
        if dot and isinstance(nested.setdefault(section, {}), dict):
            nested[section] = {**nested[section], rest: value}
        else:
            nested[name] = value
    fields, sections = dict[str, Any](), Tree()
    for name, value in nested.items():
        key = header_key(name)
        if key in ("intrinsics", "cameras") and isinstance(value, list) and any(map(_is_section, value)):
            sections |= {f"cam{index}": _basalt_camera(tree, index) | _mapping(own) for index, own in enumerate(value)}
        elif not _is_section(value):
            fields[key] = value
        elif key == "roi":
            fields |= {key + header_key(inner): own for inner, own in value.items()}
        elif GROUPS.fullmatch(key):
            inner, further = _split(value, budget)
            fields |= {key + "type" if name == "type" else name: own for name, own in inner.items()}
            sections |= further
        else:
            sections[name.strip()] = value
    return fields, sections


def _mapping(node: Any) -> Tree:
    return node if isinstance(node, dict) else {}


def _basalt_camera(tree: Tree, index: int) -> Tree:
    """Basalt lists each property for all cameras together."""
    lists = {name: tree[name] for name in ("resolution", "T_imu_cam") if isinstance(tree.get(name), list)}
    return {name: values[index] for name, values in lists.items() if index < len(values)}


def _cameras(tree: Tree, name: str, shared: dict[str, Any], budget: Iterator[int]) -> Iterator[tuple[str, Tree]]:
    fields, sections = _split(tree, budget)
    shared = shared | {key: value for key, value in fields.items() if key in SHARED}
    numbered = [found for key in fields if (found := NUMBERED.fullmatch(key)) and _count(fields[key]) in (9, 12)]
    matrices = {found[0]: fields.pop(found[0]) for found in numbered}  # K1 and P1 are not distortion terms here
    whole = Entry(fields, "").has("fx") or Entry(fields, "").has_matrix
    if whole:
        yield name, shared | fields
    lens = {*TERM_NAMES, *(key for row in ("matrix", "distortion", "fx") for key in NAMES[row])}
    others = {key: value for key, value in fields.items() if key not in lens}
    for key, kind, suffix in ((found[0], found[1], found[2]) for found in numbered):
        size = {"resolution": fields[f"s{suffix}"]} if f"s{suffix}" in fields else {}
        terms = {base: fields[base + suffix] for base in NAMES["distortion"] if base + suffix in fields}
        if kind != "p":
            yield suffix, shared | others | size | terms | {"k": matrices[key]}
        elif not whole:
            yield key.upper().replace("RECT", "_rect_"), size | {"p": matrices[key]}
    for inner, section in sections.items():
        yield from _cameras(section, f"{name}/{inner}".lstrip("/"), shared, budget)
