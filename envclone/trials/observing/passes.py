"""Each pass that the load started, in every phase."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import takewhile
from typing import Any

from envclone.hub.workload.visits import Reply
from envclone.trials.observing.decoding import document_in
from envclone.trials.observing.room import Room
from envclone.trials.observing.run import Pass

COUNTED = "workload"


@dataclass(repr=False)
class Flight:
    phase: str
    index: int
    item: Mapping[str, Any]
    due: float
    began: float
    ended: float = math.inf
    ok: bool = False
    reply: Reply | None = None
    saved: Mapping[str, Any] = field(default_factory=dict)

    @cached_property
    def as_pass(self) -> Pass:
        """Only once it has ended. Its reply is parsed this late so as not to hold up the load."""
        reply, self.reply = self.reply, None
        document = document_in(reply.content_type, reply.body) if reply else None
        return Pass(self.item, self.due, self.ended, self.ok, document, self.saved)


class PassLog:
    def __init__(self, room: Room) -> None:
        self.flights: list[Flight] = []
        """In the order in which they began."""
        self.known_until = math.inf
        """News of passes that are sent inside the clone comes late: what began or ended after this may be missing."""
        self.hub_offset: float | None = None
        """What was added to the hub's clock for the times of such passes."""
        self._room = room

    def begin(self, phase: str, index: int, item: Mapping[str, Any], due: float, began: float) -> Flight:
        self.flights.append(flight := Flight(phase, index, item, due, began))
        return flight

    def end(self, flight: Flight, reply: Reply | None, saved: Mapping[str, Any], ended: float, *, ok: bool) -> None:
        if flight.phase == COUNTED and self._room.take(len(reply.body) if reply else 0):
            flight.ok, flight.reply, flight.saved = ok, reply, saved
        flight.ended = ended

    def finished(self, by: float) -> list[Flight]:
        """Those of the workload proper, up to the first that had not ended by then."""
        counted = (flight for flight in self.flights if flight.phase == COUNTED)
        return list(takewhile(lambda flight: flight.ended <= by, counted))
