"""On an edge with no declared protocol, each connection's first bytes choose between HTTP and TCP."""

import asyncio
from collections.abc import Callable

from envclone.faults.edge import Moment
from envclone.hub.hits import ArmedRule
from envclone.hub.http.relay import FIRST_LINE_SECONDS, SILENT_CALLER_SECONDS, HttpRelay
from envclone.hub.http.stream import REQUEST_START
from envclone.hub.lane import Lane
from envclone.hub.link import Link
from envclone.hub.peer import Ending
from envclone.hub.tcp import TcpRelay, disrupt
from envclone.hub.watch.records import Gap

# A whole request line is HTTP with any method. Part of one is kept waiting for the rest only if it starts like these.
METHODS = (
    *(b"GET ", b"HEAD ", b"POST ", b"PUT ", b"PATCH ", b"DELETE ", b"OPTIONS ", b"CONNECT ", b"TRACE ", b"QUERY "),
    *(b"PROPFIND ", b"PROPPATCH ", b"MKCOL ", b"COPY ", b"MOVE ", b"LOCK ", b"UNLOCK ", b"REPORT ", b"PURGE "),
)
MAX_FIRST_LINE = 64 << 10


def is_http(first_bytes: bytes) -> bool | None:
    """None means that it is too early to tell."""
    if not REQUEST_START.match(first_bytes):
        return False
    if b"\n" in first_bytes:
        return True
    if not any(method.startswith(first_bytes[: len(method)]) for method in METHODS):
        return False
    return True if len(first_bytes) > MAX_FIRST_LINE else None


class Recogniser:
    """Has a link until either end speaks. The link was counted on arrival, which stands for a first request too."""

    def __init__(self, link: Link, lane: Lane) -> None:
        self._link = link
        self._lane = lane
        self._received = b""
        self._timer: asyncio.TimerHandle | None = None
        # The callee may speak first, so it is dialled at once, unless a fault may have to keep this caller from it.
        if lane.callee_speaks_first or not any(armed.can_stop_requests for armed in lane.rules):
            link.dial()
        else:
            self._set_timer(SILENT_CALLER_SECONDS, self._reach_callee)

    def from_caller(self, data: bytes) -> None:
        self._received += data
        verdict = is_http(self._received)
        if verdict is None:
            self._set_timer(FIRST_LINE_SECONDS, self._become_tcp)
        elif verdict:
            self._become_http()
        else:
            self._become_tcp()

    def from_callee(self, data: bytes) -> None:
        # The 408 of an HTTP server that has waited in vain is no greeting.
        self._lane.callee_speaks_first = not data.startswith(b"HTTP/")
        self._become_tcp(is_greeted=self._lane.callee_speaks_first)
        self._link.relay.from_callee(data)

    def caller_ended(self, ending: Ending) -> None:
        self._become_tcp()
        self._link.relay.caller_ended(ending)

    def callee_ended(self, ending: Ending) -> None:
        self._cancel_timer()
        self._link.hand_to(TcpRelay(self._link, self._lane.rules, self._link.encounter))
        self._link.callee.send(self._received)
        self._link.relay.callee_ended(ending)

    def rule_added(self, rule: ArmedRule) -> None:
        """It is hit when it speaks, as whatever it then turns out to be."""

    def rule_removed(self, rule: ArmedRule) -> None:
        """Nothing is held here."""

    def _become_http(self) -> None:
        self._cancel_timer()
        self._lane.callee_speaks_first = False
        self._link.hand_to(HttpRelay(self._link, self._lane, self._link.encounter))
        self._link.relay.from_caller(self._received)

    def _become_tcp(self, *, is_greeted: bool = False) -> None:
        if self._link.tap and (self._received or is_greeted):
            self._link.tap.miss(Gap.UNREAD)
        self._cancel_timer()
        self._link.hand_to(TcpRelay(self._link, self._lane.rules, self._link.encounter))
        self._reach_callee()
        if self._received:
            self._link.relay.from_caller(self._received)

    def _reach_callee(self) -> None:
        """Let the rules that waited for the protocol judge it as a new connection."""
        link, rules = self._link, self._lane.rules
        if link.callee.started or not link.callee.is_listening:
            return
        if refusal := link.encounter.meet(rules, Moment.CONNECTING):
            link.encounter.meet(rules, Moment.SENDING)  # The other rules draw as if it had been let in.
            disrupt(link, refusal)
        else:
            link.dial()

    def _set_timer(self, seconds: float, callback: Callable[[], None]) -> None:
        self._cancel_timer()
        self._timer = asyncio.get_running_loop().call_later(seconds, callback)

    def _cancel_timer(self) -> None:
        if self._timer is not None:
            self._timer.cancel()
            self._timer = None
