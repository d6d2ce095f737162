"""Relays HTTP/1 byte for byte, and reads along so that faults can act on single requests."""

import asyncio
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress

from envclone.faults.edge import Answer, Exchange, Moment, Swallow
from envclone.hub.hits import ArmedRule, Encounter, Hit
from envclone.hub.http.answers import encode_answer
from envclone.hub.http.bodies import BodyUntilClose, NotHttpError
from envclone.hub.http.call import Call, begin_call
from envclone.hub.http.heads import RequestHead, parse_reply, parse_request
from envclone.hub.http.stream import REPLY_START, REQUEST_START, MessageStream
from envclone.hub.lane import Lane
from envclone.hub.link import Link
from envclone.hub.peer import Ending
from envclone.hub.sinkhole import swallow
from envclone.hub.tcp import TcpRelay
from envclone.hub.watch.records import Gap
from envclone.hub.watch.tap import Copy

# The callee is dialled for the first request that it is to see, since an idle connection would block a server that
# takes one at a time. A caller that stays silent for this long may be waiting for the callee to speak.
SILENT_CALLER_SECONDS = 0.1
# Capital letters with no line break after this long are taken for some other protocol.
FIRST_LINE_SECONDS = 2.0
MAX_PIPELINED = 1024
MAX_BYTES_WAITING = 64 << 10


