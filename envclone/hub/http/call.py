"""One request, from when the hub has recognised it until its reply has passed."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property

from envclone.faults.edge import Answer, Delay, DropReply, Exchange, Moment
from envclone.hub.ai.asking import Asking
from envclone.hub.aws.calls import AwsCall, body_size_to_read, hides_parameters, recognise
from envclone.hub.aws.errors import aws_answer
from envclone.hub.aws.resources import products_named, products_possible
from envclone.hub.delay_line import Hold
from envclone.hub.hits import ArmedRule, Encounter, Hit
from envclone.hub.http.answers import encode_answer, with_retry_after
from envclone.hub.http.bodies import NotHttpError
from envclone.hub.http.gathering import Gathering
from envclone.hub.http.heads import RequestHead
from envclone.hub.http.rewritten import rewritten_request
from envclone.hub.http.stream import HEAD_END
from envclone.hub.http.twin import Twin
from envclone.hub.lane import Lane
from envclone.hub.link import Link
from envclone.hub.pacing import Pace, Toward, paces
from envclone.hub.peer import Peer
from envclone.hub.rewriting.editor import Editor
from envclone.hub.rewriting.events import SERVER_SENT_EVENTS
from envclone.hub.watch.tap import Copy
from envclone.hub.watch.trail import Traced


class Call:
    copy: Copy | None = None
    traced: Traced | None = None
    twin: Twin | None = None
    _late_delays: Sequence[ArmedRule] = ()

    def __init__(
        self,
        head: RequestHead,
        aws: AwsCall | None,
        lane: Lane,
        link: Link,
        opening: Encounter | None,
        body: Gathering | None,
    ) -> None:
        """Count the request, and let each rule draw on it, unless its connection's `opening` has seen to that."""
        self.head = head
        self._aws, self._body = aws, body
        self._products = products = products_named(aws, lane.aws_resources) if aws else []
        self._example = None if aws else lane.operations.note(head.method, head.path, head.query)
        edges = (*((lane.route.caller, product) for product in products), *lane.route.edges)
        operation = aws.operation if aws else None
        is_clocked = link.rules or lane.route.caller == "workload"
        item = lane.item_clock.note(head.headers.get(b"traceparent")) if is_clocked else None
        exchange = Exchange(edges, Moment.SENDING, True, head.method, head.path, operation, item=item)
        self.encounter = Encounter(self.asking.described(exchange) if link.rules and not aws else exchange)
        if opening is None:
            lane.calls[edges[0]] += 1
        else:
            self.encounter.keep_draws_of(opening)
        self._disruption = self.encounter.meet(link.rules, Moment.SENDING) if link.rules else None
        if body and not aws:
            self.asking.meet_tool_rules(self.encounter, link.rules)
        if aws and link.rules and hides_parameters(head, aws):
            possible = tuple((lane.route.caller, product) for product in products_possible(aws, lane.aws_resources))
            for armed in link.rules:
                armed.escaped += armed.may_have_missed(self.encounter.exchange, possible)
        if self.encounter.repeats:
            self.twin = Twin(self.encounter.repeats, head, lane, link.destination)

    @cached_property
    def asking(self) -> Asking:
        head, body = self.head, self._body
        return Asking(head.method, head.path, head.query, head.headers, body.payload if body else b"")

    @property
    def disruption(self) -> Hit | None:
        """The hit that decides its fate, unless that rule was lifted before it could act."""
        hit = self._disruption
        return hit if hit and (hit.landed or hit.rule.in_force) else None

    @property
    def loses_reply(self) -> bool:
        return (hit := self.disruption) is not None and isinstance(hit.action, DropReply)

    @property
    def is_subscription(self) -> bool:
        """Its reply has no end to wait for."""
        return self.head.method == "GET" and self.head.header(b"accept") == SERVER_SENT_EVENTS

    @property
    def has_lost_bytes(self) -> bool:
        return self._disruption is not None and self._disruption.landed

    @property
    def must_be_answered_first(self) -> bool:
        """Whether the meaning of the caller's next bytes depends on what becomes of this request."""
        return self.head.may_open_tunnel or self.loses_reply

    @property
    def holds(self) -> list[Hold]:
        if self._late_delays:
            self.encounter.meet([armed for armed in self._late_delays if armed.in_force], Moment.SENDING)
            self._late_delays = ()
        return [Hold(hit, hit.action.seconds) for hit in self.encounter.delays if isinstance(hit.action, Delay)]

    @property
    def head_holds(self) -> list[Hold]:
        return [hold for hold in self.holds if not _spares_head(hold)]

    def delay_from_now(self, rule: ArmedRule) -> None:
        """The rule draws when the callee next speaks, or idle streams would use up its `first`."""
        self._late_delays = [*(armed for armed in self._late_delays if armed.in_force), rule]

    def paces(self, toward: Toward) -> Sequence[Pace]:
        return paces(self.encounter, toward) if self.encounter.paces else ()

    def record_on(self, link: Link, received: bytearray) -> None:
        """Before a fault can discard what has been `received` of it: the caller did send that."""
        self.copy = link.tap.begin(self._aws, self._products) if link.tap else None
        self.traced = link.trail.begin(self.encounter) if link.trail else None
        if not (self.copy or self.traced):
            return
        is_stopped, body, head_size = self.disruption and not self.loses_reply, self.head.body(), self.head.size
        if self.copy and is_stopped:
            self.copy.forgo_reply()
        with suppress(NotHttpError):  # The relay meets the same flaw next.
            start = bytes(received[: head_size + body.advance(received[head_size:])])
            if self.copy:
                self.copy.add_request(start, is_last=body.finished, head_size=head_size)
            if self.traced and is_stopped:
                self.traced.add_request(start)

    def editor(self, side: str) -> Editor:
        is_for_model = side == "reply" and self.asking.model_api is not None
        return Editor(self.encounter, side, is_aws=self._aws is not None, is_for_model=is_for_model)

    def rewritten(self, request: bytes) -> bytes:
        """What the callee gets of the request's first bytes."""
        editor = self.editor("request")
        body = self._body.payload if self._body else b"" if self.head.body().finished else None
        request = rewritten_request(editor, self.head, request, body, reads_reply=bool(self.editor("reply").edits))
        if self.copy and any(hit.landed for hit, _ in editor.edits):
            self.copy.finish()  # The reply will be to what the caller never asked.
        return request

    def send(self, caller: Peer, data: bytes, *, has_head: bool, is_last: bool, surplus: bytes = b"") -> None:
        """Give the caller the next bytes of the final reply."""
        holds, paces = self.holds, self.paces(Toward.CALLER)
        if self.traced:
            self.traced.add_reply(data, is_last=is_last)
        end = HEAD_END.search(data) if has_head and holds and any(map(_spares_head, holds)) else None
        first_holds = self.head_holds if end else holds
        if self.twin and has_head:
            self.twin.original_answered(first_holds, caller.flush)
        if end:
            caller.send(data[: end.end()], first_holds, paces)
        caller.send((data[end.end() :] if end else data) + surplus, holds, paces)

    def note_status(self, status: int) -> None:
        if self._example:
            self._example.statuses.add(status)

    def encode(self, answer: Answer, *, close: bool) -> bytes:
        status, content = aws_answer(self._aws, answer) if self._aws else self.asking.answer(answer)
        return encode_answer(self.head, status, with_retry_after(content, answer.retry_after), close=close)


def _spares_head(hold: Hold) -> bool:
    return isinstance(action := hold.hit.action, Delay) and action.spares_head


def begin_call(
    head: RequestHead, received: bytearray, lane: Lane, link: Link, opening: Encounter | None, body: Gathering | None
) -> Call | None:
    """Return None while an AWS call has yet to send the body that names its resource."""
    if lane.route.protocol != "aws":
        return Call(head, None, lane, link, opening, body)
    end = head.size + body_size_to_read(head)
    if len(received) < end and not link.caller.has_ended:
        return None
    return Call(head, recognise(head, bytes(received[head.size : end])), lane, link, None, body)
