"""What happens when one message type is read as another, without looking into the messages that it holds."""

from collections.abc import Iterator

from envclone.compat.protobuf.field_rules import FieldPair, label_of
from envclone.compat.protobuf.findings import Caution, Doubt, Finding, Flow, Harm, Meeting
from envclone.compat.protobuf.schema import Field, MessageType, is_entry


class MessagePair:
    def __init__(self, flow: Flow, meeting: Meeting) -> None:
        self.flow, self.meeting = flow, meeting
        self.sent, self.read = flow.sender.fields(meeting.sent), flow.receiver.fields(meeting.read)
        self.shared = [(field, self.read[number]) for number, field in self.sent.items() if number in self.read]
        self.inner: list[Meeting] = []
        """The messages that these hold, once `findings` has run."""

    def findings(self) -> Iterator[Finding]:
        if _is_message_set(self.meeting.sent) != _is_message_set(self.meeting.read):
            yield Doubt(self._contrast("has one message_set_wire_format", "has another"))
            return
        moved = list(self._moved())
        for sent, read in moved:
            reason = FieldPair(self.flow, sent, read).contrast(
                f"sends it as field {sent.number}", f"reads field {read.number}"
            )
            yield Harm(reason, ((sent, read),))
        for sent, read in self.shared:
            found = list(FieldPair(self.flow, sent, read).findings())
            yield from (finding for finding in found if not (moved and isinstance(finding, Caution)))
            if sent.message_type and sent.type == read.type:
                self.inner.append(
                    Meeting(sent.message_type, read.message_type, self.meeting.call, self.meeting, (sent, read))
                )
        yield from self._required()
        yield from self._oneofs()
        if self.sent and self.read and not self.shared and self.meeting.sent.name != self.meeting.read.name:
            yield Doubt(self._contrast("sends it", f"reads {self.meeting.read.full_name}, and they share no field"))
        if not moved:
            yield from self._unread()
            yield from self._unsent()

    def _moved(self) -> Iterator[tuple[Field, Field]]:
        """The wire has only numbers, so a name under two numbers is a value that arrives in the wrong place."""
        theirs = {_name_of(field): field for field in self.read.values()}
        for number, field in self.sent.items():
            if (read := theirs.get(_name_of(field))) and read.number != number:
                yield field, read

    def _required(self) -> Iterator[Harm]:
        for number, read in self.read.items():
            if not read.is_required:
                continue
            if number not in self.sent:
                yield Harm(self._about_read(read, f"has no field {number}", "requires it"))
            elif not (self.sent[number].is_required or is_entry(self.meeting.sent)):
                yield Harm(FieldPair(self.flow, self.sent[number], read).contrast("may leave it out", "requires it"))

    def _oneofs(self) -> Iterator[Harm]:
        firsts: dict[str, tuple[Field, Field]] = {}
        for sent, read in self.shared:
            if not read.containing_oneof:
                continue
            first = firsts.setdefault(read.containing_oneof.name, (sent, read))
            if first[0] is not sent and not (
                sent.containing_oneof and sent.containing_oneof is first[0].containing_oneof
            ):
                sends, reads = (
                    f"may set it together with {first[0].name}",
                    f"keeps one, in oneof {read.containing_oneof.name}",
                )
                yield Harm(FieldPair(self.flow, sent, read).contrast(sends, reads), (first, (sent, read)))

    def _unread(self) -> Iterator[Caution]:
        """A consumer lists only what it reads, so its leaving a field out is no news."""
        sender, receiver = self.flow.parties
        read_oneofs = {sent.containing_oneof.name for sent, _ in self.shared if sent.containing_oneof}
        for number, sent in self.sent.items():
            if number in self.read:
                continue
            if sent.containing_oneof and sent.containing_oneof.name in read_oneofs:
                outcome = f"sees oneof {sent.containing_oneof.name} as unset"
            elif self.flow.purpose == "request" or (
                self.flow.purpose == "versions" and not self.flow.receiver.reserves(self.meeting.read, number)
            ):
                outcome = "ignores it"
            else:
                continue
            here, there = self.flow.sender.place(sent), self.flow.receiver.place(self.meeting.read)
            yield Caution(
                f"{label_of(sent)}: {sender} may send it ({here}), "
                f"but {receiver} has no field {number} and {outcome} ({there})"
            )

    def _unsent(self) -> Iterator[Caution]:
        for number, read in self.read.items():
            if number in self.sent or read.is_required:
                continue
            if self.flow.sender.reserves(self.meeting.sent, number):
                yield Caution(
                    self._about_read(read, f"has removed field {number}", "reads it, and always finds it unset")
                )
            elif self.flow.purpose in ("reply", "queue"):
                yield Caution(self._about_read(read, f"has no field {number}", "reads it, and always finds it unset"))

    def _about_read(self, read: Field, sends: str, reads: str) -> str:
        sender, receiver = self.flow.parties
        here, there = self.flow.sender.place(self.meeting.sent), self.flow.receiver.place(read)
        return f"{label_of(read)}: {sender} {sends} ({here}), but {receiver} {reads} ({there})"

    def _contrast(self, sends: str, reads: str) -> str:
        sender, receiver = self.flow.parties
        here, there = self.flow.sender.place(self.meeting.sent), self.flow.receiver.place(self.meeting.read)
        return f"{self.meeting.sent.full_name}: {sender} {sends} ({here}), but {receiver} {reads} ({there})"


def _name_of(field: Field) -> str:
    return f"[{field.full_name}]" if field.is_extension else str(field.name)


def _is_message_set(message: MessageType) -> bool:
    return bool(message.has_options and message.GetOptions().message_set_wire_format)
