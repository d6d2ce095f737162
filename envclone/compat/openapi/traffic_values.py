"""Reading real parameters and form fields, which are text, as the values that their schemas describe."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, NoReturn
from urllib.parse import parse_qsl, unquote

from envclone.compat.exchange import HttpMessage
from envclone.compat.extract import Extract
from envclone.compat.json_schema.traffic import value_problems
from envclone.compat.limits import Undecided
from envclone.compat.openapi import media_types, wire
from envclone.compat.openapi.model import Parameter
from envclone.compat.openapi.outline import in_place, kinds
from envclone.compat.references import Node

Texts = Mapping[str, list[str]]
Carried = dict[str, Texts]
"""By location, and then by name."""
NOUNS = {"header": "header", "cookie": "cookie"}
UNLISTED = re.compile(r"^\$.* is a property (that the schema does not allow)", re.DOTALL)


class Rule:
    """One schema, with those of its parts."""

    def __init__(self, schema: Extract) -> None:
        self.schema, self.kinds = schema, kinds(schema)

    def problems(self, value: Any) -> list[str]:
        return value_problems(self.schema, value) if self.schema.schema not in ({}, True) else []

    def best(self, readings: Sequence[Any]) -> Any:
        """The first that it allows, or else the first."""
        return next((each for each in readings if len(readings) == 1 or not self.problems(each)), readings[0])

    def scalar(self, text: str) -> Any:
        value = wire.parsed(text)
        return text if value is text else self.best((text, value) if "string" in self.kinds else (value, text))

    def record(self, pairs: Iterable[tuple[str, list[str]]]) -> dict[str, Any]:
        return {name: self.member(name).repeated(texts) for name, texts in pairs}

    def repeated(self, texts: list[str]) -> Any:
        """The value of a name that came once for each of these."""
        readings = [self.scalar(texts[0])] if len(texts) == 1 and self.kinds != {"array"} else []
        if "array" in self.kinds or not readings:
            readings.append([self.items.scalar(text) for text in texts])
        return self.best(readings)

    def member(self, name: str) -> "Rule":
        return self.properties.get(name) or self._others

    @cached_property
    def properties(self) -> dict[str, "Rule"]:
        stated = defaultdict(list)
        for part in in_place(self.schema):
            for name, member in part.get("properties", {}).items():
                stated[name].append(member)
        return {name: self._any_of(members) for name, members in stated.items()}

    @cached_property
    def items(self) -> "Rule":
        return self._any_of([part["items"] for part in in_place(self.schema) if "items" in part])

    @cached_property
    def _others(self) -> "Rule":
        parts = list(in_place(self.schema))
        patterned = [each for part in parts for each in part.get("patternProperties", {}).values()]
        return self._any_of([*patterned, *filter(None, (part.get("additionalProperties") for part in parts))])

    def _any_of(self, schemas: list[Any]) -> "Rule":
        return Rule(self.schema.with_schema({"anyOf": schemas} if schemas else {}))


class Rules:
    """The schemas of one document, as one end of a call sees them."""

    def __init__(self, extract: Callable[[Node], Extract]) -> None:
        self._extract = extract
        self._made: dict[Node, Rule] = {}

    def of(self, schema: Node) -> Rule:
        if schema not in self._made:
            self._made[schema] = Rule(self._extract(schema))
        return self._made[schema]


def carried_by(message: HttpMessage, query: str, path_values: Mapping[str, str]) -> Carried:
    headers = by_name(message.headers)
    crumbs = (crumb.strip().partition("=") for line in headers.get("cookie", ()) for crumb in line.split(";"))
    return {
        "path": {name: [text.replace("%2F", "/")] for name, text in path_values.items()},
        "query": by_name(parse_qsl(query, keep_blank_values=True)),
        "header": {name: [",".join(texts)] for name, texts in headers.items()},
        "cookie": by_name((name, unquote(text.strip('"'))) for name, _, text in crumbs),
    }


def by_name(pairs: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
    texts: dict[str, list[str]] = {}
    for name, text in pairs:
        texts.setdefault(name, []).append(text)
    return texts


def parameter_problems(rules: Rules, parameters: Sequence[Parameter], carried: Carried) -> Iterator[str]:
    """A parameter that the operation does not list is no problem, as in the static proof."""
    doubt = None
    for parameter in parameters:
        noun = f"{NOUNS.get(parameter.location, parameter.location + ' parameter')} {parameter.name!r}"
        others = {each.name for each in parameters if each is not parameter and each.location == parameter.location}
        sent = {name: texts for name, texts in carried[parameter.location].items() if name not in others}
        if parameter.allows_empty and sent.get(parameter.name) == [""]:
            continue
        try:
            rule = rules.of(parameter.schema)
            if readings := readings_of(rule, parameter, sent):
                yield from (about(noun, problem) for problem in rule.problems(rule.best(readings)))
            elif parameter.required and parameter.location != "path":
                yield f"{noun} is missing, but the operation requires it ({parameter.node.place})"
        except MisspeltError as error:
            yield f"{noun} is not {error} ({parameter.node.place})"
        except Undecided as undecided:
            doubt = doubt or undecided
    if doubt:
        raise doubt


def about(noun: str, problem: str) -> str:
    """A name that the schema lacks is left out: in text that was not meant as fields, it could be anything."""
    problem = UNLISTED.sub(r"$ has a field \1", problem)
    return noun + problem[1:] if problem.startswith("$ ") else f"{noun}: {problem}"


class MisspeltError(Exception):
    """The message is what the text should have been."""


def readings_of(rule: Rule, parameter: Parameter, sent: Texts) -> list[Any]:
    """What the parameter's value may be, the likeliest first. None of them if it was not sent."""
    texts, between = sent.get(parameter.name), wire.delimiter(parameter)
    if wire.has_content(parameter):
        return [_content(rule, parameter, texts[0])] if texts else []
    is_spread = parameter.style == "deepObject" or (between is None and "object" in rule.kinds and not texts)
    if is_spread and (spread := _spread(rule, parameter, sent)):
        return [spread]
    if not texts:
        return []
    if between is None or (len(texts) > 1 and rule.kinds.isdisjoint(("array", "object"))):
        is_json = "object" in (rule.items.kinds if rule.kinds == {"array"} else rule.kinds)
        return [*(_embedded(texts) if is_json else ()), rule.repeated(texts)]
    if len(texts) > 1:
        raise MisspeltError(f"one value with {between!r} between its items")
    return _unjoined(rule, parameter, texts[0], between)


