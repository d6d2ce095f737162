"""What a rule with a rate has used up. No I/O, and the time is passed in."""

from math import inf


class Allowance:
    """A token bucket that starts full. It holds one second's worth of requests, and at least one."""

    def __init__(self) -> None:
        self._used = 0.0
        self._counted_at = -inf

    def take(self, per_second: float, now: float) -> float:
        """Return 0 if a request may pass now, and otherwise the seconds until one may."""
        self._used = max(0.0, self._used - (now - self._counted_at) * per_second)
        self._counted_at = now
        excess = self._used + 1 - max(1.0, per_second)
        if excess > 1e-9:
            return excess / per_second
        self._used += 1
        return 0.0


class SlowLink:
    """One direction of a link that carries one piece at a time, in the order of booking."""

    def __init__(self) -> None:
        self._free_at = -inf

    def book(self, seconds: float, ready: float) -> float:
        """Return when a piece that takes this long has crossed."""
        self._free_at = max(self._free_at, ready) + seconds
        return self._free_at

    def give_back(self, seconds: float) -> None:
        self._free_at -= seconds
