"""A whole request or reply around the one part of it that breaks."""

from contextlib import suppress
from typing import Any
from urllib.parse import quote

from envclone.compat.limits import Undecided
from envclone.compat.openapi import media_types, wire
from envclone.compat.openapi.findings import Leg, Message
from envclone.compat.openapi.model import Content, Operation, Parameter, Response
from envclone.compat.openapi.reader import VARIABLE
from envclone.compat.references import Node

# What a sample is first sought among, since it is easier to read and can be sent as text.
FILLED = {"not": {"type": "null"}, "minLength": 1, "minItems": 1}


def request_witness(leg: Leg, operation: Operation, path: str, message: Message) -> dict[str, Any]:
    pairs = _pairs(leg, list(operation.parameters.values()), message)
    texts = dict(pairs["path"])
    if path.startswith("/"):
        path = VARIABLE.sub(lambda match: quote(texts.get(match[1], "1"), safe=",;="), path)
    query: dict[str, Any] = {}
    for name, text in pairs["query"]:
        query.setdefault(name, []).append(text)
    request: dict[str, Any] = {"method": operation.method, "path": path}
    if query:
        request["query"] = {name: each[0] if len(each) == 1 else each for name, each in query.items()}
    body = operation.body
    content = body.content if body and (body.required or message.media_type) else {}
    return request | _headers_and_body(leg, pairs, content, message)


def reply_witness(leg: Leg, status: int, response: Response, message: Message) -> dict[str, Any]:
    pairs = _pairs(leg, list(response.headers.values()), message)
    return {"status": status} | _headers_and_body(leg, pairs, response.content, message)


def _pairs(leg: Leg, parameters: list[Parameter], message: Message) -> dict[str, list[tuple[str, str]]]:
    given = {(each.location, each.name) for each in message.values}
    values = {
        each: value
        for each in parameters
        if each.required and (each.location, each.name) not in given
        for value in _sample(leg, each.schema)
    }
    pairs: dict[str, list[tuple[str, str]]] = {"path": [], "query": [], "header": [], "cookie": []}
    for parameter, value in (values | message.values).items():
        pairs[parameter.location] += wire.spell(value, parameter)
    return pairs


def _headers_and_body(
    leg: Leg, pairs: dict[str, list[tuple[str, str]]], content: Content, message: Message
) -> dict[str, Any]:
    headers, body = dict(pairs["header"]), message.body
    if pairs["cookie"]:
        headers["cookie"] = "; ".join(map("=".join, pairs["cookie"]))
    if media_type := message.media_type or next(iter(content), None):
        headers["content-type"] = media_types.example(media_type)
        if not body and (key := media_types.best_match(media_type, content)):
            body = _sample(leg, content[key].schema)
    return ({"headers": headers} if headers else {}) | ({"body": body[0]} if body else {})


def _sample(leg: Leg, schema: Node) -> tuple[Any, ...]:
    """Empty if no value was found."""
    with suppress(Undecided, RecursionError):
        sent = leg.sent(schema)
        for each in (sent.with_schema({"allOf": [sent.schema, FILLED]}), sent):
            if (sample := leg.prover.sample(each)).verdict == "incompatible":
                return (sample.witness,)
    return ()
