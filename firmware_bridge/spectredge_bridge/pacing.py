"""A steady beat."""

import time


class Metronome:
    """Beats every `period` seconds without drifting, and skips the beats that nobody waited for."""

    def __init__(self, period: float, first: float = 0.0) -> None:
        self._period = period
        self._due = time.monotonic() + first

    def wait(self, longest: float) -> bool:
        """Sleep until the next beat and say so, or give up after `longest` seconds."""
        early = self._due - time.monotonic()
        if early > 0:
            time.sleep(min(early, longest))
        if early > longest:
            return False
        # Sleep overshoots by more than a short period, so a little lateness is made up for.
        self._due += self._period - (early if early < -max(self._period / 2, 0.01) else 0)
        return True
