"""The interface between an instrument and the live loop. Subclass `Source` for your own."""

from abc import ABC, abstractmethod
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from spectredge.arrays import Array


@dataclass(frozen=True, eq=False)
class Reading:
    """One spectrum, [channels], with dark and reference applied where the source has them.

    `saturated` is judged on the raw counts. `axis` and `unit` are for a source whose spectra each bring
    their own. `details` holds what the instrument said beside the spectrum, such as its exposure.
    `caution` says why a spectrum is usable but doubtful, such as a high dead time.
    """

    values: Array
    id: str | None = None
    saturated: bool = False
    axis: Array | None = None
    unit: str | None = None
    details: dict[str, float | int | str] = field(default_factory=dict)
    caution: str | None = None


class Source(ABC):
    """`open` and `read` raise OSError when the link is lost; the loop closes and opens the source again."""

    axis: Array | None = None
    """Known after `open`, or with the first spectrum; None where the instrument does not say."""
    unit: str | None = None
    period: float | None = None
    """Seconds between spectra, where known beforehand. Otherwise the loop measures it."""
    timeout: float | None = None
    """Seconds of silence that mean failure: None for three periods, infinity for never."""
    simulated: bool = False
    maintenance: str | None = None
    """What needs attention while the spectra are still usable, such as an old reference."""
    unreadable: str | None = None
    """Why the newest measurement gave no spectrum, so that the result before it no longer holds."""

    def __init__(self) -> None:
        self.faults: Counter[str] = Counter()
        """What was dropped and why, such as {"damaged": 3, "missed": 1}."""

    def open(self) -> None:  # noqa: B027
        """Connect. Raises InputError for what no retry can mend."""

    @abstractmethod
    def read(self, wait: float) -> Reading | None:
        """The next spectrum, or None if none is whole within `wait` seconds. EOFError ends the stream."""

    def discard(self) -> None:  # noqa: B027
        """Forget whatever was measured, or begun, before now: the sample has just been changed."""

    def reads(self, path: Path) -> bool:
        """Whether `path` is an input of this source, and so must not be written."""
        return False

    def close(self) -> None:  # noqa: B027
        """Let go of the instrument. Safe to call at any time, and twice."""
