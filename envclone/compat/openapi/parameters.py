"""The parameters of a request, or the headers of a reply, against those that the receiver reads."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from envclone.compat.extract import Extract
from envclone.compat.openapi import wire
from envclone.compat.openapi.findings import Leg, Message, contrast
from envclone.compat.openapi.hints import compare_hints
from envclone.compat.openapi.model import Parameter
from envclone.compat.openapi.outline import allows_null, core, is_record, kinds
from envclone.compat.openapi.values import Value, ValueComparison
from envclone.compat.references import Node

Key = tuple[str, str]
NOUNS = {"header": "header", "cookie": "cookie", "form": "field"}


def compare_parameters(
    leg: Leg, sent: dict[Key, Parameter], read: dict[Key, Parameter], at: Node, there: Node | None
) -> None:
    """`at` is where the sender lists them. `there` is the receiver's, if it should know all that it is sent."""
    for key in (key for key in read if key in sent):
        compare_hints(leg.about(noun(read[key])), sent[key].schema, read[key].schema)
    alike = {key for key in sent.keys() & read.keys() if _is_alike(leg, sent[key], read[key])}
    ours, theirs = (
        {key: Value(each, extract(each.schema)) for key, each in parameters.items() if key not in alike}
        for parameters, extract in ((sent, leg.sent), (read, leg.accepted))
    )
    whole = {key for key in ours.keys() & theirs.keys() if _is_spread(ours[key]) or _is_spread(theirs[key])}
    ours = dict(_spread(leg, ours, whole, None))
    compare_values(leg, ours, dict(_spread(leg, theirs, whole, ours)), at, there, _carrying)


def compare_values(
    leg: Leg,
    sent: dict[Key, Value],
    read: dict[Key, Value],
    at: Node,
    there: Node | None,
    carrying: Callable[[Parameter, Any], Message],
    bare: Message | None = None,
) -> None:
    """`carrying` makes a message with one such value, and `bare` has only the required ones."""
    for key, theirs in read.items():
        here, ours, wanted = leg.about(noun(theirs.parameter)), sent.get(key), theirs.parameter
        if wanted.required and not (ours and ours.parameter.required):
            does, place = ("may leave it out", ours.parameter.node) if ours else ("does not send it", at)
            here.breaks(contrast(does, place, "requires it", wanted.node), bare)
        if ours is None:
            continue
        if wanted.required and allows_null(ours.schema) and not allows_null(theirs.schema):
            here.doubt(contrast("may leave it out for null", ours.parameter.node, "requires it", wanted.node))
        if ours.parameter.allows_empty and not wanted.allows_empty:
            reason = contrast("may send it empty", ours.parameter.node, "does not say allowEmptyValue", wanted.node)
            here.breaks(reason, carrying(ours.parameter, ""))
        with here.doubting():
            here.report(ValueComparison(ours, theirs, leg.prover).decide(), partial(carrying, ours.parameter))
    for key, ours in sent.items():
        if there and key not in read:
            leg.about(noun(ours.parameter)).warn(
                contrast("may send it", ours.parameter.node, "does not list it", there)
            )


def fields_of(schema: Extract, like: Parameter) -> Iterator[Value]:
    """The properties of a record, each as a parameter in the manner of `like`."""
    record = core(schema)
    required = record.get("required", ())
    for name, member in {**{name: {} for name in required}, **record["properties"]}.items():
        if member is not False:
            field = schema.with_schema(member)
            yield Value(replace(like, node=field.node, name=name, required=name in required), field)


def noun(parameter: Parameter) -> str:
    return f"{NOUNS.get(parameter.location, parameter.location + ' parameter')} {parameter.name!r}"


def _carrying(parameter: Parameter, value: Any) -> Message:
    return Message({parameter: value})


def _is_alike(leg: Leg, sent: Parameter, read: Parameter) -> bool:
    is_as_strict = sent.required >= read.required and sent.allows_empty <= read.allows_empty
    with leg.about(noun(read)).doubting():
        is_spelt_alike = (sent.style, sent.explode) == (read.style, read.explode)
        return is_as_strict and is_spelt_alike and leg.is_alike(sent.schema, read.schema)
    return True  # The doubt is noted, and there is no more to learn of this one.


def _is_spread(value: Value) -> bool:
    """Whether it is an object whose properties travel as parameters of their own."""
    parameter = value.parameter
    is_exploded = parameter.style == "deepObject" or wire.delimiter(parameter) is None
    return is_exploded and kinds(value.schema) == {"object"}


def _spread(
    leg: Leg, values: dict[Key, Value], whole: set[Key], sent: dict[Key, Value] | None
) -> Iterator[tuple[Key, Value]]:
    """One side may describe as an object what the other lists one by one. `sent` is given for the receiver."""
    for key, value in values.items():
        parameter = value.parameter
        if key in whole or not _is_spread(value):
            yield key, value
            continue
        if not is_record(core(value.schema)):
            if sent is None or sent.keys() - values.keys() or parameter.required:
                leg.about(noun(parameter)).doubt(
                    f"{parameter.node.place} spreads an object over names that it does not list"
                )
            continue
        fields = {}
        for field in fields_of(value.schema, replace(parameter, style="form", explode=True)):
            name = (
                f"{parameter.name}[{field.parameter.name}]" if parameter.style == "deepObject" else field.parameter.name
            )
            fields[parameter.location, name] = field
        is_there = parameter.required or not fields.keys().isdisjoint(sent or ())
        for (location, name), field in fields.items():
            named = replace(field.parameter, name=name, required=field.parameter.required and is_there)
            yield (location, name), Value(named, field.schema)