class HttpRelay:
    def __init__(self, link: Link, lane: Lane, opening: Encounter | None = None) -> None:
        """With an `opening`, the connection has been counted, and that stands for its first request."""
        self._link = link
        self._opening = opening
        self._lane = lane
        self._requests = MessageStream(REQUEST_START)
        self._replies = MessageStream(REPLY_START)
        self._head: RequestHead | None = None  # The next request, once parsed,
        self._call: Call | None = None  # and once recognised.
        self._unanswered: deque[Call] = deque()
        self._request_copy: Copy | None = None
        self._discarding_body = False
        self._saw_request = False
        self._is_http = False  # Either end has sent what looks like HTTP, even if h11 rejected it.
        self._retired = False
        self._timer: asyncio.TimerHandle | None = None
        self._set_timer(SILENT_CALLER_SECONDS, link.dial)

    def from_caller(self, data: bytes) -> None:
        self._requests.pending += data
        self._advance()

    def from_callee(self, data: bytes) -> None:
        self._replies.pending += data
        self._advance()

    def caller_ended(self, ending: Ending) -> None:
        if ending is Ending.RESET:
            self._retire()
            self._link.end_to_callee(ending)
        else:
            self._advance()

    def callee_ended(self, ending: Ending) -> None:
        # A callee may stop at any point once its caller has gone.
        if self._unanswered and self._replies.body is not None and not self._link.caller.has_ended:
            call = self._unanswered[0]
            if ending is Ending.FIN and isinstance(self._replies.body, BodyUntilClose):
                self._copy_reply(call, b"", is_last=True)
            elif call.copy:
                call.copy.break_off_reply()
        self._leave_http(rules=())  # No request can succeed here any more, so no fault can claim one.
        self._link.caller.end(ending)

    def rule_added(self, rule: ArmedRule) -> None:
        if not self._unanswered or self._link.caller.has_ended:
            return
        call = self._unanswered[0]
        if not call.has_lost_bytes and (hit := call.encounter.meet([rule], Moment.UNDER_WAY)):
            if isinstance(hit.action, Swallow):
                swallow(self._link, hit)
            else:
                hit.land()
                self._retire()
                self._link.reset()

    def rule_removed(self, rule: ArmedRule) -> None:
        hit = self._unanswered[0].disruption if self._unanswered else None
        if hit and hit.rule is rule:
            self._hang_up(Ending.RESET)

    def _advance(self) -> None:
        self._cancel_timer()
        try:
            while not self._retired and self._replies.pending and self._pass_reply():
                pass
            while not self._retired and self._requests.pending and self._pass_request():
                pass
        except NotHttpError:
            self._fall_back()
        if not self._retired:
            self._await_caller()

    def _await_caller(self) -> None:
        pending = self._requests.pending
        waiting_on_callee = bool(pending) and (self._call is not None or self._is_blocked())
        self._link.caller.set_relay_full(waiting_on_callee and len(pending) > MAX_BYTES_WAITING)
        if waiting_on_callee:
            return
        if self._link.caller.has_ended:
            if pending:
                self._link.to_callee(self._requests.take_all())
            self._link.end_to_callee(Ending.FIN)
        elif pending and b"\n" not in pending and not self._link.callee.started:
            self._set_timer(FIRST_LINE_SECONDS, self._fall_back)

    def _is_blocked(self) -> bool:
        unanswered = self._unanswered
        return bool(unanswered) and (unanswered[-1].must_be_answered_first or len(unanswered) >= MAX_PIPELINED)

    def _pass_request(self) -> bool:
        """Move the caller's next piece, and return whether that was possible."""
        if self._requests.body is not None:
            data = self._requests.take_body()
            if self._request_copy:
                self._request_copy.add_request(data, is_last=self._requests.body is None)
            if not self._discarding_body:
                self._link.to_callee(data)
            return True
        if self._is_blocked():
            return False
        if blank_lines := self._requests.take_blank_lines():
            self._link.to_callee(blank_lines)
            return True
        call = self._next_call()
        if call is None:
            return False
        hit = call.disruption
        if hit and self._unanswered:
            return False  # The requests ahead of it in the pipeline were not hit, and get their replies first.
        self._head = self._call = None
        self._discarding_body = False
        if self._link.tap:
            call.record_on(self._link.tap)
            self._request_copy = call.copy
            self._copy_request_start(call)
        if hit and not call.loses_reply:
            self._disrupt(call, hit)
        else:
            self._unanswered.append(call)
            self._link.to_callee(self._requests.take_message(call.head.size, call.head.body()))
        return True

    def _copy_request_start(self, call: Call) -> None:
        """Before a fault can discard it: the caller did send it."""
        if call.copy:
            head_size, body, pending = call.head.size, call.head.body(), self._requests.pending
            with suppress(NotHttpError):  # The relay meets the same flaw next.
                end = head_size + body.advance(pending[head_size:])
                call.copy.add_request(bytes(pending[:end]), is_last=body.finished, head_size=head_size)

    def _next_call(self) -> Call | None:
        if self._head is None and (head := self._requests.peek_head()):
            self._is_http = True
            self._head = parse_request(head)
            self._saw_request = True
        if self._head is not None and self._call is None:
            more_may_come = not self._link.caller.has_ended
            self._call = begin_call(
                self._head, self._requests.pending, self._lane, self._opening, more_may_come=more_may_come
            )
            self._opening = None
        return self._call

    def _disrupt(self, call: Call, hit: Hit) -> None:
        hit.land()
        if isinstance(hit.action, Answer):
            self._answer(call, hit.action.status)
        elif isinstance(hit.action, Swallow):
            self._retire()
            swallow(self._link, hit)
        else:
            self._retire()
            self._link.callee.abort()
            self._link.caller.end(Ending.RESET)

    def _answer(self, call: Call, status: int) -> None:
        head = call.head
        # After `Expect` there is no telling whether the body will come, and answers that nobody reads must not pile up.
        close = not head.keeps_alive or head.expects_continue or self._link.caller.congested
        self._link.caller.send(encode_answer(head, status, call.error(status), close=close), call.holds)
        if close:
            self._hang_up(Ending.FIN)
        else:
            self._discarding_body = True
            self._requests.body = head.body()
            self._requests.take(head.size)
            self._requests.take_body()

    def _pass_reply(self) -> bool:
        """Move the callee's next piece, and return whether that was possible."""
        if not self._unanswered:
            if not self._is_http and not self._replies.pending.startswith(b"HTTP/"):
                raise NotHttpError
            # What nobody asked for, such as a parting 408, is not traffic to hit. The caller's next request still is.
            self._is_http = True
            self._link.caller.send(self._replies.take_all())
            return False
        call = self._unanswered[0]
        if self._replies.body is not None:
            data = self._replies.take_body()
            self._copy_reply(call, data, is_last=self._replies.body is None)
            self._deliver(call, data + self._take_surplus())
            return True
        if blank_lines := self._replies.take_blank_lines():
            self._link.caller.send(blank_lines)
            return True
        head = self._replies.peek_head()
        if head is None:
            return False
        reply = parse_reply(head)
        if reply.opens_tunnel(call.head):
            self._open_tunnel(call, self._replies.take(len(head)))
        elif reply.status < 200:
            self._link.caller.send(self._replies.take(len(head)), call.holds)
        else:
            data = self._replies.take_message(len(head), reply.body(call.head))
            call.note_status(reply.status)
            self._copy_reply(call, data, is_last=self._replies.body is None, head_size=len(head))
            self._deliver(call, data + self._take_surplus())
        return True

    def _copy_reply(self, call: Call, data: bytes, *, is_last: bool, head_size: int = 0) -> None:
        if call.copy and not call.disruption:
            call.copy.add_reply(data, is_last=is_last, head_size=head_size)

    def _take_surplus(self) -> bytes:
        """What came with a finished reply must leave with it. Clients drop it then, but later take it for a reply."""
        if self._replies.body is not None:
            return b""
        return self._replies.take_all() if len(self._unanswered) == 1 else self._replies.take_blank_lines()

    def _deliver(self, call: Call, data: bytes) -> None:
        is_complete = self._replies.body is None
        if hit := call.disruption:
            hit.land()
            if is_complete:
                self._hang_up(Ending.RESET)
            return
        self._link.caller.send(data, call.holds)
        if is_complete:
            self._unanswered.popleft()

    def _open_tunnel(self, call: Call, reply_head: bytes) -> None:
        self._deliver(call, reply_head)
        if not self._retired:
            if self._link.tap:  # After `Upgrade: h2c` or CONNECT it is still requests that follow.
                is_websocket = call.head.header(b"upgrade").lower() == "websocket"
                self._link.tap.miss(Gap.UPGRADED if is_websocket else Gap.UNREAD)
            call.encounter.become_connection()
            self._leave_http(self._lane.rules, call.encounter)

    def _fall_back(self) -> None:
        if self._link.tap:
            self._link.tap.miss(Gap.UNREAD)
        if not self._saw_request and self._opening is None:
            self._lane.calls[self._lane.route.edge] += 1
        if self._unanswered and self._replies.pending and (hit := self._unanswered[0].disruption):
            hit.land()  # A reply that cannot be read can still be lost.
        self._leave_http(self._lane.rules, lapsed=self._is_http)

    def _leave_http(
        self, rules: Sequence[ArmedRule], encounter: Encounter | None = None, *, lapsed: bool = False
    ) -> None:
        """Go on as a plain connection, starting with the bytes that were kept back."""
        if self._retired:
            return
        if self._unanswered and self._unanswered[0].has_lost_bytes:
            self._hang_up(Ending.RESET)
            return
        if self._discarding_body and self._requests.body is not None:
            self._hang_up(Ending.FIN)
            return
        link = self._link
        self._retire()
        link.encounter = encounter or link.encounter
        link.hand_to(TcpRelay(link, rules, link.encounter, lapsed=lapsed))
        if self._replies.pending:
            link.relay.from_callee(self._replies.take_all())
        if self._requests.pending:
            link.relay.from_caller(self._requests.take_all())
        if link.callee.is_listening and link.caller.is_listening:
            link.dial()
        if link.caller.has_ended:
            link.relay.caller_ended(Ending.FIN)

    def _hang_up(self, ending: Ending) -> None:
        self._retire()
        self._link.hang_up(ending)

    def _retire(self) -> None:
        self._retired = True
        self._cancel_timer()
        self._link.hand_to(TcpRelay(self._link, (), Encounter(Exchange(()))))
        self._link.caller.set_relay_full(False)

    def _set_timer(self, seconds: float, callback: Callable[[], None]) -> None:
        self._timer = asyncio.get_running_loop().call_later(seconds, callback)

    def _cancel_timer(self) -> None:
        if self._timer is not None:
            self._timer.cancel()
            self._timer = None
