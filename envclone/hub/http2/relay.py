"""Relays HTTP/2 frame by frame, so that faults can act on single calls.

Settings, PING, GOAWAY and the end of the connection pass from end to end.
"""

from collections import deque
from collections.abc import Callable

from envclone.faults.edge import Exchange, Moment, Repeat
from envclone.hub.hits import ArmedRule, Hit
from envclone.hub.http2 import frames
from envclone.hub.http2.call import CALLEE_GONE, Call
from envclone.hub.http2.frames import LAST_STREAM, Frame, Head, NotHttp2Error, Piece, Reset
from envclone.hub.http2.preface import PREFACE
from envclone.hub.http2.reach import silencers
from envclone.hub.http2.side import Side
from envclone.hub.http2.stream import Stream
from envclone.hub.lane import Lane
from envclone.hub.link import Link
from envclone.hub.peer import Ending
from envclone.hub.tcp import TcpRelay, disrupt
from envclone.hub.watch.records import Gap

MOST_SILENCED_FRAMES = 64
# The callee's own limit does not bound the calls that a fault keeps from it.
MOST_CALLS = 1 << 15


def relay_http2(link: Link, lane: Lane, from_caller: bytes, from_callee: bytes) -> None:
    """Take over a link whose caller has sent the preface."""
    if link.tap:
        link.tap.miss(Gap.UNREAD)  # Its exchanges are not recorded.
    if hit := link.encounter.meet(silencers(link.rules, link.encounter.exchange), Moment.SENDING):
        lane.calls[lane.route.edge] += 1
        link.hand_to(TcpRelay(link, (), link.encounter))
        disrupt(link, hit)
        return
    link.hand_to(Http2Relay(link, lane))
    link.to_callee(PREFACE)
    link.relay.from_caller(from_caller[len(PREFACE) :])
    if from_callee:
        link.relay.from_callee(from_callee)


