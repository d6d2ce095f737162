"""One request on an HTTP/2 connection, and what the faults do to it. None of it touches another stream."""

from collections.abc import Sequence
from functools import partial
from typing import Protocol

from envclone.faults.edge import Answer, Break, Delay, DropReply, Moment, Swallow
from envclone.hub.delay_line import Hold
from envclone.hub.hits import ArmedRule, Encounter, Hit
from envclone.hub.http2 import grpc
from envclone.hub.http2.cutting import Cutter, Stop
from envclone.hub.http2.frames import CANCEL, INTERNAL_ERROR, NO_ERROR, REFUSED_STREAM, Data, Head, Piece, Reset
from envclone.hub.http2.reach import cuts_calls_off, intent, is_total
from envclone.hub.http2.repeat import Opener, Repetition
from envclone.hub.http2.request import Request
from envclone.hub.http2.side import Side
from envclone.hub.http2.stream import Stream
from envclone.hub.lane import Lane
from envclone.hub.pacing import Toward, paces

BROKEN = "Connection reset (injected by envclone)"
CALLEE_GONE = "The callee's connection has ended"


class Connection(Protocol):
    """What a call asks of its relay."""

    @property
    def open_to_callee(self) -> Opener: ...

    def forget(self, call: "Call") -> None: ...

    def note_missed(self, hit: Hit) -> None: ...

    def doom(self) -> None: ...


