"""The settings that a variant of a user's class is given."""

import copy
from collections.abc import Iterator, Mapping
from typing import Any


class GivenSettings(dict[str, Any]):
    """Notes whether it is read, since a class that looks elsewhere would run its defaults under a variant's name."""

    was_read = False

    def __init__(self, cls: Any, changes: Mapping[str, Any]) -> None:
        super().__init__(copy.deepcopy(cls.settings) | changes)

    def __getattribute__(self, name: str) -> Any:
        if name in ("get", "items", "values", "keys", "copy", "pop", "setdefault"):
            self.was_read = True
        return super().__getattribute__(name)

    def __getitem__(self, key: str) -> Any:
        self.was_read = True
        return super().__getitem__(key)

    def __iter__(self) -> Iterator[str]:
        """With this defined, `**`, `|` and `dict()` go through `keys`."""
        return super().__iter__()

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)
