"""Bytes under `Narrow` and `Chop`: how many leave next, and when. No I/O, and the time is passed in."""

from collections.abc import Sequence
from enum import Enum, auto
from math import inf
from typing import NamedTuple

from envclone.faults.edge import Chop, Narrow
from envclone.hub.hits import Encounter, Hit
from envclone.hub.rates import SlowLink

# Connections take turns of this length on a slow link.
TURN_SECONDS = 0.02
# A timer that is late by up to this much costs no bandwidth. A reader that stalls for longer earns no burst.
CATCH_UP_SECONDS = 0.05
# The event loop cannot wait for less. Such a wait is owed by the bytes that follow, and is no effect by itself.
SHORTEST_WAIT = 0.001
# With no size given, whatever arrives together is cut in this many pieces, or more if they would be too large.
FEWEST_PIECES = 8
LARGEST_PIECE = 128


class Toward(Enum):
    CALLER = auto()
    CALLEE = auto()


class Pace(NamedTuple):
    hit: Hit
    link: SlowLink

    @property
    def bytes_per_second(self) -> float:
        """The most that can pass."""
        action = self.hit.action
        if isinstance(action, Chop):
            return (action.size or LARGEST_PIECE) / max(action.gap, SHORTEST_WAIT)
        return action.bytes_per_second if isinstance(action, Narrow) else inf


def paces(encounter: Encounter, toward: Toward) -> list[Pace]:
    """For `Peer.send`, or a `Parcel`. An exchange's last edge is its widest: the whole callee, or all of AWS."""
    return [Pace(hit, hit.rule.slow_links[encounter.exchange.edges[-1], toward]) for hit in encounter.paces]


class Wait(NamedTuple):
    pace: Pace
    until: float
    booked: float = 0.0


class Piece(NamedTuple):
    size: int
    waits: Sequence[Wait]
    is_chopped: bool

    @property
    def due(self) -> float:
        """A lifted rule holds it no longer."""
        return max((wait.until for wait in self.waits if wait.pace.hit.rule.in_force), default=-inf)

    def give_back(self) -> None:
        """It will never be sent, so it must not keep others from the link."""
        for wait in self.waits:
            wait.pace.link.give_back(wait.booked)


class Pacer:
    """Plans the pieces of one stream of bytes, one at a time."""

    def __init__(self) -> None:
        self._last_chopped = -inf

    def plan(self, paces: Sequence[Pace], length: int, taken: int, ready: float, now: float) -> Piece:
        """The next piece of `length` bytes that have been `ready` since then, and of which `taken` have gone."""
        paces = [pace for pace in paces if pace.hit.rule.in_force]
        size = min([length - taken, *(_largest_piece(pace, length) for pace in paces)])
        waits, is_chopped = [], False
        for pace in paces:
            action = pace.hit.action
            if isinstance(action, Narrow):
                seconds = size / action.bytes_per_second
                until = pace.link.book(seconds, max(ready, now - CATCH_UP_SECONDS))
                if until - ready >= SHORTEST_WAIT and until > now:
                    pace.hit.land()
                    waits.append(Wait(pace, until, seconds))
            elif isinstance(action, Chop):
                waits.append(Wait(pace, self._last_chopped + max(action.gap, SHORTEST_WAIT)))
                if _largest_piece(pace, length) < length:
                    pace.hit.land()
                    is_chopped = True
        return Piece(size, waits, is_chopped)

    def note_sent(self, piece: Piece, now: float) -> None:
        if piece.is_chopped:
            self._last_chopped = now


def _largest_piece(pace: Pace, length: int) -> int:
    action = pace.hit.action
    if isinstance(action, Chop):
        return max(1, action.size or min(length // FEWEST_PIECES, LARGEST_PIECE))
    return max(1, int(pace.bytes_per_second * TURN_SECONDS))
