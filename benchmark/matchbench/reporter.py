"""How a sweep tells its caller what it is doing."""


class Reporter:
    """Says nothing; a subclass shows what it likes. Any thread may call these methods."""

    def note(self, message: str) -> None:
        """Something the user should know."""

    def start(self, phase: str, expected_s: float) -> None:
        """A phase begins, and its calls of `advance` will add up to `expected_s`."""

    def working_on(self, what: str) -> None:
        """The task or configuration in hand."""

    def advance(self, expected_s: float) -> None:
        """Work is done that was expected to take this long."""
