"""Bytes that wait for their time, in order."""

from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

from envclone.hub.hits import Hit

# Roughly what a parcel costs beyond its bytes, so that a flood of tiny ones is bounded too.
PARCEL_OVERHEAD = 300


class Hold(NamedTuple):
    hit: Hit
    seconds: float


class Parcel(NamedTuple):
    data: bytes
    arrived: float
    holds: Sequence[Hold]

    @property
    def due(self) -> float:
        """Counted from its own arrival, so a delay costs no bandwidth. A lifted rule holds it no longer."""
        return self.arrived + sum(hold.seconds for hold in self.holds if hold.hit.rule.in_force)

    def land(self) -> None:
        for hold in self.holds:
            if hold.seconds > 0 and hold.hit.rule.in_force:
                hold.hit.land()


class DelayLine:
    def __init__(self) -> None:
        self.size = 0
        self._parcels: deque[Parcel] = deque()

    @property
    def next_due(self) -> float | None:
        return self._parcels[0].due if self._parcels else None

    def add(self, parcel: Parcel) -> None:
        self._parcels.append(parcel)
        self.size += len(parcel.data) + PARCEL_OVERHEAD

    def take_due(self, now: float) -> bytes | None:
        """Return the oldest parcel's bytes, if its time has come."""
        due = self.next_due
        if due is None or due > now:
            return None
        parcel = self._parcels.popleft()
        self.size -= len(parcel.data) + PARCEL_OVERHEAD
        return parcel.data

    def land_waiting(self, now: float) -> None:
        for parcel in self._parcels:
            if parcel.due > now:
                parcel.land()

    def clear(self) -> None:
        self._parcels.clear()
        self.size = 0
