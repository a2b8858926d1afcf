"""Reads a small file of named values: YAML, JSON, OpenCV's FileStorage, or numbers under labels."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from matchbench.errors import UserError
from matchbench.tasks.text import is_number, read_lines

MAX_BYTES = 2**22
MAX_DEPTH = 64  # OpenCV's parser recurses with no limit of its own
Tree = dict[str, Any]  # its values are text, lists and further trees


def read_tree(path: Path) -> Tree:
    lines = [line.expandtabs(4) for line in read_lines(path, MAX_BYTES, MAX_BYTES)]
    text = "".join(lines).lstrip()
    # Files that were written by hand for OpenCV may be valid for only one of the two parsers.
    if text.startswith(("%YAML", "<", "{")) and (tree := _file_storage(text)):
        return tree
    try:
        # OpenCV's first line is not valid YAML. The base loader builds only text, lists and mappings.
        plain = "".join("\n" if line.startswith("%YAML") else line for line in lines)
        document = next(yaml.load_all(plain, yaml.BaseLoader), None)
    except (yaml.YAMLError, RecursionError) as error:
        if not text.startswith(("%", "<", "{")) and not re.search(r"^[^#\n]*:\s*([\[{]|$)", text, re.MULTILINE):
            return _labelled_numbers(lines)
        where = f"{path}, line {mark.line + 1}" if (mark := getattr(error, "problem_mark", None)) else path
        form = {"<": "XML as OpenCV writes it", "{": "JSON"}.get(text[0], "YAML")
        cause = "" if text[0] == "<" else f" ({getattr(error, 'problem', 'it is nested too deeply')})"
        raise UserError(f"{path if text[0] == '<' else where}: this is not {form}{cause}.") from error
    return document if isinstance(document, dict) else _labelled_numbers(lines)


def _file_storage(text: str) -> Tree | None:
    import cv2

    def plain(node: Any) -> Any:
        if node.isMap():
            return {key: plain(node.getNode(key)) for key in node.keys()}  # noqa: SIM118
        if node.isSeq():
            return [plain(node.at(index)) for index in range(node.size())]
        # OpenCV keeps a comment that follows unquoted text.
        return repr(node.real()) if node.isReal() or node.isInt() else re.sub(r"\s+#.*", "", node.string())

    depth = 0
    for mark in re.findall(r"</|/>|[\[\]{}]|<(?=\w)", text):
        if (depth := max(0, depth + (1 if mark in "[{<" else -1))) > MAX_DEPTH:
            return None
    if re.search(rf"^([^\n:-]*[:-](?![\d.])){{{MAX_DEPTH}}}", re.sub("#.*", "", text), re.MULTILINE):
        return None
    with suppress(cv2.error, SystemError, UnicodeError, RecursionError):  # the bindings wrap a parser's error
        storage = cv2.FileStorage(text + "\n", cv2.FILE_STORAGE_READ | cv2.FILE_STORAGE_MEMORY)
        if storage.root().isMap():
            tree: Tree = plain(storage.root())
            return tree
    return None


def _labelled_numbers(lines: list[str]) -> Tree:
    """As in ROS's ost.txt: [sections], and labels whose numbers follow. Numbers with no label are under ''."""
    tree: Tree = {}
    section, label = tree, ""
    for line in filter(None, (line.partition("#")[0].strip() for line in lines)):
        if heading := re.fullmatch(r"\[([^\W\d][^]]*)\]", line):
            section, label = tree.setdefault(f"{heading[1]} ", {}), ""
            continue
        if not is_number(re.split(r"[\s,;]", line.lstrip('[(" '))[0].rstrip('])"')):
            label, line = [*re.split(r"\s*[:=]\s*|[\s,;]+(?=[-+.\d\[])", line, maxsplit=1), ""][:2]
        section[label] = f"{section.get(label, '')}\n{line}".strip()
    return tree
