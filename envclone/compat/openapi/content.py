"""One body against the schema that reads it, by what its media type makes of a value."""

import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from envclone.compat.extract import Extract
from envclone.compat.json_schema.keywords import APPLICATORS
from envclone.compat.json_schema.place import subschemas
from envclone.compat.openapi import media_types
from envclone.compat.openapi.dialect import ExtendedDialect, LooseDialect
from envclone.compat.openapi.findings import Leg, Message, contrast
from envclone.compat.openapi.hints import compare_hints
from envclone.compat.openapi.model import Media, Parameter
from envclone.compat.openapi.outline import core, is_record
from envclone.compat.openapi.parameters import Key, compare_values, fields_of
from envclone.compat.openapi.values import TEXT, Value, fits_as_fields
from envclone.compat.references import Node
from envclone.compat.result import Compatibility

FORM_STYLE = ("form", True)


def compare_media(leg: Leg, media_type: str, sent: Media, read: Media) -> None:
    def carrying(value: Any) -> Message:
        return Message(media_type=media_type, body=(value,))

    essence = media_types.essence(media_type)
    compare_hints(leg, sent.schema, read.schema)
    with leg.doubting():
        if essence in media_types.FORMS:
            _compare_forms(leg, media_type, sent, read)
        elif media_types.is_json(essence) or essence == "*/*" or leg.accepted(read.schema).schema != TEXT:
            if not leg.is_alike(sent.schema, read.schema):
                leg.report(_fits(leg, sent.schema, read.schema), carrying)
            if essence.endswith("xml"):
                _compare_xml_names(leg, leg.sent(sent.schema), leg.accepted(read.schema))


def _fits(leg: Leg, sent: Node, accepted: Node) -> Compatibility:
    """By the letter, some messages that an author means are never sent. A proof must not rest on that.

    This asks more than JSON Schema's checker, which holds a `oneOf` to the letter wherever declared properties do.
    """
    prover, ours, theirs = leg.prover, leg.sent(sent), leg.accepted(accepted)
    result = prover.fits(ours, theirs)
    if result.verdict == "incompatible" or prover.strict:
        return result
    for reading, condition in _readings(ours):
        meant = leg.sender.flow.loose(sent, reading, sending=True)
        loose = prover.fits(meant, leg.receiver.flow.loose(accepted, reading, sending=False))
        if loose.verdict == "unknown" or (loose.verdict == "compatible" and prover.has_message(ours)):
            result = loose if result.verdict == "compatible" else result
            continue
        # Only properties that it does not declare can set the branches apart.
        formal = prover.fits_strictly(ours, theirs)
        if formal.verdict == "incompatible":
            return replace(formal, reasons=(*loose.reasons, *formal.reasons))
        if loose.verdict == "incompatible":
            return Compatibility("unknown", reasons=(f"{loose.reasons[0]}, if {condition}",))
        result = formal
    return result


def _readings(sent: Extract) -> Iterator[tuple[type[LooseDialect], str]]:
    text = json.dumps(sent.data)
    if '"oneOf": [' in text:
        yield LooseDialect, "the branches of its oneOf may overlap"
    if '"allOf": [' in text and '"additionalProperties": false' in text:
        yield ExtendedDialect, "allOf or a discriminator may add to an object with `additionalProperties: false`"


def _compare_forms(leg: Leg, media_type: str, sent: Media, read: Media) -> None:
    for name in sent.part_types.keys() & read.part_types.keys():
        ours, theirs = (list(map(media_types.normal, each.part_types[name].split(","))) for each in (sent, read))
        if missing := next((each for each in ours if not media_types.best_match(each, theirs)), None):
            reason = contrast(f"may send {missing}", sent.node, f"lists only {', '.join(theirs)}", read.node)
            leg.about(f"field {name!r}").doubt(reason)
    names = sent.styles.keys() | read.styles.keys()
    restyled = sorted(name for name in names if sent.styles.get(name, FORM_STYLE) != read.styles.get(name, FORM_STYLE))
    if not restyled and leg.is_alike(sent.schema, read.schema):
        return
    schema, accepted = leg.sent(sent.schema), leg.accepted(read.schema)
    forbids = any(member is False for member in core(accepted).get("properties", {}).values())
    if is_record(core(schema)) and is_record(core(accepted)) and not forbids and not leg.prover.strict:
        _compare_fields(leg, media_type, (sent, schema), (read, accepted))
        return
    objects = schema.with_schema({"allOf": [schema.schema, {"type": "object"}]})
    leg.report(fits_as_fields(objects, accepted, leg.prover), lambda value: Message({}, media_type, (value,)))
    for name in restyled:
        leg.about(f"field {name!r}").doubt(contrast("writes it in one style", sent.node, "reads another", read.node))


def _compare_fields(leg: Leg, media_type: str, sent: tuple[Media, Extract], read: tuple[Media, Extract]) -> None:
    ours, theirs = _fields(*sent), _fields(*read)
    required = {key[1]: leg.prover.sample(each.schema).witness for key, each in ours.items() if each.parameter.required}

    def carrying(field: Parameter, value: Any) -> Message:
        return Message({}, media_type, ({**required, field.name: value},))

    is_closed = "additionalProperties" in core(read[1])
    bare = Message({}, media_type, (required,))
    compare_values(leg, ours, theirs, sent[0].node, None if is_closed else read[0].node, carrying, bare)
    for key, value in ours.items():
        if is_closed and key not in theirs:
            reason = contrast("may send it", value.parameter.node, "allows no other fields", read[0].node)
            leg.about(f"field {key[1]!r}").breaks(
                reason, carrying(value.parameter, leg.prover.sample(value.schema).witness)
            )


def _fields(media: Media, schema: Extract) -> dict[Key, Value]:
    fields = {}
    for field in fields_of(schema, Parameter(media.node, "form", "", False, media.schema, *FORM_STYLE)):
        style, explode = media.styles.get(field.parameter.name, FORM_STYLE)
        fields["form", field.parameter.name] = Value(
            replace(field.parameter, style=style, explode=explode), field.schema
        )
    return fields


def _compare_xml_names(leg: Leg, sent: Extract, accepted: Extract) -> None:
    """How XML is laid out is not modelled, so both sides have to say the same of it."""
    seen = set()
    for pair in (pairs := [(sent.schema, accepted.schema)]):
        ours, theirs = core(sent.with_schema(pair[0])), core(accepted.with_schema(pair[1]))
        if (id(ours), id(theirs)) in seen or not all(isinstance(each, dict) for each in pair):
            continue
        seen.add((id(ours), id(theirs)))
        here, there = sent.with_schema(ours).node, accepted.with_schema(theirs).node
        if here.get("xml").value != there.get("xml").value:
            written, read = (json.dumps(node.get("xml").value, default=str) for node in (here, there))
            leg.doubt(contrast(f"says xml: {written}", here, f"says xml: {read}", there))
        for keyword in (each for each in APPLICATORS if each in ours and each in theirs):
            others = dict(subschemas(keyword, theirs[keyword]))
            pairs += [(part, others[key]) for key, part in subschemas(keyword, ours[keyword]) if key in others]
