"""The callee's side of an HTTP/1 connection: each reply is matched to its request, and meets that one's faults."""

from collections import deque
from collections.abc import Callable
from copy import deepcopy

from envclone.faults.edge import EndStream
from envclone.hub.cuts import bytes_allowed
from envclone.hub.http.bodies import Body, BodyUntilClose, NotHttpError
from envclone.hub.http.call import Call
from envclone.hub.http.early_end import EarlyEnd
from envclone.hub.http.heads import ReplyHead, parse_reply
from envclone.hub.http.rewritten import RewrittenReply
from envclone.hub.http.stream import REPLY_START, MessageStream
from envclone.hub.pacing import Toward
from envclone.hub.peer import Ending, Peer
from envclone.hub.rewriting.wrapping import UnreadableError


class Replies:
    def __init__(self, caller: Peer, hang_up: Callable[[Ending], None], open_tunnel: Callable[[Call], None]) -> None:
        self.stream = MessageStream(REPLY_START)
        self.unanswered: deque[Call] = deque()
        self.is_http = False  # Either end has sent what looks like HTTP, even if h11 rejected it.
        self._caller = caller
        self._hang_up, self._open_tunnel = hang_up, open_tunnel
        self._head: ReplyHead | None = None  # Of the latest reply.
        self._early_end: EarlyEnd | None = None
        self._rewritten: RewrittenReply | None = None

    def pass_next(self) -> bool:
        """Move the callee's next piece, and return whether that was possible."""
        stream = self.stream
        if not self.unanswered:
            if not self.is_http and not stream.pending.startswith(b"HTTP/"):
                raise NotHttpError
            # What nobody asked for, such as a parting 408, is not traffic to hit. The caller's next request still is.
            self.is_http = True
            self._caller.send(stream.take_all())
            return False
        call = self.unanswered[0]
        if stream.body is not None:
            self._deliver(call, stream.take_body())
            return True
        if blank_lines := stream.take_blank_lines():
            self._caller.send(blank_lines)
            return True
        head = stream.peek_head()
        if head is None:
            return False
        self._pass_head(call, parse_reply(head), len(head))
        return True

    def reconsider(self) -> None:
        """A new fault has met the reply that is under way."""
        call, head, body = self.unanswered[0], self._head, self.stream.body
        if head is None or body is None:
            return
        if self._rewritten is None and (editor := call.editor("reply")).edits:
            self._rewritten = RewrittenReply(editor, call.head, head, under_way=body)
        if self._rewritten:
            head, body = self._rewritten.head, self._rewritten.sent_body
        if body is not None and self._early_end is None:
            self._early_end = _early_end(call, head, body)

    def rule_removed(self) -> None:
        if self._rewritten and not self._rewritten.editor.edits and self.stream.body is not None:
            self._deliver(self.unanswered[0], b"")

    def release(self, ending: Ending | None) -> None:
        """No more of the reply will be read, so the caller gets what was held for a rewrite."""
        rewritten, self._rewritten = self._rewritten, None
        if rewritten is None or self.unanswered[0].disruption:
            return
        if ending is Ending.FIN and isinstance(self.stream.body, BodyUntilClose):
            piece = rewritten.feed(b"", 0, is_last=True)
        else:
            piece = rewritten.release(is_awaited=not self._caller.has_ended)
        self._send(self.unanswered[0], *piece)

    def callee_ended(self, ending: Ending) -> None:
        """Tell the record whether that completed the reply or broke it off."""
        if not self.unanswered or self.stream.body is None or not (copy := (call := self.unanswered[0]).copy):
            return
        if ending is Ending.FIN and isinstance(self.stream.body, BodyUntilClose):
            if not call.disruption:
                copy.add_reply(b"", is_last=True)
        elif not any(hit.landed for hit in call.encounter.paces):  # A callee may give up on a slow reader.
            copy.break_off_reply()

    def _pass_head(self, call: Call, head: ReplyHead, size: int) -> None:
        if head.opens_tunnel(call.head):
            self._pass_tunnel_head(call, self.stream.take(size))
        elif head.status < 200:
            self._caller.send(self.stream.take(size), call.head_holds, call.paces(Toward.CALLER))
        else:
            data = self.stream.take_message(size, head.body(call.head))
            call.note_status(head.status)
            self._head, self._early_end = head, None
            if call.encounter.rewrites and (editor := call.editor("reply")).edits:
                self._rewritten = RewrittenReply(editor, call.head, head)
            self._deliver(call, data, size)

    def _pass_tunnel_head(self, call: Call, head: bytes) -> None:
        if hit := call.disruption:
            hit.land()
            self._hang_up(Ending.RESET)
            return
        for hit in call.encounter.rewrites:
            hit.rule.escaped += 1  # Its messages pass unread.
        allowed = bytes_allowed(call.encounter.cuts, len(head))
        self._caller.send(head[:allowed], call.head_holds, call.paces(Toward.CALLER))
        self.unanswered.popleft()
        if allowed < len(head):
            self._hang_up(Ending.FIN)
        else:
            self._open_tunnel(call)

    def _deliver(self, call: Call, data: bytes, head_size: int = 0) -> None:
        is_complete = self.stream.body is None
        if hit := call.disruption:
            if call.twin and head_size:
                call.twin.original_answered([], self._caller.flush)
            hit.land()
            if is_complete or call.is_subscription:
                self._hang_up(Ending.RESET)
            return
        if call.copy:
            call.copy.add_reply(data, is_last=is_complete, head_size=head_size)  # As the callee sent it.
        if self._rewritten:
            try:
                data, head_size = self._rewritten.feed(data, head_size, is_last=is_complete)
            except UnreadableError:  # The caller has been told that it is not compressed, so it cannot go on as it is.
                self._rewritten = None
                self._hang_up(Ending.RESET)
                return
        self._send(call, data, head_size, is_complete=is_complete)

    def _send(self, call: Call, data: bytes, head_size: int, *, is_complete: bool = False) -> None:
        ending, surplus = None, b""
        if call.encounter.cuts:
            if head_size:
                head = parse_reply(data[:head_size])
                self._early_end = _early_end(call, head, head.body(call.head))
            data, ending = self._cut(call, data, head_size)
        if is_last := is_complete and ending is None:
            surplus = self._take_surplus()
            self.unanswered.popleft()
        if is_last or ending:
            self._rewritten = None
        call.send(self._caller, data, has_head=bool(head_size), is_last=is_last, surplus=surplus)
        if ending:
            self._hang_up(ending)

    def _cut(self, call: Call, data: bytes, head_size: int) -> tuple[bytes, Ending | None]:
        """What the caller gets of these bytes, and how its connection ends after them."""
        ending = None
        if early_end := self._early_end:
            head = early_end.pass_head(data[:head_size]) if head_size else b""
            data = head + early_end.pass_body(data[head_size:])
            must_close = early_end.promised_to_close and self.stream.body is None
            ending = early_end.ending or (Ending.FIN if must_close else None)
        allowed = bytes_allowed(call.encounter.cuts, len(data))
        if allowed == len(data):
            return data, ending
        for hit in call.encounter.cuts:
            if isinstance(hit.action, EndStream):
                hit.take_back()  # The caller never gets as far as that ending.
        return data[:allowed], Ending.FIN

    def _take_surplus(self) -> bytes:
        """What came with a finished reply must leave with it. Clients drop it then, but later take it for a reply."""
        return self.stream.take_all() if len(self.unanswered) == 1 else self.stream.take_blank_lines()


def _early_end(call: Call, head: ReplyHead, body: Body) -> EarlyEnd | None:
    if not any(isinstance(hit.action, EndStream) for hit in call.encounter.cuts):
        return None
    return EarlyEnd(call.encounter.cuts, head, deepcopy(body), call.asking.error_event)