def _unjoined(rule: Rule, parameter: Parameter, text: str, between: str) -> list[Any]:
    prefix, is_object = wire.prefix(parameter), "object" in rule.kinds
    if parameter.style == "matrix" and parameter.explode and is_object:
        prefix = between = ";"
    if not text.startswith(prefix) and f"{text}=" != prefix:
        raise MisspeltError(f"in the style {parameter.style}")
    text = text[len(prefix) :]
    items = [item.strip() if parameter.location == "header" else item for item in text.split(between) if text]
    readings: list[Any] = [[rule.items.scalar(item) for item in items]] if "array" in rule.kinds else []
    if is_object and parameter.explode and all("=" in item for item in items):
        readings.append(rule.record((name, [value]) for name, _, value in (item.partition("=") for item in items)))
    elif is_object and not parameter.explode and len(items) % 2 == 0:
        readings.append(rule.record((name, [value]) for name, value in zip(items[::2], items[1::2], strict=True)))
    return [*readings, rule.scalar(text)]


def _spread(rule: Rule, parameter: Parameter, sent: Texts) -> dict[str, Any]:
    """An object whose properties travel under names of their own."""
    if parameter.style != "deepObject":
        return rule.record(each for each in sent.items() if each[0] in rule.properties or not rule.properties)
    front = f"{parameter.name}["
    fields = {name[len(front) :].removesuffix("[]")[:-1]: each for name, each in sent.items() if name.startswith(front)}
    if fields and ("object" not in rule.kinds or any("[" in name for name in fields)):
        raise Undecided(f"{parameter.node.place}: OpenAPI does not say how deepObject writes arrays or nested objects")
    return rule.record(fields.items())


def _embedded(texts: list[str]) -> list[Any]:
    """An object that is one field is written as JSON."""
    try:
        values = [parse_json(text) for text in texts]
    except MisspeltError:
        return []
    return [*values, values] if len(values) == 1 else [values]


def _content(rule: Rule, parameter: Parameter, text: str) -> Any:
    if media_types.is_json(parameter.style):
        return parse_json(text)
    if rule.kinds & {"object", "array"}:
        raise Undecided(f"{parameter.node.place} describes {parameter.style}, which is not read")
    return rule.scalar(text)


def parse_json(text: str | bytes) -> Any:
    try:
        return json.loads(text, parse_constant=_refuse_constant)
    except (json.JSONDecodeError, UnicodeDecodeError):
        raise MisspeltError("JSON") from None
    except (ValueError, RecursionError):
        raise Undecided("JSON is nested too deeply, or has too long a number, to be read") from None


def _refuse_constant(name: str) -> NoReturn:
    raise MisspeltError("JSON")
