"""The options that `run` and `tune` share, and how lists are typed."""

import re
from pathlib import Path
from typing import Annotated

from typer import Option

from matchbench.errors import UserError

Matchers = Annotated[
    list[str] | None,
    Option(metavar="A,B", help="Names, file.py:Class or name[key=value]. Default: all that are ready."),
]
Settings = Annotated[
    list[str] | None, Option("--set", metavar="KEY=A,B", help="Values to try; see `matchbench matchers NAME`.")
]
Quick = Annotated[bool, Option("--quick", help="A short resource protocol, for trying things out.")]
Device = Annotated[str | None, Option(metavar="cpu|cuda|cuda:N", help="Default: a GPU if there is one.")]
Cores = Annotated[int | None, Option(metavar="N", help="Use only so many, as another platform.")]
Platform = Annotated[str | None, Option(metavar="NAME", help="Default: a name made from the hardware.")]
Images = Annotated[Path | None, Option(metavar="DIR", help="Where the images are, if they have moved.")]
Weights = Annotated[Path | None, Option(metavar="DIR", help="Checkpoints. Default: MATCHBENCH_WEIGHTS.")]


def read_tasks(lists: list[str] | None) -> list[str] | None:
    return lists and [name.strip() for text in lists for name in text.split(",") if name.strip()]


def read_list(lists: list[str] | None) -> list[str] | None:
    from matchbench.matchers.settings import split_list

    return None if lists is None else [value for text in lists for value in split_list(text)]


def read_resolutions(lists: list[str] | None) -> list[int] | None:
    pixels = read_list(lists)
    if pixels and not all(value.isdecimal() for value in pixels):
        raise UserError(f"--resolutions takes whole numbers of pixels, such as 256,512, not {','.join(pixels)}.")
    return None if pixels is None else [int(value) for value in pixels]


def read_settings(assignments: list[str] | None) -> dict[str, list[str]]:
    values: dict[str, list[str]] = {}
    for assignment in assignments or ():
        key, equals, listed = assignment.partition("=")
        if not equals or any(re.match(r"\w+=", value) for value in read_list([listed]) or ()):
            raise UserError(f"--set takes one key with its values, such as features=512,1024, not {assignment!r}.")
        values.setdefault(key.strip(), []).extend(read_list([listed]) or ())
    return values
