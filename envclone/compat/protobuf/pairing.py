"""Which message is read as which, where no RPC says so."""

from dataclasses import dataclass, field

from envclone.compat.limits import Undecided
from envclone.compat.protobuf.schema import MessageType, Schema, names_ending


@dataclass
class Pairing:
    """Some messages of one side, each with its counterpart on the other."""

    pairs: list[tuple[MessageType, MessageType]] = field(default_factory=list)
    lone: list[MessageType] = field(default_factory=list)
    """Top messages that have none."""
    spare: list[MessageType] = field(default_factory=list)
    """The other side's top messages that are nobody's counterpart."""
    warnings: list[str] = field(default_factory=list)


def named_pair(sender: Schema, receiver: Schema) -> tuple[MessageType, MessageType]:
    """For two sides of which at least one has a fragment that names a message."""
    return (
        sender.named_message or _implied(receiver.named_message, sender),
        receiver.named_message or _implied(sender.named_message, receiver),
    )


def pair_messages(messages: list[MessageType], ours: Schema, theirs: Schema) -> Pairing:
    """By full name; then top messages by their name without its package, by their fields, or as the only ones."""
    pairs = [
        (message, theirs.messages[message.full_name]) for message in messages if message.full_name in theirs.messages
    ]
    unpaired = {message.full_name for message in messages} - theirs.messages.keys()
    lone = [message for message in ours.top_messages if message.full_name in unpaired]
    spare = [message for message in theirs.top_messages if message.full_name not in ours.messages]
    pairing = Pairing(pairs, spare=spare)
    if not lone:
        return pairing
    strangers = [message for message in theirs.own_messages.values() if message.full_name not in ours.messages]
    by_name: dict[object, list[MessageType]] = {}
    by_fields: dict[object, list[MessageType]] = {}
    for stranger in strangers:
        by_name.setdefault(_without_package(stranger), []).append(stranger)
    for stranger in spare:
        by_fields.setdefault(_outline(stranger), []).append(stranger)
    are_alone = len(ours.top_messages) == len(theirs.top_messages) == 1
    for message in lone:
        fitting = (
            by_name.get(_without_package(message)) or by_fields.get(_outline(message)) or (spare if are_alone else [])
        )
        if len(fitting) != 1:
            pairing.lone.append(message)
            continue
        pairs.append((message, fitting[0]))
        pairing.warnings.append(
            f"{message.full_name} ({ours.place(message)}) is taken to be {fitting[0].full_name} "
            f"({theirs.place(fitting[0])}); the name matters only inside an Any"
        )
    taken = {other.full_name for _, other in pairs}
    pairing.spare = [message for message in spare if message.full_name not in taken]
    return pairing


def _without_package(message: MessageType) -> str:
    return str(message.full_name.removeprefix(f"{message.file.package}."))


def _outline(message: MessageType) -> object:
    return frozenset((field.number, field.name) for field in message.fields)


def _implied(named: MessageType, schema: Schema) -> MessageType:
    if named.full_name in schema.messages:
        return schema.messages[named.full_name]
    if len(fitting := names_ending(named.name, schema.own_messages)) == 1:
        return schema.messages[fitting[0]]
    # The only message may have any name, unless that name is another message's on the side with the fragment.
    if len(schema.top_messages) == 1 and schema.top_messages[0].name not in named.file.message_types_by_name:
        return schema.top_messages[0]
    raise Undecided(f"{schema.name} has no one message called {named.name}; name its message, as in FILE.proto#MESSAGE")
