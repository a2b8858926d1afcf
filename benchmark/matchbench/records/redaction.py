"""Removes paths, addresses and credentials from a matcher's settings, since those are published."""

import re
from typing import Any

WITHHELD = "(withheld)"
SECRET_WORDS = (
    r"token|secret|passw(?:or)?d|pwd|(?:api|access|private|licen[cs]e)[-_ ]?key|credentials?|auth(?:orization)?"
)
SECRET_NAME = re.compile(rf"(?:^|[^a-zA-Z]|(?<=[a-z])(?=[A-Z]))(?i:{SECRET_WORDS})$")
SECRET_VALUE = re.compile(
    rf"(?i)((?:(?<![a-z])(?:{SECRET_WORDS})\s*[=:]\s*|--[\w-]*(?:{SECRET_WORDS})\s+|bearer\s+)).+", re.DOTALL
)
LOCATION = re.compile(
    r"""(?:^|(?<=[\s=,;:'"(\[@])|(?<=^-\w)|(?<=\s-\w))
    (?: [A-Za-z][\w+.-]*://          # an address
      | [^\s=,;'"/@]+@[\w.-]*[A-Za-z:]  # user@host
      | [A-Za-z]:[/\\] | \\\\        # on Windows
      | ~[\w.-]*[/\\] | (?:\.[/\\])?\.\.[/\\] | /(?=[^\s/])
      | [\w.-]+[/\\](?=\S.*\.[A-Za-z]\w{0,11}$)  # a file in a folder
    ).*""",
    re.VERBOSE | re.DOTALL,
)
SHORTENED_FOLDER = re.compile(r"^[^.#]+(?=#[0-9a-f]{8}$)")  # what remains of an absolute path, such as a home folder


def redacted(value: Any, name: str = "") -> Any:
    """Of a path or address, only a file's name is kept. `name` is the key or option that the value follows."""
    if isinstance(value, dict):
        keys = [redacted(key) for key in value]
        distinct = [key if keys.count(key) == 1 else f"{key} {index + 1}" for index, key in enumerate(keys)]
        return {key: redacted(item, old) for key, (old, item) in zip(distinct, value.items(), strict=True)}
    if isinstance(value, list):
        options = [item if isinstance(item, str) and item.startswith("--") else name for item in value]
        return [redacted(item, option) for item, option in zip(value, [name, *options], strict=False)]
    if not isinstance(value, str):
        return value
    if value and SECRET_NAME.search(name):
        return WITHHELD
    value = SHORTENED_FOLDER.sub(WITHHELD, value)
    return SECRET_VALUE.sub(rf"\1{WITHHELD}", LOCATION.sub(_file_name, value))


def without_credentials(address: str) -> str:
    """For a link that is meant to be published."""
    return re.sub(r"(?<=://)[^/]*@", "", address) if address.startswith("http") else redacted(address)


def _file_name(location: re.Match[str]) -> str:
    """A location runs to the end of the text, because a path may have spaces in it."""
    path = re.sub(r"^[\w+.-]+://[^/]*", "", re.split(r"[?#]", location[0])[0])
    name = re.search(r"[/\\]([\w+-][\w.+-]*\.(?:pth?|ckpt|safetensors|onnx|engine|bin|json|ya?ml|txt|np[yz]))$", path)
    return f"…/{name[1]}" if name else WITHHELD
