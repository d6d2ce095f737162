"""Reading a real body as the value that its schema describes."""

from email.message import Message
from email.parser import BytesParser
from email.utils import collapse_rfc2231_value
from typing import Any
from urllib.parse import parse_qsl

from envclone.compat.exchange import HttpMessage
from envclone.compat.limits import Undecided
from envclone.compat.openapi import media_types
from envclone.compat.openapi.model import Media, Parameter
from envclone.compat.openapi.outline import core
from envclone.compat.openapi.traffic_values import (
    MisspeltError,
    Rule,
    Rules,
    Texts,
    about,
    by_name,
    parse_json,
    readings_of,
)

_, MULTIPART = media_types.FORMS
ANY_TEXT = {"type": "string"}
OF_BYTES = ("contentMediaType", "contentEncoding")


def header(message: HttpMessage, name: str) -> str | None:
    return next((text for each, text in message.headers if each == name), None)


def body_problems(rules: Rules, declared: str, media: Media, message: HttpMessage) -> list[str]:
    """`declared` is the media type or range that the message's own falls under."""
    rule, stated = rules.of(media.schema), header(message, "content-type") or declared
    essence = media_types.essence(media_types.normal(stated))
    asked = {keyword: value for keyword, value in core(rule.schema).items() if keyword not in OF_BYTES}
    is_json = media_types.is_json(essence)
    if not asked or (asked == ANY_TEXT and (not is_json or _is_file(media))):
        return []
    if message.body is None:
        raise Undecided(f"a body that {media.node.place} describes was not kept whole")
    try:
        if is_json:
            return rule.problems(parse_json(message.body))
        if essence in media_types.FORMS:
            fields = _parts(message.body, stated) if essence == MULTIPART else _pairs(message.body)
            return [about("the form", problem) for problem in rule.problems(_form(rule, media, fields))]
        if rule.kinds.isdisjoint(("object", "array")) and not essence.endswith("xml"):
            text = _text(message.body, stated) if essence.startswith("text/") else message.body.decode("latin-1")
            return [
                about("the body", problem) for problem in rule.problems(rule.best([text, rule.scalar(text.strip())]))
            ]
    except MisspeltError as error:
        found = f"is not {error}" if message.body else "is empty"
        return [f"the body {found}, but the operation says {declared} ({media.node.place})"]
    raise Undecided(f"{media.node.place} has a schema for {declared}, and only JSON, forms and plain text are read")


def _is_file(media: Media) -> bool:
    schema = media.schema.resolved()
    return bool(schema.get("format").value == "binary" or schema.get("type").value == "file")


def _text(body: bytes, content_type: str) -> str:
    head = Message()
    head["content-type"] = content_type
    try:
        return body.decode(head.get_content_charset("utf-8"))
    except (LookupError, ValueError):
        raise Undecided("a body is not text in the charset that it states, or in UTF-8") from None


def _pairs(body: bytes) -> Texts:
    return by_name(parse_qsl(body.decode(errors="replace"), keep_blank_values=True))


def _parts(body: bytes, content_type: str) -> Texts:
    try:
        whole = BytesParser().parsebytes(f"Content-Type: {content_type}\r\n\r\n".encode(errors="replace") + body)
    except RecursionError:
        raise Undecided("a multipart body is nested too deeply to be read") from None
    parts = whole.get_payload()
    if not isinstance(parts, list):
        raise MisspeltError("in parts")
    return by_name(_field(part) for part in parts if isinstance(part, Message))


def _field(part: Message) -> tuple[str, str]:
    name = collapse_rfc2231_value(part.get_param("name", "", "content-disposition"))
    content = part.get_payload(decode=True)
    return name, content.decode(errors="replace") if isinstance(content, bytes) else ""


def _form(rule: Rule, media: Media, fields: Texts) -> dict[str, Any]:
    form, unlisted = {}, {name: texts for name, texts in fields.items() if name not in rule.properties}
    for name, member in rule.properties.items():
        parameter = Parameter(media.node, "form", name, False, media.schema, *media.styles.get(name, ("form", True)))
        is_deep = parameter.style == "deepObject"
        if name not in fields and not is_deep and any(each.startswith(f"{name}[") for each in unlisted):
            raise Undecided(f"{media.node.place} does not say that the field {name!r} is written with brackets")
        sent = {name: fields[name]} if name in fields else unlisted
        if readings := readings_of(member, parameter, sent):
            form[name] = value = member.best(readings)
            if name not in fields:
                taken = [each for each in unlisted if (each.startswith(f"{name}[") if is_deep else each in value)]
                unlisted = {each: texts for each, texts in unlisted.items() if each not in taken}
    return {**rule.record(unlisted.items()), **form}
