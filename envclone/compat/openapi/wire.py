"""A parameter's value as the text that travels, and what a receiver may take that text for."""

import json
import math
import re
from typing import Any

from envclone.compat.openapi.model import Parameter

DELIMITERS = {"spaceDelimited": " ", "pipeDelimited": "|", "tabDelimited": "\t"}
NUMBER = re.compile(r"-?[0-9]{1,400}(\.[0-9]+)?([eE][-+]?[0-9]+)?")


def has_content(parameter: Parameter) -> bool:
    return "/" in parameter.style


def prefix(parameter: Parameter) -> str:
    return {"label": ".", "matrix": f";{parameter.name}="}.get(parameter.style, "")


def delimiter(parameter: Parameter) -> str | None:
    """What stands between the items of an array. None if the parameter is repeated for each."""
    if parameter.explode and parameter.location not in ("path", "header"):
        return None
    return (prefix(parameter) if parameter.explode else "") or DELIMITERS.get(parameter.style, ",")


def text_of(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def spell(value: Any, parameter: Parameter) -> list[tuple[str, str]]:
    """Each name and text that is sent for the value, before any percent-encoding."""
    name, between = parameter.name, delimiter(parameter)
    if has_content(parameter):
        return [(name, json.dumps(value) if "json" in parameter.style else text_of(value))]
    if isinstance(value, dict):
        if parameter.style == "deepObject":
            return [(f"{name}[{key}]", text_of(member)) for key, member in value.items()]
        pairs = [(key, text_of(member)) for key, member in value.items()]
        if between is None:
            return pairs
        value = ["=".join(pair) for pair in pairs] if parameter.explode else [text for pair in pairs for text in pair]
    texts = list(map(text_of, value if isinstance(value, list) else [value]))
    return [(name, text) for text in texts] if between is None else [(name, prefix(parameter) + between.join(texts))]


def readings(texts: list[str], parameter: Parameter) -> list[Any]:
    """The scalars and arrays that these texts, all sent under the parameter's name, can stand for."""
    between = delimiter(parameter)
    texts = [text.removeprefix(prefix(parameter)) for text in texts]
    items = texts if between is None else [item for text in texts if text for item in text.split(between)]
    scalars = [texts[0], parsed(texts[0])] if len(texts) == 1 else []
    return [*scalars, items, list(map(parsed, items))]


def parsed(text: str) -> Any:
    """The number or boolean that the text spells, or else the text."""
    if text in ("true", "false"):
        return text == "true"
    if not (number := NUMBER.fullmatch(text)):
        return text
    if not any(number.groups()):
        return int(text)
    return float(text) if math.isfinite(float(text)) else text
