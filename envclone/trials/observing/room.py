"""A bound on the memory that observing takes."""

MOST_BYTES = 256 << 20
OVERHEAD_BYTES = 1000
"""About what Python needs for one record, apart from its messages."""


class Room:
    def __init__(self) -> None:
        self._left = MOST_BYTES

    @property
    def is_overrun(self) -> bool:
        return self._left < 0

    def take(self, size: int) -> bool:
        """Return whether there was room for one more record with so many bytes."""
        self._left -= size + OVERHEAD_BYTES
        return not self.is_overrun