class Call:
    def __init__(self, connection: Connection, lane: Lane, caller: Side, stream_id: int, head: Head) -> None:
        self._connection = connection
        self._request = request = Request(head)
        self._example = None if request.is_grpc else lane.operations.note(request.method, request.path, request.query)
        self.caller = Stream(caller, stream_id, self._from_caller, partial(connection.forget, self))
        self.caller.has_ended = head.is_last
        self.callee: Stream | None = None
        self._encounter = Encounter(request.exchange(lane.route.edges, lane.item_clock))
        self._cutter = Cutter(self._encounter.cuts, request.asking)
        self._loss: Hit | None = None  # A `Swallow` or a `DropReply`.
        self._repetition: Repetition | None = None
        self._late_delays: list[ArmedRule] = []
        self._reply_has_begun = self._reply_has_ended = False

    @property
    def is_owed_something(self) -> bool:
        """Whether it can do without the callee: all of its reply is in the hub, or it is to meet silence."""
        return (self.caller.is_finished and self.caller.is_waiting) or self._is_swallowed

    def begin(self, head: Head, rules: list[ArmedRule]) -> None:
        hit = self._encounter.meet(rules, Moment.SENDING) if rules else None
        if hit and isinstance(hit.action, Break):
            self._break(hit)
            return
        if hit and isinstance(hit.action, Answer) and self._answer(hit, hit.action):
            return
        if hit and isinstance(hit.action, Swallow | DropReply):
            self._loss = hit
        if not self._is_swallowed:
            if rules:
                self._note_unread(rules)
            self.callee = self._connection.open_to_callee(self._from_callee)
            if self.callee is None:
                self.caller.reset(REFUSED_STREAM)
                return
            self.caller.partner, self.callee.partner = self.callee, self.caller
        if repeats := self._encounter.repeats:
            self._repetition = Repetition(repeats, self._connection.open_to_callee, self._connection.note_missed)
        self._from_caller(head)

    def rule_added(self, rule: ArmedRule) -> None:
        if self.caller.wrote_last or self._is_swallowed:
            return
        if isinstance(intent(rule, self._encounter.exchange), Delay):
            self._late_delays.append(rule)  # It draws when the callee speaks, or idle streams would use up `first`.
        elif hit := self._encounter.meet([rule], Moment.UNDER_WAY):
            if isinstance(hit.action, Break):
                self._break(hit)
            elif isinstance(hit.action, Swallow) and not (self._loss and self._loss.landed):
                self._loss = hit
        self._note_unread(())

    def rule_removed(self, rule: ArmedRule) -> None:
        self._encounter.forget(rule)
        self._late_delays = [armed for armed in self._late_delays if armed is not rule]
        if self._loss and self._loss.rule is rule:
            has_lost_bytes, self._loss = self._loss.landed, None
            if has_lost_bytes or (self.callee and self.callee.is_closed and not self._reply_has_ended):
                self.interrupt()

    def abandon_copy(self) -> None:
        if self._repetition:
            self._repetition.abandon()

    def interrupt(self, reason: str = BROKEN) -> None:
        """End it now, the way that it would end for the caller if the connection were lost."""
        self.caller.discard_waiting()
        self._reply_has_begun = self.caller.wrote_head
        self._end(self._broken_ending(reason), ())

    @property
    def _is_swallowed(self) -> bool:
        return self._loss is not None and isinstance(self._loss.action, Swallow)

    @property
    def _holds(self) -> list[Hold]:
        if self._late_delays:
            self._encounter.meet(self._late_delays, Moment.SENDING)
            self._late_delays = []
        return [Hold(hit, hit.action.seconds) for hit in self._encounter.delays if isinstance(hit.action, Delay)]

    def _holds_for(self, piece: Piece) -> list[Hold]:
        if not isinstance(piece, Head) or self._reply_has_begun:
            return self._holds
        return [hold for hold in self._holds if not getattr(hold.hit.action, "spares_head", False)]

    def _note_unread(self, rules: Sequence[ArmedRule]) -> None:
        """The hub reads no bodies here, so it can neither rewrite one nor tell which tool it calls."""
        for hit in self._encounter.rewrites:
            self._connection.note_missed(hit)
        if not self._request.is_grpc:
            self._request.asking.meet_tool_rules(self._encounter, rules)

    def _from_caller(self, piece: Piece) -> None:
        if isinstance(piece, Reset):
            self._let_callee_go(piece.code)
        elif self._loss and self._is_swallowed:
            self._loss.land()
        elif self.callee:
            if self._repetition:
                self._repetition.keep(piece)
            self.callee.send(piece, (), paces(self._encounter, Toward.CALLEE))

    def _from_callee(self, piece: Piece) -> None:
        if self._reply_has_ended:
            if self.caller.is_finished:
                self.caller.send(piece)  # A reset, which tells the caller to stop sending.
            return
        self._reply_has_ended = piece.is_last
        if isinstance(piece, Head) and not self._request.is_grpc and (status := piece.status) >= 200:
            piece = self._cutter.expect_plain_body(piece, status)
            if self._example:
                self._example.statuses.add(status)
        if self._repetition and piece.is_last and not isinstance(piece, Reset):
            # The end waits for the copy. A caller that had it could hang up, and take the copy with it.
            self._let_callee_go(CANCEL)
            self._repetition.run(partial(self._reply, piece))
        else:
            self._reply(piece)

    def _reply(self, piece: Piece) -> None:
        if (loss := self._loss) and (self._is_swallowed or loss.landed or not isinstance(piece, Reset)):
            loss.land()
            if piece.is_last and not self._is_swallowed:
                self.interrupt()
            return
        cut = None
        if isinstance(piece, Data) and (cut := self._cutter.cut(piece.body)):
            piece = Data(piece.body[: cut.size])
        holds, self._reply_has_begun = self._holds_for(piece), True
        if not cut or cut.size:
            self.caller.send(piece, holds, paces(self._encounter, Toward.CALLER))
        if cut:
            self._end(self._ending_of(cut), self._holds)

    def _answer(self, hit: Hit, answer: Answer) -> bool:
        try:
            *pieces, last = self._request.reply_for(answer)
        except ValueError:
            self._connection.note_missed(hit)
            return False
        hit.land()
        for piece in pieces:
            self.caller.send(piece, self._holds_for(piece), paces(self._encounter, Toward.CALLER))
        self._end(last, self._holds_for(last))
        return True

    def _break(self, hit: Hit) -> None:
        hit.land()
        if not cuts_calls_off(hit.rule, self._encounter.exchange):
            self.caller.reset(REFUSED_STREAM)
        elif is_total(hit.rule):
            self._connection.doom()  # It spares no call, so the connection itself can break.
        else:
            self.interrupt()

    def _broken_ending(self, reason: str = BROKEN) -> Piece:
        # A reset stream would be INTERNAL to a gRPC client, and a lost connection is UNAVAILABLE.
        if self._request.is_grpc:
            return grpc.trailers("UNAVAILABLE", reason, has_begun=self._reply_has_begun)
        return Reset(INTERNAL_ERROR)

    def _ending_of(self, cut: Stop) -> Piece:
        if cut.last_event is None:
            return grpc.trailers("INTERNAL", has_begun=True) if cut.is_error else self._broken_ending()
        return grpc.trailers("OK", has_begun=True) if self._request.is_grpc else Data(cut.last_event, is_last=True)

    def _end(self, last: Piece, holds: Sequence[Hold]) -> None:
        self._reply_has_ended, self._loss = True, None
        self._let_callee_go(CANCEL)
        self.caller.send(last, holds, paces(self._encounter, Toward.CALLER))
        # Some HTTP clients take this for a failure, so they are left to finish their upload.
        if self._request.is_grpc and not self.caller.has_ended:
            self.caller.send(Reset(NO_ERROR))

    def _let_callee_go(self, code: int) -> None:
        if self.callee:
            self.callee.reset(code)
        if self._repetition:
            self._repetition.cancel()
