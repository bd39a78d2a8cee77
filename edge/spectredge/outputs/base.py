"""The interface between the live loop and a place where results go. Subclass `Output` for your own."""

from abc import ABC, abstractmethod
from pathlib import Path

from spectredge.live.record import Record
from spectredge.model import Model


class Output(ABC):
    name = "an output"
    """How health and the log call it. It must hold no secret."""
    path: Path | None = None
    """The file that it writes, if any."""
    is_journal = False
    """Gets each result, with its spectrum, before any other output does."""
    is_instant = False
    """`write` never waits or fails, so it is called at once, and gets the spectrum too."""
    is_pipe = False
    """Its reader may hold up a replay for as long as it likes."""
    last_sequence = 0
    """The number of the last result kept from an earlier run, known after `open`."""
    warning: str | None = None
    """What is amiss although `write` succeeds."""

    def open(self, model: Model) -> None:  # noqa: B027
        """Get ready. Raises InputError for a user's mistake, but not for a full disk or a dead peer."""

    @abstractmethod
    def write(self, records: list[Record]) -> None:
        """Keep all of `records` or, by raising, none: they will be offered again."""

    def close(self) -> None:  # noqa: B027
        """Flush and let go, within about a second."""