class Http2Relay:
    def __init__(self, link: Link, lane: Lane) -> None:
        self._link, self._lane = link, lane
        self._caller = caller = Side(link.caller, self._settle, [])
        self._callee = callee = Side(link.callee, self._settle, [(frames.ENABLE_PUSH, 0)])
        caller.other, callee.other = callee, caller
        caller.on_head, callee.on_head = self._begin_call, lambda stream_id, head: None
        caller.on_control, callee.on_control = self._caller_control, self._callee_control
        self._calls: dict[int, Call] = {}
        self._newest_call = 0
        self._next_stream = 1  # The callee's streams have their own numbers, since faults drop and add calls.
        self._last_call = LAST_STREAM  # What the caller has been told in a GOAWAY.
        self._at_ping = (0, 0)
        self._silenced: deque[tuple[Side, Frame]] = deque(maxlen=MOST_SILENCED_FRAMES)
        self._missed: set[ArmedRule] = set()
        self._heard_callee = self._callee_is_leaving = self._is_draining = self._is_doomed = self._retired = False

    def from_caller(self, data: bytes) -> None:
        self._feed(self._caller, data)

    def from_callee(self, data: bytes) -> None:
        if self._heard_callee or data.startswith(b"\x00"):
            self._heard_callee = True
            self._feed(self._callee, data)
        else:  # Such as an HTTP/1 server's 400, which tells the caller more than a reset would.
            self._retire()
            self._link.hand_to(TcpRelay(self._link, self._link.rules, self._link.encounter))
            self._link.relay.from_callee(data)

    def caller_ended(self, ending: Ending) -> None:
        if self._is_draining:
            self._link.caller.end(ending)
        if ending is Ending.RESET or self._is_draining:
            self._retire()
        self._link.end_to_callee(ending)

    def callee_ended(self, ending: Ending) -> None:
        self._callee_is_leaving = True
        for call in list(self._calls.values()):
            call.abandon_copy()
        if self._link.caller.has_ended or not (self._owes_replies or self._caller.has_unsent_replies):
            self._caller.flush()
            self._retire()
            self._link.caller.end(ending)
            return
        # The replies that it finished are still delivered, and new calls go elsewhere meanwhile.
        self._is_draining = True
        self._link.callee.close()
        self._caller.go_on_alone()
        self._callee_control(frames.goaway(self._next_stream))
        for stream in list(self._callee.streams.values()):
            stream.close()
        for call in list(self._calls.values()):
            if not call.is_owed_something:
                call.interrupt(CALLEE_GONE)
        self._settle()

    def rule_added(self, rule: ArmedRule) -> None:
        for call in list(self._calls.values()):
            call.rule_added(rule)
        self._settle()

    def rule_removed(self, rule: ArmedRule) -> None:
        for call in list(self._calls.values()):
            call.rule_removed(rule)
        for stream in (*self._caller.streams.values(), *self._callee.streams.values()):
            stream.pump()
        for _ in range(len(self._silenced)):
            sender, frame = self._silenced.popleft()
            sender.on_control(frame)
        self._settle()

    def open_to_callee(self, on_piece: Callable[[Piece], None]) -> Stream | None:
        if self._callee_is_leaving or self._next_stream > LAST_STREAM:
            return None
        self._next_stream += 2
        return Stream(self._callee, self._next_stream - 2, on_piece, lambda: None)

    def forget(self, call: Call) -> None:
        del self._calls[call.caller.id]

    def note_missed(self, hit: Hit) -> None:
        """The rule picked a call, and could not do to it what it says."""
        if hit.rule not in self._missed:
            self._missed.add(hit.rule)
            if isinstance(hit.action, Repeat):  # The call itself was seen, and the limits on copies are stated.
                hit.rule.unread += 1
            else:
                hit.rule.escaped += 1

    def doom(self) -> None:
        """Reset the connection, once the fault has met the rest of its calls."""
        self._is_doomed = True

    @property
    def _owes_replies(self) -> bool:
        return any(call.is_owed_something for call in self._calls.values())

    def _feed(self, side: Side, data: bytes) -> None:
        if self._retired:
            return
        try:
            side.feed(data)
        except NotHttp2Error as error:
            # Headers are compressed anew, so there is no going on as a plain connection.
            last = self._newest_call if side is self._caller else 0
            side.write(frames.goaway(last, frames.PROTOCOL_ERROR, str(error)))
            side.flush()
            self._retire()
            side.peer.close()
            side.other.peer.end(Ending.RESET)
        self._settle()

    def _begin_call(self, stream_id: int, head: Head) -> None:
        if stream_id % 2 == 0:
            raise NotHttp2Error("a caller's streams have odd numbers")
        if not self._newest_call < stream_id <= self._last_call:
            return  # Trailers on a stream that has been reset, or a call that crossed a GOAWAY and will be made again.
        self._newest_call = stream_id
        self._lane.calls[self._lane.route.edge] += 1
        if len(self._calls) >= MOST_CALLS:
            self._caller.write(frames.numbered(frames.RST_STREAM, stream_id, frames.REFUSED_STREAM))
            return
        call = self._calls[stream_id] = Call(self, self._lane, self._caller, stream_id, head)
        call.begin(head, self._link.rules)

    def _caller_control(self, frame: Frame) -> None:
        if self._is_silenced(self._caller, frame):
            return
        if frame.kind == frames.PING and not frame.flags & frames.ACK and self._has_prompted_ping():
            self._caller.write(frame._replace(flags=frames.ACK))
        else:
            self._callee.write(frame)

    def _has_prompted_ping(self) -> bool:
        """Whether the caller pings for data or calls that only the hub has. gRPC servers hang up on needless pings."""
        sent, received = self._at_ping
        self._at_ping = (self._caller.pieces_out, self._callee.pieces_in)
        has_only_own_data = self._caller.pieces_out != sent and self._callee.pieces_in == received
        return has_only_own_data or (bool(self._calls) and not self._callee.streams)

    def _callee_control(self, frame: Frame) -> None:
        if self._is_silenced(self._callee, frame):
            return
        last = frame.number & LAST_STREAM
        if frame.kind != frames.GOAWAY or last == self._last_call == LAST_STREAM:
            self._caller.write(frame)
            return
        self._callee_is_leaving = True
        unseen = [id - 2 for id, call in self._calls.items() if call.callee and call.callee.id > last]
        self._last_call = max(0, min(self._last_call, self._newest_call, *unseen))
        self._caller.write(frame._replace(payload=self._last_call.to_bytes(4, "big") + frame.payload[4:]))
        for stream in [stream for stream in self._callee.streams.values() if stream.id > last]:
            stream.receive(Reset(frames.REFUSED_STREAM))
        for call in [call for id, call in self._calls.items() if id > self._last_call]:
            call.caller.close()

    def _is_silenced(self, sender: Side, frame: Frame) -> bool:
        if is_silenced := bool(silencers(self._link.rules, Exchange(self._lane.route.edges))):
            self._silenced.append((sender, frame))
        return is_silenced

    def _settle(self) -> None:
        """Write what an event has led to, in one piece for each end."""
        if self._retired:
            return
        if self._is_doomed or self._caller.is_flooded or self._callee.is_flooded:
            self._retire()
            self._link.reset()
            return
        self._caller.flush()
        self._callee.flush()
        if self._is_draining and not self._owes_replies:
            self._retire()
            self._link.caller.end(Ending.FIN)

    def _retire(self) -> None:
        self._retired = True
        self._silenced.clear()
        for stream in (*self._caller.streams.values(), *self._callee.streams.values()):
            stream.close()
