"""What a proof over JSON values passes over, though it may break a call: how text is encoded, and what marks a map."""

from collections.abc import Iterator
from typing import Any

from envclone.compat.openapi import media_types
from envclone.compat.openapi.dialect import EXTENSIBLE_ENUM
from envclone.compat.openapi.findings import CLIENT, Leg, contrast
from envclone.compat.openapi.places import Parts, shared_places
from envclone.compat.references import Node

ENCODING_BY_FORMAT = {"byte": "base64", "binary": "binary"}
SETTLE_THE_UNLISTED = frozenset(("additionalProperties", "unevaluatedProperties", "propertyNames"))


def compare_hints(leg: Leg, sent: Node, accepted: Node) -> None:
    """These give no witness, so a difference is a doubt."""
    with leg.doubting():
        schemas = leg.sent(sent), leg.accepted(accepted)
        hints = leg.sender.flow.hints | leg.receiver.flow.hints
        if hints < ENCODING_BY_FORMAT.keys():
            return  # Most documents have nothing that could differ, and are spared the walk.
        for parts in shared_places(*schemas, leg.seen_places):
            ours, theirs = ([schema.origin(part) for part in each] for schema, each in zip(schemas, parts, strict=True))
            reasons = [*_encodings(ours, theirs), *_contents(leg, ours, theirs)]
            if leg.sender.name == CLIENT:
                reasons += _extensible_values(ours, theirs)
            if not leg.prover.strict and (rule := _rule_for_unlisted(*parts)):
                reason = contrast("is silent on unlisted properties", ours[0], f"has {rule} for them", theirs[0])
                reasons.append(f"{reason}; say `additionalProperties: false` if it sends none")
            for reason in reasons:
                leg.doubt(reason)


def _stated(nodes: list[Node], keyword: str, kind: type) -> list[Node]:
    return [node.get(keyword) for node in nodes if isinstance(node.get(keyword).value, kind)]


def _encodings(ours: list[Node], theirs: list[Node]) -> Iterator[str]:
    """A format is often left out of a client's document, so it counts only against another encoding."""
    written, read = (
        {node.value.lower() for node in _stated(nodes, "contentEncoding", str)}
        | {ENCODING_BY_FORMAT[node.value] for node in _stated(nodes, "format", str) if node.value in ENCODING_BY_FORMAT}
        for nodes in (ours, theirs)
    )
    if not (written and written <= read) and ((written and read) or _stated(ours + theirs, "contentEncoding", str)):
        does, but = (" or ".join(sorted(each)) or "plain text" for each in (written, read))
        yield contrast(f"writes {does}", ours[0], f"reads {but}", theirs[0])


def _contents(leg: Leg, ours: list[Node], theirs: list[Node]) -> Iterator[str]:
    written, read = (
        [media_types.normal(node.value) for node in _stated(nodes, "contentMediaType", str)] for nodes in (ours, theirs)
    )
    is_limited = read and "application/octet-stream" not in read
    if is_limited and not all(media_types.best_match(each, read) for each in written or ["*/*"]):
        does = f"fills it with {' or '.join(written)}" if written else "states no contentMediaType"
        yield contrast(does, ours[0], f"reads {' or '.join(read)}", theirs[0])
    if wanted := _stated(theirs, "contentSchema", dict):
        given = _stated(ours, "contentSchema", dict)
        if not given:
            yield contrast("states no contentSchema", ours[0], "does", wanted[0])
        for each in given:
            results = [leg.prover.fits(leg.sent(each), leg.accepted(other)) for other in wanted]
            if all(result.verdict != "compatible" for result in results):
                yield f"in a contentSchema, {results[0].reasons[0]}"


def _extensible_values(ours: list[Node], theirs: list[Node]) -> Iterator[str]:
    """The list is open for what the server may send later, and closed for what it takes today."""
    if lists := _stated(theirs, EXTENSIBLE_ENUM, list):
        known = [value for node in (*lists, *_stated(theirs, "enum", list)) for value in node.value]
        for node in (*_stated(ours, EXTENSIBLE_ENUM, list), *_stated(ours, "enum", list)):
            if missing := [value for value in node.value if value not in known]:
                yield contrast(f"may send {missing[0]!r:.60}", node, f"has it in no {EXTENSIBLE_ENUM}", lists[0])


def _rule_for_unlisted(ours: Parts, theirs: Parts) -> str | None:
    """Such a rule marks a map. Both documents describe one body, so the sender may well fill it unlisted."""
    if any(SETTLE_THE_UNLISTED & part.keys() for part in ours) or not any(part.get("properties") for part in ours):
        return None
    known = {rule for part in ours for rule in _rules(part)}
    return next((rule for part in theirs for rule in _rules(part) if rule not in known), None)


def _rules(part: dict[str, Any]) -> Iterator[str]:
    yield from (key for key in ("propertyNames", "unevaluatedProperties") if part.get(key, True) not in (True, {}))
    yield from (f"the pattern {pattern!r}" for pattern in part.get("patternProperties", ()))
