"""Relays HTTP/1 byte for byte, and reads along so that faults can act on single requests."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import replace

from envclone.faults.edge import Answer, Exchange, Moment, Swallow
from envclone.hub.hits import ArmedRule, Encounter, Hit
from envclone.hub.http.bodies import NotHttpError
from envclone.hub.http.call import Call, begin_call
from envclone.hub.http.gathering import Gathering, is_needed
from envclone.hub.http.heads import RequestHead, parse_request
from envclone.hub.http.replies import Replies
from envclone.hub.http.stream import REQUEST_START, MessageStream
from envclone.hub.lane import Lane
from envclone.hub.link import Link
from envclone.hub.pacing import Toward
from envclone.hub.peer import Ending
from envclone.hub.sinkhole import swallow
from envclone.hub.tcp import TcpRelay
from envclone.hub.watch.records import Gap

# The callee is dialled for the first request that it is to see, since an idle connection would block a server that
# takes one at a time. A caller that stays silent for this long may be waiting for the callee to speak.
SILENT_CALLER_SECONDS = 0.1
# Capital letters with no line break after this long are taken for some other protocol.
FIRST_LINE_SECONDS = 2.0
MAX_PIPELINED = 1024
MAX_BYTES_WAITING = 64 << 10
# After these upgrades the same callee gets more requests. Those in a CONNECT tunnel are for somebody else.
STILL_HTTP = ("h2", "http/", "tls/")


class HttpRelay:
    def __init__(self, link: Link, lane: Lane, opening: Encounter | None = None) -> None:
        """With an `opening`, the connection has been counted, and that stands for its first request."""
        self._link = link
        self._opening = opening
        self._lane = lane
        self._requests = MessageStream(REQUEST_START)
        self._replies = Replies(link.caller, self._hang_up, self._open_tunnel)
        self._head: RequestHead | None = None  # The next request, once parsed,
        self._body: Gathering | None = None  # while a fault waits for its body,
        self._call: Call | None = None  # and once recognised.
        self._sending: Call | None = None  # The request whose body is passing.
        self._unanswered = self._replies.unanswered
        self._discarding_body = False
        self._saw_request = False
        self._retired = False
        self._timer: asyncio.TimerHandle | None = None
        self._set_timer(SILENT_CALLER_SECONDS, link.dial)

    def from_caller(self, data: bytes) -> None:
        self._requests.pending += data
        self._advance()

    def from_callee(self, data: bytes) -> None:
        self._replies.stream.pending += data
        self._advance()

    def caller_ended(self, ending: Ending) -> None:
        if ending is Ending.RESET:
            self._retire()
            self._link.end_to_callee(ending)
        else:
            self._advance()

    def callee_ended(self, ending: Ending) -> None:
        if not self._link.caller.has_ended:  # A callee may stop at any point once its caller has gone.
            self._replies.callee_ended(ending)
        self._replies.release(ending)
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
        elif rule.alters(replace(call.encounter.exchange, moment=Moment.UNDER_WAY)):
            for waiting in self._unanswered:
                waiting.encounter.meet([rule], Moment.UNDER_WAY)
            self._replies.reconsider()
        elif rule.delays(call.encounter.exchange):
            for waiting in self._unanswered:
                waiting.delay_from_now(rule)

    def rule_removed(self, rule: ArmedRule) -> None:
        hit = self._unanswered[0].disruption if self._unanswered else None
        if hit and hit.rule is rule:
            self._hang_up(Ending.RESET)
            return
        self._replies.rule_removed()
        if self._body:
            self._advance()

    def _advance(self) -> None:
        self._cancel_timer()
        try:
            while not self._retired and self._replies.stream.pending and self._replies.pass_next():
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
        if self._requests.body is not None and self._sending:
            data = self._requests.take_body()
            if self._sending.copy:
                self._sending.copy.add_request(data, is_last=self._requests.body is None)
            if not self._discarding_body:
                self._forward(self._sending, data)
            elif self._sending.traced:
                self._sending.traced.add_request(data)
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
        self._head = self._body = self._call = None
        self._sending, self._discarding_body = call, False
        call.record_on(self._link, self._requests.pending)
        if hit and not call.loses_reply:
            self._disrupt(call, hit)
        else:
            self._unanswered.append(call)
            data = self._requests.take_message(call.head.size, call.head.body())
            self._forward(call, call.rewritten(data) if call.encounter.rewrites else data)
        return True

    def _forward(self, call: Call, data: bytes) -> None:
        if call.traced:
            call.traced.add_request(data)
        self._link.to_callee(data, (), call.paces(Toward.CALLEE))
        if call.twin:
            call.twin.add(data, is_last=self._requests.body is None)

    def _next_call(self) -> Call | None:
        if self._head is None and (head := self._requests.peek_head()):
            self._replies.is_http = True
            self._head = parse_request(head)
            self._saw_request = True
        if self._head is None or self._call is not None:
            return self._call
        link, pending = self._link, self._requests.pending
        if link.rules and is_needed(self._head, link):
            self._body = self._body or Gathering(self._head)
            if not self._body.gather(pending, link.caller, may_prompt=not self._unanswered):
                return None
        else:
            self._body = None
        self._call = begin_call(self._head, pending, self._lane, link, self._opening, self._body)
        self._opening = None
        return self._call

    def _disrupt(self, call: Call, hit: Hit) -> None:
        hit.land()
        if isinstance(hit.action, Answer):
            self._answer(call, hit.action)
        elif isinstance(hit.action, Swallow):
            self._retire()
            swallow(self._link, hit)
        else:
            self._retire()
            self._link.callee.abort()
            self._link.caller.end(Ending.RESET)

    def _answer(self, call: Call, answer: Answer) -> None:
        head = call.head
        # After `Expect` there is no telling whether the body will come, and answers that nobody reads must not pile up.
        close = not head.keeps_alive or head.expects_continue or self._link.caller.congested
        call.twin = None  # The callee gets no copy either.
        call.send(self._link.caller, call.encode(answer, close=close), has_head=True, is_last=True)
        if close:
            self._hang_up(Ending.FIN)
        else:
            self._discarding_body = True
            self._requests.body = head.body()
            self._requests.take(head.size)
            self._requests.take_body()

    def _open_tunnel(self, call: Call) -> None:
        upgrade = call.head.header(b"upgrade").lower()
        if self._link.tap:  # After `Upgrade: h2c` or CONNECT it is still requests that follow.
            self._link.tap.miss(Gap.UPGRADED if upgrade == "websocket" else Gap.UNREAD)
        call.encounter.become_connection()
        self._leave_http(self._link.rules, call.encounter, hides_requests=any(name in upgrade for name in STILL_HTTP))

    def _fall_back(self) -> None:
        self._replies.release(None)
        if self._link.tap:
            self._link.tap.miss(Gap.UNREAD)
        if not self._saw_request and self._opening is None:
            self._lane.calls[self._lane.route.edge] += 1
        if self._unanswered and self._replies.stream.pending and (hit := self._unanswered[0].disruption):
            hit.land()  # A reply that cannot be read can still be lost.
        self._leave_http(self._link.rules, hides_requests=self._replies.is_http or self._lane.route.speaks_http)

    def _leave_http(
        self, rules: Sequence[ArmedRule], encounter: Encounter | None = None, *, hides_requests: bool = False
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
        link.hand_to(TcpRelay(link, rules, link.encounter, hides_from=self._lane if hides_requests else None))
        if self._replies.stream.pending:
            link.relay.from_callee(self._replies.stream.take_all())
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
