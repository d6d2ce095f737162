"""What two messages have in common, short of comparing their schemas."""

import re

from envclone.compat.asyncapi.findings import Findings
from envclone.compat.asyncapi.model import Message
from envclone.compat.limits import Undecided


def travel_alike(sent: Message, accepted: Message) -> Findings:
    found = Findings()
    at, accepted_at = sent.node.place, accepted.node.place
    if sent.content_type and accepted.content_type and _encoding(sent) != _encoding(accepted):
        reason = f"the sender writes {sent.content_type} ({at}), but the receiver reads {accepted.content_type}"
        found.add_break(f"{reason} ({accepted_at})", contentType=sent.content_type)
    if sent.correlation and accepted.correlation and sent.correlation != accepted.correlation:
        reason = f"the sender puts the correlation id at {sent.correlation} ({at}), but the receiver looks at"
        found.add_break(f"{reason} {accepted.correlation} ({accepted_at})", correlationId=sent.correlation)
    return found


def _encoding(message: Message) -> str:
    """`application/vnd.shop+json; charset=utf-8` is json, and Avro's binary has several names."""
    media_type = message.content_type.partition(";")[0].strip().lower()
    encoding = re.split(r"[/+]", media_type)[-1].removeprefix("x-")
    return "octet-stream" if "avro" in media_type and encoding != "json" else encoding


def share_a_name(one: Message, other: Message) -> bool:
    return not set(one.names).isdisjoint(other.names)


def describes(accepted: Message, sent: Message) -> bool:
    """Whether it declares every property of the other's payload."""
    try:
        return sent.parts["payload"].outline.properties <= accepted.parts["payload"].outline.properties
    except (KeyError, Undecided):
        return "payload" not in sent.parts and "payload" not in accepted.parts


def likeness(accepted: Message, sent: Message) -> tuple[bool, int]:
    try:
        shared = len(sent.parts["payload"].outline.constants & accepted.parts["payload"].outline.constants)
    except (KeyError, Undecided):
        shared = 0
    return describes(accepted, sent), shared
