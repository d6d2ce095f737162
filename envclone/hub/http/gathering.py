"""Waiting for the whole of a request's body, when a fault cannot be decided or carried out without it."""

from envclone.faults.edge import Exchange
from envclone.faults.rule import Match
from envclone.hub.ai.apis import api_of
from envclone.hub.ai.asking import is_for_tools
from envclone.hub.hits import ArmedRule
from envclone.hub.http.heads import RequestHead
from envclone.hub.link import Link
from envclone.hub.peer import Peer
from envclone.hub.rewriting.events import SERVER_SENT_EVENTS
from envclone.hub.rewriting.wrapping import MOST_BODY_BYTES, payload_of, with_header

CONTINUE = b"HTTP/1.1 100 Continue\r\n\r\n"


def is_needed(head: RequestHead, link: Link) -> bool:
    if head.content_length == 0:
        return False
    # A trace should show what was asked, also when the hub's answer would be quicker than the body.
    is_traced = link.trail is not None and head.content_length is not None and not head.expects_continue
    return any(
        (_needs_body(armed, head) or (is_traced and armed.can_stop_requests)) and _may_match(armed.rule.match, head)
        for armed in link.rules
    )


def _needs_body(armed: ArmedRule, head: RequestHead) -> bool:
    fault = armed.rule.fault
    if getattr(fault, "side", None) == "request":
        return True
    if head.method != "POST":
        return False
    may_be_mcp = SERVER_SENT_EVENTS in head.header(b"accept")
    if getattr(fault, "answers_calls", False) and (may_be_mcp or api_of(head.path, head.headers)):
        return True
    return is_for_tools(armed.rule) or (may_be_mcp and getattr(fault, "tells_tools_apart", False))


def _may_match(match: Match | None, head: RequestHead) -> bool:
    return match is None or Match(match.method, match.path).accepts(Exchange((), method=head.method, path=head.path))


class Gathering:
    """The request's bytes stay where they were received."""

    def __init__(self, head: RequestHead) -> None:
        self._head, self._body = head, head.body()
        self._payload, self._size = bytearray(), 0

    @property
    def payload(self) -> bytes | None:
        """Without chunks. None unless all of it came."""
        return bytes(self._payload) if self._body.finished else None

    def gather(self, received: bytearray, caller: Peer, *, may_prompt: bool) -> bool:
        """Return whether the wait is over. `may_prompt` is false while earlier requests are owed their replies."""
        head = self._head
        if (head.content_length or 0) > MOST_BODY_BYTES:
            return True
        payload, size = payload_of(self._body, received[head.size + self._size :])
        self._payload += payload
        self._size += size
        if self._body.finished or self._size > MOST_BODY_BYTES or caller.has_ended:
            return True
        if head.expects_continue and may_prompt:  # The hub has to ask for the body, and the callee then must not.
            plain = with_header(bytes(received[: head.size]), b"expect", None)
            received[: head.size], head.size = plain, len(plain)
            del head.headers[b"expect"]
            caller.send(CONTINUE)
        return False
