"""A message that shows a harm: written with the sender's types and read with the receiver's, by the real runtime."""

from base64 import b64encode
from collections.abc import Iterator
from itertools import islice, product
from typing import Any

from google.protobuf.message import DecodeError

from envclone.compat.limits import MOST_WITNESS_DEPTH, Budget
from envclone.compat.protobuf.findings import Flow, Harm, Meeting
from envclone.compat.protobuf.scalars import samples
from envclone.compat.protobuf.schema import Field, MessageType, is_entry, is_map
from envclone.compat.protobuf.values import Tree, as_json, fill, new_message, tree_of, values_in

MOST_TRIES = 16
# Each message is up to two levels of JSON.
MOST_LEVELS = MOST_WITNESS_DEPTH // 2


class Unsendable(Exception):
    """A message requires itself, so none is valid."""


class WitnessMaker:
    def __init__(self, flow: Flow, meeting: Meeting, harm: Harm, budget: Budget) -> None:
        self._flow, self._meeting, self._harm, self._budget = flow, meeting, harm, budget
        self._path: list[tuple[Field, Field]] = []
        """From the outermost message inwards. Past the limit of depth, the witness is an inner message."""
        self._top = meeting
        while self._top.outer and self._top.through and (len(self._path) < MOST_LEVELS or self._is_in_map()):
            self._path.insert(0, self._top.through)
            self._top = self._top.outer

    def make(self) -> dict[str, Any] | None:
        try:
            return next(filter(None, map(self._tried, islice(self._candidates(), MOST_TRIES))), None)
        except Unsendable:
            return None

    def _is_in_map(self) -> bool:
        return is_entry(self._top.sent) or is_entry(self._top.read)

    def _candidates(self) -> Iterator[Tree]:
        harm = self._harm
        fields = [sent for sent, _ in harm.watched] if harm.copies else []
        for values in product(*(harm.values or self._samples(field) for field in fields)):
            tree = self._least(self._meeting.sent)
            for field, value in zip(fields, values, strict=True):
                tree[field.number] = [value] * harm.copies
                if harm.copies > 1 and not is_map(self._harm.watched[0][1]):
                    tree[field.number][-1] = next((other for other in self._samples(field) if other != value), value)
            for field, _ in reversed(self._path):
                tree = {**self._least(field.containing_type), field.number: [tree]}
            yield tree

    def _samples(self, field: Field) -> list[Any]:
        if not field.message_type:
            return samples(field)[:4]
        least = self._least(field.message_type)
        fields = self._flow.sender.fields(field.message_type).values()
        plain = next((inner for inner in fields if not inner.message_type), None)
        return [*({**least, plain.number: [value]} for value in samples(plain)[:2]), least] if plain else [least]

    def _least(self, message: MessageType, depth: int = 0) -> Tree:
        """With only what is required."""
        self._budget.spend(len(message.fields) + 1)
        if depth > MOST_LEVELS:
            raise Unsendable
        return {
            field.number: [self._least(field.message_type, depth + 1) if field.message_type else samples(field)[0]]
            for field in message.fields
            if field.is_required or (field.message_type and is_entry(message))
        }

    def _tried(self, tree: Tree) -> dict[str, Any] | None:
        flow, top = self._flow, self._top
        written, received = new_message(top.sent), new_message(top.read)
        fill(flow.sender, written, tree)
        encoded = written.SerializeToString(deterministic=True)
        sent, read = tree_of(written), None
        try:
            received.ParseFromString(encoded)
            # Python's parser alone lets a required field be missing. C++, Java and Go refuse the message.
            read = tree_of(received) if received.IsInitialized() else None
        except (DecodeError, UnicodeDecodeError):
            pass
        if read is not None and not self._is_harmed(sent, read):
            return None
        return {
            **({"call": top.call} if top.call else {}),
            "message": top.sent.full_name,
            "sent": as_json(flow.sender, top.sent, sent),
            "bytes": b64encode(encoded).decode(),
            "read": None if read is None else as_json(flow.receiver, top.read, read),
        }

    def _is_harmed(self, sent: Tree, read: Tree) -> bool:
        """Also writes out in both trees the defaults that differ, or the witness would show nothing."""
        for field, _ in self._path:
            if field.number not in read:
                return True
            sent, read = sent[field.number][0], read[field.number][0]
        for ours, theirs in self._harm.watched:
            if self._harm.by_name:
                known = theirs.enum_type.values_by_name
                [number] = values_in(sent, ours)
                names = [value.name for value in ours.enum_type.values if value.number == number]
                differs = any(values_in(read, theirs) != [known[name].number] for name in names if name in known)
            else:
                differs = values_in(sent, ours) != values_in(read, theirs)
            if differs:
                for tree, field in ((sent, ours), (read, theirs)):
                    if not (field.is_repeated or field.message_type):
                        tree.setdefault(field.number, [field.default_value])
                return True
        return False
