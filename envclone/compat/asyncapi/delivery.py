"""Whether each message that one end may send is one that the other accepts."""

from envclone.compat.asyncapi.findings import Findings
from envclone.compat.asyncapi.likeness import describes, likeness, share_a_name, travel_alike
from envclone.compat.asyncapi.model import PARTS, Message
from envclone.compat.asyncapi.schemas import Schema, either, require_one_family
from envclone.compat.limits import MOST_REASONS, Budget, Undecided
from envclone.compat.registry import checker_for
from envclone.compat.result import Compatibility

FIRST_TRIES = 3  # messages that are tried one by one, before all are taken together


class Delivery:
    """One for a whole comparison, so that a pair of schemas is proved once and the budget is shared."""

    def __init__(self, strict: bool) -> None:
        self._strict, self._budget = strict, Budget()
        self._proved: dict[object, Compatibility] = {}

    def of(self, sent: list[Message], accepted: list[Message]) -> Findings:
        found = Findings()
        for message in sent:
            if len(found.breaks) >= MOST_REASONS:
                break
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
        if (pair := (sent.content, accepted.content) if sent.extractor else sides) not in self._proved:
            self._budget.spend()
            result = checker_for(sent.format).compare(*sides, self._strict)
            if result.verdict != "compatible":
                return result  # Its reasons name these very places.
            self._proved[pair] = result
        return self._proved[pair]

    def _among(self, message: Message, sent: list[Message], accepted: list[Message]) -> Findings:
        namesakes = [other for other in accepted if share_a_name(message, other)]
        if not namesakes or len(namesakes) == len(accepted):
            return self._by_any(message, accepted)
        # Most schemas are open, so another message would often accept this one without meaning it.
        found = self._by_any(message, namesakes)
        if not found.breaks:
            return found
        for other in accepted:
            is_free = not any(share_a_name(other, each) for each in sent)
            if is_free and describes(other, message) and self._by_one(message, other).holds:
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
        if len(accepted) == 1:
            return self._by_one(message, accepted[0])
        likeliest = sorted(accepted, key=lambda other: likeness(other, message), reverse=True)
        if found := self._by_first(message, likeliest[:FIRST_TRIES]):
            return found
        found = self._by_union(message, accepted)
        alike = [travel_alike(message, other) for other in likeliest]
        if found.holds and not all(each.holds for each in alike):
            found = alike[0] if all(each.breaks for each in alike) else _mixed(message)
        return (self._by_first(message, likeliest[FIRST_TRIES:]) if found.doubts else None) or found

    def _by_first(self, message: Message, accepted: list[Message]) -> Findings | None:
        for other in accepted:
            if (found := self._by_one(message, other)).holds:
                if not describes(other, message):
                    taken = f"the receiver has no message like it, but would take it for {other} ({other.node.place})"
                    found.warnings.append(taken)
                return found
        return None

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
        found.add(travel_alike(sent, accepted))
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
            self._budget.spend()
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
