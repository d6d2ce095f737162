"""Bytes that wait for their time, in order."""

from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

from envclone.hub.hits import Hit
from envclone.hub.pacing import Pace, Pacer, Piece

# Roughly what a parcel costs beyond its bytes, so that a flood of tiny ones is bounded too.
PARCEL_OVERHEAD = 300
# A delay limits bandwidth only beyond this many bytes per delay.
MAX_DELAYED_BYTES = 32 << 20
# The queue in front of a slow link is short, so that the sender feels it.
MAX_PACED_BYTES = 64 << 10
# A fast one gets this much more, or it would stand idle between reads.
QUEUE_SECONDS = 0.05


class Hold(NamedTuple):
    hit: Hit
    seconds: float


class Parcel(NamedTuple):
    data: bytes
    arrived: float
    holds: Sequence[Hold]
    paces: Sequence[Pace] = ()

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
        self._pacer: Pacer | None = None
        self._piece: Piece | None = None  # The next part of the oldest parcel, once it has been given a time.
        self._taken = 0  # How much of that parcel has gone.

    @property
    def next_due(self) -> float | None:
        """When to call `take_due` again. Lifting a rule can bring that forward."""
        if self._piece is not None:
            return self._piece.due
        return self._parcels[0].due if self._parcels else None

    @property
    def bytes_waiting(self) -> int:
        return self.size - PARCEL_OVERHEAD * len(self._parcels)

    @property
    def is_full(self) -> bool:
        """Whether the sender should wait."""
        if self.size <= MAX_PACED_BYTES:
            return False
        newest = self._parcels[-1]
        speeds = [pace.bytes_per_second for pace in newest.paces if pace.hit.rule.in_force]
        in_flight = min(speeds) * (newest.due - newest.arrived + QUEUE_SECONDS) if speeds else MAX_DELAYED_BYTES
        return self.size > min(MAX_PACED_BYTES + in_flight, MAX_DELAYED_BYTES)

    def add(self, parcel: Parcel) -> None:
        self._parcels.append(parcel)
        self.size += len(parcel.data) + PARCEL_OVERHEAD

    def take_due(self, now: float) -> bytes | None:
        """Return the oldest parcel's bytes, or the next piece of a paced one, if the time has come."""
        due = self.next_due
        if due is None or due > now:
            return None
        if self._parcels[0].paces:
            return self._take_piece(now)
        parcel = self._parcels.popleft()
        self.size -= len(parcel.data) + PARCEL_OVERHEAD
        return parcel.data

    def land_waiting(self, now: float) -> None:
        for parcel in self._parcels:
            if parcel.due > now:
                parcel.land()

    def clear(self) -> None:
        if self._piece is not None:
            self._piece.give_back()
        self._parcels.clear()
        self._piece = None
        self.size = self._taken = 0

    def _take_piece(self, now: float) -> bytes | None:
        parcel = self._parcels[0]
        pacer = self._pacer = self._pacer or Pacer()
        piece = self._piece = self._piece or pacer.plan(parcel.paces, len(parcel.data), self._taken, parcel.due, now)
        if piece.due > now:
            return None
        pacer.note_sent(piece, now)
        data = parcel.data[self._taken : self._taken + piece.size]
        self._piece = None
        self._taken += len(data)
        self.size -= len(data)
        if self._taken == len(parcel.data):
            self._parcels.popleft()
            self._taken = 0
            self.size -= PARCEL_OVERHEAD
        return data
