"""One request, from when the hub has recognised it until its reply has passed."""

from envclone.faults.edge import Delay, DropReply, Exchange, Moment
from envclone.hub.aws.calls import AwsCall, body_size_to_read, recognise
from envclone.hub.aws.errors import aws_error
from envclone.hub.aws.resources import products_named
from envclone.hub.delay_line import Hold
from envclone.hub.hits import Encounter, Hit
from envclone.hub.http.answers import Content, plain_error
from envclone.hub.http.heads import RequestHead
from envclone.hub.lane import Lane
from envclone.hub.watch.tap import Copy, Tap


class Call:
    copy: Copy | None = None

    def __init__(self, head: RequestHead, aws: AwsCall | None, lane: Lane, opening: Encounter | None = None) -> None:
        """Count the request, and let each rule draw on it, unless its connection's `opening` has seen to that."""
        self.head = head
        self._aws = aws
        self._products = products = products_named(aws, lane.aws_resources) if aws else []
        self._example = None if aws else lane.operations.note(head.method, head.path, head.query)
        edges = (*((lane.route.caller, product) for product in products), *lane.route.edges)
        operation = aws.operation if aws else None
        self.encounter = Encounter(Exchange(edges, Moment.SENDING, True, head.method, head.path, operation))
        if opening is None:
            lane.calls[edges[0]] += 1
        else:
            self.encounter.keep_draws_of(opening)
        self._disruption = self.encounter.meet(lane.rules, Moment.SENDING) if lane.rules else None

    @property
    def disruption(self) -> Hit | None:
        """The hit that decides its fate, unless that rule was lifted before it could act."""
        hit = self._disruption
        return hit if hit and (hit.landed or hit.rule.in_force) else None

    @property
    def loses_reply(self) -> bool:
        return (hit := self.disruption) is not None and isinstance(hit.action, DropReply)

    @property
    def has_lost_bytes(self) -> bool:
        return self._disruption is not None and self._disruption.landed

    @property
    def must_be_answered_first(self) -> bool:
        """Whether the meaning of the caller's next bytes depends on what becomes of this request."""
        return self.head.may_open_tunnel or self.loses_reply

    @property
    def holds(self) -> list[Hold]:
        return [Hold(hit, hit.action.seconds) for hit in self.encounter.delays if isinstance(hit.action, Delay)]

    def record_on(self, tap: Tap) -> None:
        self.copy = tap.begin(self._aws, self._products)
        if self.copy and self.disruption and not self.loses_reply:
            self.copy.forgo_reply()

    def note_status(self, status: int) -> None:
        if self._example:
            self._example.statuses.add(status)

    def error(self, status: int) -> Content:
        return aws_error(self._aws, status) if self._aws else plain_error(status)


def begin_call(
    head: RequestHead, received: bytearray, lane: Lane, opening: Encounter | None, *, more_may_come: bool
) -> Call | None:
    """Return None while an AWS call has yet to send the body that names its resource."""
    if lane.route.protocol != "aws":
        return Call(head, None, lane, opening)
    end = head.size + body_size_to_read(head)
    if len(received) < end and more_may_come:
        return None
    return Call(head, recognise(head, bytes(received[head.size : end])), lane)
