"""The part of a document that a fragment names, and the messages that it puts on a queue."""

from contextlib import suppress
from dataclasses import replace

from envclone.compat.asyncapi.model import Channel, Document, Message, merged, messages_of
from envclone.compat.asyncapi.reader import Reader
from envclone.compat.limits import Undecided
from envclone.compat.references import Node
from envclone.compat.side import Side
from envclone.model.suggest import suggest


def document_of(side: Side) -> Document:
    """Validated. With a fragment, it has one channel."""
    return side.loaded(_document)


def carried(channel: Channel, *, sending: bool) -> list[Message]:
    """A queue has one direction. A document that states only the other is written from its other end."""
    return messages_of(channel.going(sending)) or messages_of(channel.flows) or channel.listed


def choices(side: Side, document: Document) -> str:
    names = [channel.key for channel in document.channels] or [name for name, _ in _components(document.root)]
    return f"name a channel or a message, as in {side.name}#NAME; {suggest('', names)}"


def _document(side: Side) -> Document:
    reader = Reader(side)
    document = reader.document
    if side.fragment:
        document = replace(document, channels=[_named(side, reader)])
    for channel in document.channels:
        replies = [flow.reply for flow in channel.flows if flow.reply]
        for message in dict.fromkeys((*channel.listed, *messages_of([*channel.flows, *replies]))):
            for schema in message.parts.values():
                schema.validate()
        for schema in channel.parameters.values():
            schema.validate()
    return document


def _named(side: Side, reader: Reader) -> Channel:
    name, channels = side.fragment, reader.document.channels
    named = [channel for channel in channels if name == channel.key]
    named = named or [channel for channel in channels if name == channel.address]
    if named:
        return merged(named)
    if name.startswith("/"):
        return _pointed_at(reader.root.follow(f"#{name}"), reader)
    messages = [message for channel in channels for message in channel.listed]
    messages += [reader.messages.at(written, key) for key, written in _components(reader.root)]
    meant = list(dict.fromkeys(message for message in messages if name in message.names))
    if len(meant) == 1:
        return _carrying(meant, channels)
    if meant:
        places = ", ".join(message.node.pointer for message in meant)
        raise side.error("bad-fragment", f"#{name} could be several messages; choose from: {places}")
    known = [*(channel.key for channel in channels), *(name for message in messages for name in message.names)]
    raise side.error("bad-fragment", f"#{name} names no channel or message; {suggest(name, known)}")


def _pointed_at(written: Node, reader: Reader) -> Channel:
    channels, node, keys = reader.document.channels, written.resolved(), written.keys
    if named := [channel for channel in channels if channel.node.identity == node.identity]:
        return named[0]
    if keys[-1:] == ("message",):
        return _carrying(reader.messages.choices(written), channels)
    if keys[-2:-1] == ("messages",) or keys[-3:-1] == ("message", "oneOf"):
        return _carrying([reader.messages.at(written)], channels)
    if keys[:-1] == ("components", "schemas"):
        return _carrying([reader.messages.of_payload(written)], channels)
    raise written.error("a fragment points at a channel, a message, or a schema of the components", "bad-fragment")


def _carrying(messages: list[Message], channels: list[Channel]) -> Channel:
    """A channel with only these messages. It has an address if they are sent on just one."""
    if not messages:
        raise Undecided("the fragment names a oneOf without messages")
    addresses = {channel.address for channel in channels if messages[0] in channel.listed}
    address = addresses.pop() if len(addresses) == 1 else ""
    return Channel(messages[0].node, address or str(messages[0]), address, has_address=bool(address), listed=messages)


def _components(root: Node) -> list[tuple[str, Node]]:
    with suppress(Undecided):
        return list(root.get("components").resolved().get("messages").resolved().members())
    return []
