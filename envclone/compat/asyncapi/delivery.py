"""Whether each message that one end may send is one that the other accepts."""

import re

from envclone.compat.asyncapi.findings import Findings
from envclone.compat.asyncapi.model import PARTS, Message
from envclone.compat.asyncapi.schemas import Schema, either, require_one_family
from envclone.compat.check import checker_for
from envclone.compat.limits import Budget, Undecided
from envclone.compat.result import Compatibility


class Delivery:
    """One for a whole comparison, so that a pair of schemas is decided once and the budget is shared."""

    def __init__(self, strict: bool) -> None:
        self._strict, self._budget = strict, Budget()
        self._decided: dict[object, Compatibility] = {}

    def of(self, sent: list[Message], accepted: list[Message]) -> Findings:
        found = Findings()
        for message in sent:
            context = {"message": message.names[0]} if message.names else {}
            found.add(self._among(message, sent, accepted), str(message) if message.names else "", **context)
        return found

    def of_part(self, part: str, sent: Schema, accepted: Schema) -> Findings:
        try:
            result = self._compared(sent, accepted)
        except Undecided as undecided:
            result = Compatibility("unknown", reasons=(str(undecided),))
        reasons, warnings = (
            [f"{part} {text}" if text[0] == "$" else text for text in texts]
            for texts in (result.reasons, result.warnings)
        )
        if result.verdict == "incompatible":
            return Findings(reasons, warnings=warnings, witness={part: result.witness})
        return Findings(doubts=reasons if result.verdict == "unknown" else [], warnings=warnings)

    def _compared(self, sent: Schema, accepted: Schema) -> Compatibility:
        if sent.content == accepted.content:
            return Compatibility("compatible")
        sides = sent.side, accepted.side
        if sent.format != accepted.format:
            formats = f"{sent.node.place} is {sent.format} and {accepted.node.place} is {accepted.format}"
            raise Undecided(f"{formats}; write both sides in one format")
        if sides not in self._decided:
            self._budget.spend()
            self._decided[sides] = checker_for(sent.format).compare(*sides, self._strict)
        return self._decided[sides]

    def _among(self, message: Message, sent: list[Message], accepted: list[Message]) -> Findings:
        namesakes = [other for other in accepted if _share_a_name(message, other)]
        if not namesakes or len(namesakes) == len(accepted):
            return self._by_any(message, accepted)
        # Most schemas are open, so another message would often accept this one without meaning it.
        found = self._by_any(message, namesakes)
        if not found.breaks:
            return found
        for other in accepted:
            is_free = not any(_share_a_name(other, each) for each in sent)
            if is_free and _describes(other, message) and self._by_one(message, other).holds:
                both = (
                    f"{other} ({other.node.place}) would accept it, so it depends on how the receiver tells them apart"
                )
                return Findings(doubts=[f"{found.breaks[0]}; {both}"])
        by_all = self._by_union(message, accepted)
        return by_all if by_all.breaks and by_all.witness != found.witness else found

    def _by_any(self, message: Message, accepted: list[Message]) -> Findings:
        if "payload" in message.parts:
            # One that has no payload is a signal, and no catch-all.
            accepted = [other for other in accepted if other.doubt or "payload" in other.parts] or accepted
        tried = []
        for other in sorted(accepted, key=lambda other: not _describes(other, message)):
            found = self._by_one(message, other)
            if found.holds and len(accepted) > 1 and not _describes(other, message):
                taken = f"the receiver has no message like it, but would take it for {other} ({other.node.place})"
                found.warnings.append(taken)
            if found.holds or len(accepted) == 1:
                return found
            tried.append(found)
        found = self._by_union(message, accepted)
        if found.holds and not all(_travel_alike(message, other).holds for other in accepted):
            return tried[0] if all(_travel_alike(message, other).breaks for other in accepted) else _mixed(message)
        return found

    def _by_one(self, sent: Message, accepted: Message) -> Findings:
        if doubt := sent.doubt or accepted.doubt:
            return Findings(doubts=[doubt])
        found = Findings()
        for part in PARTS:
            if part not in accepted.parts:
                if part == "payload" and part in sent.parts:
                    found.warnings.append(f"the receiver states no payload ({accepted.node.place}), so any will do")
            elif schema := self._sent(sent, part, accepted.parts[part]):
                found.add(self.of_part(part, schema, accepted.parts[part]))
            elif part == "payload":
                found.doubts.append(f"the sender states no payload ({sent.node.place}), but the receiver does")
            elif part == "headers":
                found.doubts.append(f"the sender states no headers ({sent.node.place}), but the receiver does")
        found.add(_travel_alike(sent, accepted))
        return found

    def _sent(self, message: Message, part: str, accepted: Schema) -> Schema | None:
        """Headers that are not stated are not sent, like any undeclared property."""
        if part in message.parts or part != "headers" or accepted.extractor is None:
            return message.parts.get(part)
        none: object = {"type": "object"} if self._strict else {"const": {}}
        return Schema(message.node.holding(none), accepted.family, accepted.extractor)

    def _by_union(self, message: Message, accepted: list[Message]) -> Findings:
        """Some of its values may fit one of the messages, and some another."""
        for each in (message, *accepted):
            if each.doubt or "payload" not in each.parts:
                return Findings(doubts=[each.doubt or f"{each} states no payload ({each.node.place})"])
        try:
            union = either([other.parts["payload"] for other in accepted])
            found = self.of_part("payload", message.parts["payload"], union)
            if not found.holds or all(len(other.parts) == 1 for other in accepted):
                return found
            return self._by_union_of_wholes(message, accepted)
        except Undecided as undecided:
            return Findings(doubts=[str(undecided)])

    def _by_union_of_wholes(self, message: Message, accepted: list[Message]) -> Findings:
        sent = dict(message.parts)
        if headers := self._sent(message, "headers", sent["payload"]):
            sent["headers"] = headers
        whole = _whole(sent, required=list(sent))
        found = self.of_part("message", whole, either([_whole(other.parts, required=[]) for other in accepted]))
        found.witness = found.witness.get("message", {})
        return found


def _whole(parts: dict[str, Schema], required: list[str]) -> Schema:
    payload = parts["payload"]
    require_one_family(list(parts.values()))
    if payload.extractor is None:
        raise Undecided(f"{payload.node.place} is one of several messages that only their headers or keys tell apart")
    properties = {part: schema.node for part, schema in parts.items()}
    closed = {"additionalProperties": False} if required else {}
    return payload.holding({"type": "object", "properties": properties, "required": required, **closed})


def _mixed(message: Message) -> Findings:
    return Findings(
        doubts=[f"{message.node.place} meets several messages whose content types or correlation ids differ"]
    )


def _travel_alike(sent: Message, accepted: Message) -> Findings:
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


def _share_a_name(one: Message, other: Message) -> bool:
    return not set(one.names).isdisjoint(other.names)


def _describes(accepted: Message, sent: Message) -> bool:
    """Whether it declares every property of the other's payload."""
    try:
        return sent.parts["payload"].property_names <= accepted.parts["payload"].property_names
    except (KeyError, Undecided):
        return "payload" not in sent.parts and "payload" not in accepted.parts
