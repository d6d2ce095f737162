"""What happens to one field when the receiver has a field of the same number."""

import json
from collections.abc import Iterator

from envclone.compat.protobuf.findings import Caution, Doubt, Finding, Flow, Harm
from envclone.compat.protobuf.scalars import kind_of, spoiled_values, type_of
from envclone.compat.protobuf.schema import Field, is_entry, is_map
from envclone.compat.protobuf.values import value_as_json, values_in

MOST_LISTED = 5
LOOKALIKES = {"google.protobuf.Timestamp", "google.protobuf.Duration"}
ONLY_BINARY = "; that works in binary, and may not in JSON"


class FieldPair:
    def __init__(self, flow: Flow, sent: Field, read: Field) -> None:
        self.flow, self.sent, self.read = flow, sent, read
        self._watched = ((sent, read),)

    def findings(self) -> Iterator[Finding]:
        """The first harm, or else whatever is worth saying."""
        if harm := self._count() or self._type() or self._enum_names() or self._default():
            yield harm
        else:
            yield from map(Caution, self._cautions())

    def contrast(self, sends: str, reads: str) -> str:
        sender, receiver = self.flow.parties
        here, there = self.flow.sender.place(self.sent), self.flow.receiver.place(self.read)
        return f"{label_of(self.sent)}: {sender} {sends} ({here}), but {receiver} {reads} ({there})"

    def _count(self) -> Finding | None:
        sent, read = self.sent, self.read
        if sent.is_repeated and not read.is_repeated:
            return Harm(self.contrast("may send several values", f"holds one {type_of(read)}"), self._watched, copies=2)
        if is_map(read) and not is_map(sent) and kind_of(sent) == "message":
            if not sent.is_repeated:
                return Doubt(self.contrast("sends one message", "reads a map, and runtimes differ on that"))
            reason = self.contrast("may send a key twice in its list", "reads a map, which keeps the last")
            return Harm(reason, self._watched, copies=2)
        return None

    def _type(self) -> Finding | None:
        sent, read = self.sent, self.read
        if {held.full_name for held in (sent.message_type, read.message_type) if held} == LOOKALIKES:
            return Doubt(self.contrast(f"sends {type_of(sent)}", f"takes the same numbers for {type_of(read)}"))
        if sent.type == read.type and not sent.enum_type:
            return None
        spoiled = spoiled_values(sent, read, strict=self.flow.strict)
        if spoiled is None:
            return None
        sends, reads = f"sends {type_of(sent)}", f"reads {type_of(read)}"
        if spoiled:
            sends = f"may send {value_as_json(self.flow.sender, sent, spoiled[0])} as {type_of(sent)}"
            reads += ", which is closed and lacks that number" if read.enum_type and read.enum_type.is_closed else ""
        return Harm(self.contrast(sends, reads), self._watched, values=tuple(spoiled))

    def _enum_names(self) -> Harm | None:
        if not (self.sent.enum_type and self.read.enum_type):
            return None
        theirs = self.read.enum_type.values_by_name
        for value in self.sent.enum_type.values:
            if value.name in theirs and (number := theirs[value.name].number) != value.number:
                reason = self.contrast(f"sends {value.name} as {value.number}", f"has {value.name} as {number}")
                return Harm(reason, self._watched, values=(value.number,), by_name=True)
        return None

    def _default(self) -> Harm | None:
        sent, read = self.sent, self.read
        if sent.is_required or sent.is_repeated or read.is_repeated or sent.message_type or read.message_type:
            return None
        if values_in({}, sent) == values_in({}, read) or is_entry(sent.containing_type):
            return None
        meant = json.dumps(value_as_json(self.flow.sender, sent, sent.default_value))
        taken = json.dumps(value_as_json(self.flow.receiver, read, read.default_value))
        return Harm(self.contrast(f"leaves it out to mean {meant}", f"takes that for {taken}"), self._watched, copies=0)

    def _cautions(self) -> Iterator[str]:
        sent, read = self.sent, self.read
        if sent.name != read.name:
            yield self.contrast(f"calls field {sent.number} {sent.name}", f"calls it {read.name}") + ONLY_BINARY
        elif not (sent.is_extension or read.is_extension) and sent.json_name != read.json_name:
            yield self.contrast(f"has the JSON name {sent.json_name}", f"has {read.json_name}") + ONLY_BINARY
        if read.is_repeated and not sent.is_repeated:
            yield self.contrast("sends at most one value", "reads a list") + ONLY_BINARY
        if _json_form(sent) != _json_form(read):
            yield self.contrast(f"sends {type_of(sent)}", f"reads {type_of(read)}") + ONLY_BINARY
        elif _json_form(sent) == "google.protobuf.Any":
            yield f"{label_of(sent)}: what the Any holds is not compared ({self.flow.receiver.place(read)})"
        if sent.enum_type and read.enum_type:
            yield from self._enum_cautions()
        rules = self.flow.receiver.validation_rules(read)
        if rules and rules != self.flow.sender.validation_rules(sent):
            yield self.contrast("does not state the same rules", f"has {', '.join(rules)}") + "; rules are not compared"

    def _enum_cautions(self) -> Iterator[str]:
        theirs = self.read.enum_type
        strangers = [value for value in self.sent.enum_type.values if value.name not in theirs.values_by_name]
        if unknown := [value.name for value in strangers if value.number not in theirs.values_by_number]:
            listed = ", ".join(unknown[:MOST_LISTED]) + (", ..." if len(unknown) > MOST_LISTED else "")
            yield self.contrast(f"may send {listed}", "has no such value, and gets a bare number")
        for value in strangers:
            if other := theirs.values_by_number.get(value.number):
                yield self.contrast(f"calls value {value.number} {value.name}", f"calls it {other.name}") + ONLY_BINARY


def label_of(field: Field) -> str:
    holder = field.containing_type
    if is_entry(holder):
        entries = next(outer for outer in holder.containing_type.fields if outer.message_type is holder)
        return f"{entries.full_name} ({field.name})"
    return str(field.full_name)


def _json_form(field: Field) -> str:
    if is_map(field):
        return "map"
    if field.message_type:
        name: str = field.message_type.full_name
        return name if name.startswith("google.protobuf.") and name != "google.protobuf.Empty" else "object"
    kind = kind_of(field)
    return "number" if kind.endswith(("32", "64")) else kind
