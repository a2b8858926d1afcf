"""What is compared: a matcher with its settings, at a resolution and in a precision."""

from typing import NamedTuple


class Configuration(NamedTuple):
    matcher: str  # a variant's name includes its settings
    resolution: int
    precision: str

    def __str__(self) -> str:
        return f"{self.matcher} at {self.resolution} px ({self.precision})"
