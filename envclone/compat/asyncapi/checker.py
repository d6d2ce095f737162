"""The checker of AsyncAPI."""

from contextlib import suppress

from envclone.compat.asyncapi.addresses import Addresses
from envclone.compat.asyncapi.calls import Calls
from envclone.compat.asyncapi.delivery import Delivery
from envclone.compat.asyncapi.model import Document
from envclone.compat.asyncapi.queues import queue_findings
from envclone.compat.asyncapi.schemas import Schema, either
from envclone.compat.asyncapi.selection import carried, choices, document_of
from envclone.compat.limits import Undecided
from envclone.compat.result import Compatibility
from envclone.compat.side import Side
from envclone.model.suggest import suggest

VIEW = "x-envclone-view"
VIEWS = ("application", "client")


def validate(side: Side) -> None:
    _view(document_of(side))


def describes_calls(side: Side) -> bool:
    return not side.fragment


def compare(left: Side, right: Side, strict: bool) -> Compatibility:
    """A client that was written against left meets the application that right describes."""
    if left.fragment or right.fragment:
        return compare_messages(left, right, strict)
    client, application = _documents(left, right)
    if not any(channel.flows for channel in client.channels):
        raise Undecided(f"{left.name} has no operations, so nothing says which way its messages go")
    delivery, view = Delivery(strict), _view(client)
    if _view(application) == "client":
        raise Undecided(f"{right.name} says {VIEW}: client, but stands where the application's document should")
    same, mirror = (Calls(client, application, delivery, mirrored=mirrored) for mirrored in (False, True))
    if view or client.is_about_the_same_as(application) or not mirror.has_every_direction:
        return (mirror if view == "client" else same).findings().result()
    advice = f"if {left.name} describes the client and not the application, give it `{VIEW}: client`"
    found = (same if same.has_every_direction else mirror).findings()
    if not same.has_every_direction and not (client.id and application.id):
        # Either the document is the client's own, or the application has turned its channels round.
        found.doubts.insert(0, f"each action of {left.name} is the opposite of the application's; {advice}")
    elif same.has_every_direction and found.breaks:
        found.warnings.append(advice)
    return found.result()


def compare_messages(sender: Side, receiver: Side, strict: bool) -> Compatibility:
    _documents(sender, receiver)
    return queue_findings(sender, receiver, Delivery(strict)).result()


def payload(side: Side, *, sending: bool) -> Side:
    return side.loaded(_sent_payload if sending else _accepted_payload)


def _sent_payload(side: Side) -> Side:
    return _payload(side, sending=True).side


def _accepted_payload(side: Side) -> Side:
    return _payload(side, sending=False).side


def _payload(side: Side, *, sending: bool) -> Schema:
    document = document_of(side)
    channels = Addresses(document.channels).distinct
    if len(channels) != 1:
        raise Undecided(f"{side.name} has {len(channels)} channels; {choices(side, document)}")
    if not (messages := carried(channels[0], sending=sending)):
        raise Undecided(f"{channels[0].node.place} lists no message")
    for message in messages:
        if "payload" not in message.parts:
            raise Undecided(message.doubt or f"{message} states no payload ({message.node.place})")
    return either([message.parts["payload"] for message in messages])


def _documents(left: Side, right: Side) -> tuple[Document, Document]:
    with suppress(Undecided):
        validate(right)  # Bad input outranks doubt.
    validate(left)
    return document_of(left), document_of(right)


def _view(document: Document) -> str | None:
    stated = document.root.get(VIEW)
    if stated.value not in (None, *VIEWS):
        raise stated.error(f"{stated.value!r} is not a view; {suggest(str(stated.value), VIEWS)}")
    return None if stated.value is None else str(stated.value)
