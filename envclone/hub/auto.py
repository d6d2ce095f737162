"""On a gRPC edge, or one with no declared protocol, a connection's first bytes choose HTTP/1, HTTP/2 or TCP."""

from envclone.faults.edge import Moment
from envclone.hub.http.relay import FIRST_LINE_SECONDS, SILENT_CALLER_SECONDS, HttpRelay
from envclone.hub.http.stream import REQUEST_START
from envclone.hub.http2.preface import is_http2
from envclone.hub.lane import Lane
from envclone.hub.link import Link
from envclone.hub.opening import Opening
from envclone.hub.peer import Ending
from envclone.hub.tcp import TcpRelay, disrupt
from envclone.hub.watch.records import Gap

# A whole request line is HTTP with any method. Part of one is kept waiting for the rest only if it starts like these.
METHODS = (
    *(b"GET ", b"HEAD ", b"POST ", b"PUT ", b"PATCH ", b"DELETE ", b"OPTIONS ", b"CONNECT ", b"TRACE ", b"QUERY "),
    *(b"PROPFIND ", b"PROPPATCH ", b"MKCOL ", b"COPY ", b"MOVE ", b"LOCK ", b"UNLOCK ", b"REPORT ", b"PURGE "),
)
MAX_FIRST_LINE = 64 << 10
TLS_HANDSHAKE = b"\x16\x03"


def is_http(first_bytes: bytes) -> bool | None:
    """None means that it is too early to tell."""
    if not REQUEST_START.match(first_bytes):
        return False
    if b"\n" in first_bytes:
        return True
    if not any(method.startswith(first_bytes[: len(method)]) for method in METHODS):
        return False
    return True if len(first_bytes) > MAX_FIRST_LINE else None


class Recogniser(Opening):
    """Has a link until either end speaks. The link was counted on arrival, which stands for a first request too."""

    def __init__(self, link: Link, lane: Lane) -> None:
        super().__init__(link, lane)
        # The callee may speak first, so it is dialled at once, unless a fault may have to keep this caller from it.
        if lane.callee_speaks_first or not any(armed.can_stop_requests for armed in link.rules):
            link.dial()
        else:
            self._set_timer(SILENT_CALLER_SECONDS, self._reach_callee)

    def from_caller(self, data: bytes) -> None:
        self._received += data
        verdict, is_preface = is_http(self._received), is_http2(self._received)
        if is_preface:
            self._become_http2()
        elif verdict is None or is_preface is None:
            self._set_timer(FIRST_LINE_SECONDS, self._become_tcp)
        elif verdict:
            self._become_http()
        else:
            self._become_tcp()

    def from_callee(self, data: bytes) -> None:
        if self._keeps_as_greeting(data):
            return
        # The 408 of an HTTP server that has waited in vain is no greeting.
        self._lane.callee_speaks_first = not data.startswith(b"HTTP/")
        self._become_tcp(is_greeted=self._lane.callee_speaks_first)
        self._link.relay.from_callee(data)

    def caller_ended(self, ending: Ending) -> None:
        self._become_tcp()
        self._link.relay.caller_ended(ending)

    def callee_ended(self, ending: Ending) -> None:
        self._cancel_timer()
        self._link.hand_to(TcpRelay(self._link, self._link.rules, self._link.encounter))
        self._link.callee.send(self._received)
        self._link.caller.send(self._greeting)
        self._link.relay.callee_ended(ending)

    def _become_http2(self) -> None:
        # A channel is opened long before it is used, and may never be. So it does not stand for its first call.
        calls, edge = self._lane.calls, self._lane.route.edge
        calls[edge] -= 1
        if not calls[edge]:
            del calls[edge]
        self._lane.callee_speaks_first = False
        super()._become_http2()

    def _become_http(self) -> None:
        self._cancel_timer()
        self._lane.callee_speaks_first = False
        self._link.hand_to(HttpRelay(self._link, self._lane, self._link.encounter))
        self._link.relay.from_caller(self._received)
        self._pass_greeting()

    def _become_tcp(self, *, is_greeted: bool = False) -> None:
        if self._link.tap and (self._received or is_greeted):
            self._link.tap.miss(Gap.UNREAD)
        self._cancel_timer()
        # Where nothing is declared, another plain protocol has no requests. TLS may have anything in it.
        may_hide = self._lane.route.protocol == "grpc" or self._received.startswith(TLS_HANDSHAKE)
        link = self._link
        link.hand_to(TcpRelay(link, link.rules, link.encounter, hides_from=self._lane if may_hide else None))
        self._reach_callee()
        if self._received:
            self._link.relay.from_caller(self._received)
        self._pass_greeting()

    def _reach_callee(self) -> None:
        """Let the rules that waited for the protocol judge it as a new connection."""
        link, rules = self._link, self._link.rules
        if link.callee.started or not link.callee.is_listening:
            return
        if refusal := link.encounter.meet(rules, Moment.CONNECTING):
            link.encounter.meet(rules, Moment.SENDING)  # The other rules draw as if it had been let in.
            disrupt(link, refusal)
        else:
            link.dial()
