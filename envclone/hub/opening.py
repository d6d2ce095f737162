"""The first bytes of a connection that may be HTTP/2, whichever end sends them."""

import asyncio
from collections.abc import Callable

from envclone.hub.hits import ArmedRule
from envclone.hub.http.relay import FIRST_LINE_SECONDS, SILENT_CALLER_SECONDS, HttpRelay
from envclone.hub.http2.preface import is_greeting, is_http2
from envclone.hub.lane import Lane
from envclone.hub.link import Link
from envclone.hub.peer import Ending

MAX_GREETING = 64 << 10


class Opening:
    """Has a link until the caller speaks. It holds an HTTP/2 server's greeting, which the hub will have to rewrite."""

    def __init__(self, link: Link, lane: Lane) -> None:
        self._link = link
        self._lane = lane
        self._received = b""
        self._greeting = b""
        self._timer: asyncio.TimerHandle | None = None

    def rule_added(self, rule: ArmedRule) -> None:
        """It is hit when it speaks, as whatever it then turns out to be."""

    def rule_removed(self, rule: ArmedRule) -> None:
        """No fault holds anything here."""

    def _keeps_as_greeting(self, data: bytes) -> bool:
        if is_kept := is_greeting(self._greeting or data) and len(self._greeting) < MAX_GREETING:
            self._greeting += data
        return is_kept

    def _pass_greeting(self) -> None:
        if self._greeting:
            self._link.relay.from_callee(self._greeting)

    def _become_http2(self) -> None:
        from envclone.hub.http2.relay import relay_http2  # Most clones never need it, nor hpack's tables.

        self._cancel_timer()
        relay_http2(self._link, self._lane, self._received, self._greeting)

    def _set_timer(self, seconds: float, callback: Callable[[], None]) -> None:
        self._cancel_timer()
        self._timer = asyncio.get_running_loop().call_later(seconds, callback)

    def _cancel_timer(self) -> None:
        if self._timer is not None:
            self._timer.cancel()
            self._timer = None


class HttpOpening(Opening):
    """On an `http` edge, all that is not HTTP/2 is for the HTTP/1 relay to make sense of."""

    def __init__(self, link: Link, lane: Lane) -> None:
        super().__init__(link, lane)
        self._set_timer(SILENT_CALLER_SECONDS, link.dial)

    def from_caller(self, data: bytes) -> None:
        self._received += data
        verdict = is_http2(self._received)
        if verdict is None:
            self._set_timer(FIRST_LINE_SECONDS, self._become_http)
        elif verdict:
            self._become_http2()
        else:
            self._become_http()

    def from_callee(self, data: bytes) -> None:
        if not self._keeps_as_greeting(data):
            self._become_http()
            self._link.relay.from_callee(data)

    def caller_ended(self, ending: Ending) -> None:
        self._become_http()
        self._link.relay.caller_ended(ending)

    def callee_ended(self, ending: Ending) -> None:
        self._become_http()
        self._link.relay.callee_ended(ending)

    def _become_http(self) -> None:
        self._cancel_timer()
        self._link.hand_to(HttpRelay(self._link, self._lane))
        if self._received:
            self._link.relay.from_caller(self._received)
        self._pass_greeting()
