"""A caller's connection, joined to its own connection to the callee."""

import socket
from collections.abc import Callable, Sequence
from typing import Protocol

from envclone.faults.edge import Moment
from envclone.hub.backends import Backends, Destination
from envclone.hub.delay_line import Hold
from envclone.hub.hits import ArmedRule, Encounter
from envclone.hub.pacing import Pace
from envclone.hub.peer import Ending, Peer
from envclone.hub.watch.tap import Tap
from envclone.hub.watch.trail import Trail


class Relay(Protocol):
    """Moves one link's bytes, in one protocol."""

    def from_caller(self, data: bytes) -> None: ...

    def from_callee(self, data: bytes) -> None: ...

    def caller_ended(self, ending: Ending) -> None: ...

    def callee_ended(self, ending: Ending) -> None: ...

    def rule_added(self, rule: ArmedRule) -> None: ...

    def rule_removed(self, rule: ArmedRule) -> None: ...


class Link:
    relay: Relay
    tap: Tap | None = None  # Only on an edge that is recorded.
    trail: Trail | None = None  # Only while its edge is traced. It may come and go between requests.

    def __init__(
        self,
        accepted: socket.socket,
        unconnected: socket.socket,
        backends: Backends,
        encounter: Encounter,
        scratch: memoryview,
        on_closed: Callable[["Link"], None],
    ) -> None:
        self.caller = Peer(accepted, scratch, self._peer_released)
        self.callee = Peer(unconnected, scratch, self._peer_released)
        self.caller.other, self.callee.other = self.callee, self.caller
        self.encounter = encounter  # Of the connection as a whole. Each request has its own.
        self.destination = Destination(backends)
        self.rules: list[ArmedRule] = []  # Those of its lane that are for its replicas. The hub changes it in place.
        self._on_closed = on_closed

    def hand_to(self, relay: Relay) -> None:
        self.relay = relay
        self.caller.on_data, self.caller.on_end = relay.from_caller, relay.caller_ended
        self.callee.on_data, self.callee.on_end = relay.from_callee, relay.callee_ended

    def dial(self) -> None:
        """Connect to the callee, unless that has been done. A failure arrives as the callee's reset."""
        self.callee.dial(self.destination)

    def to_callee(self, data: bytes, holds: Sequence[Hold] = (), paces: Sequence[Pace] = ()) -> None:
        self.dial()
        self.callee.send(data, holds, paces)

    def end_to_callee(self, ending: Ending) -> None:
        if self.callee.started:
            self.callee.end(ending)
        else:
            self.hang_up(ending)

    def hang_up(self, ending: Ending) -> None:
        """Let the callee go in the ordinary way, and end the caller's connection behind what it is owed."""
        self.callee.close()
        self.caller.end(ending)

    def reset(self) -> None:
        self.caller.abort()
        self.callee.abort()

    def end_trail(self) -> None:
        if self.trail:
            self.trail.end(self.encounter)
            self.trail = None

    def rule_added(self, rule: ArmedRule) -> None:
        # Pools keep connections that the callee has long since closed. To break one of those would change nothing.
        is_open = self.caller.is_listening and not self.callee.has_ended
        if is_open and (hit := self.encounter.meet([rule], Moment.BEGINNING)):
            hit.land()
            self.reset()
        elif not self.encounter.has_drawn(rule):
            self.relay.rule_added(rule)

    def rule_removed(self, rule: ArmedRule) -> None:
        self.relay.rule_removed(rule)
        self.caller.flush()
        self.callee.flush()

    def _peer_released(self) -> None:
        if self.caller.released and self.callee.released:
            self._on_closed(self)
