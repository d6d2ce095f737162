"""The shapes of single values. Each takes text too, since that is what interpolation gives."""

import math
import os
import re
from pathlib import Path

from envclone.load.compose.node import Node
from envclone.load.compose.scalars import as_text
from envclone.load.compose.shapes import Scope, Shape, conform, list_of
from envclone.load.compose.words import split_words
from envclone.load.scalars import DECIMAL
from envclone.model.fields import fits_file_system
from envclone.model.suggest import suggest

BOOLEANS = dict.fromkeys(("true", "yes", "y", "on"), True) | dict.fromkeys(("false", "no", "n", "off"), False)
NUMBER = r"(?:[0-9]{1,19}(?:\.[0-9]*)?|\.[0-9]+)"
SIZE = re.compile(rf"({NUMBER}) ?(?:([kmgtp])(?:i?b)?|b)?")
SECONDS_IN = {"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "μs": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600}
SECONDS_IN |= {"d": 86400, "w": 604800}
DURATION_PART = rf"({NUMBER})({'|'.join(SECONDS_IN)})"


def not_a(node: Node, what: str) -> ValueError:
    if isinstance(node.value, dict | list):
        return ValueError(f"must be {what}, not a {'list' if isinstance(node.value, list) else 'mapping'}")
    return ValueError(f"must be {what}, and {node.shown()} is not")


def text(node: Node, scope: Scope) -> Node:
    if isinstance(node.value, str):
        if "\0" in node.value:
            raise ValueError("cannot hold a NUL character")
        return node
    if isinstance(node.value, dict):
        raise ValueError("must be text, not a mapping; quote text that has a colon and a space, or ends in a colon")
    raise not_a(node, "text") if isinstance(node.value, list) else ValueError("must be text; put the value in quotes")


def spelled(node: Node, scope: Scope) -> Node:
    """Any scalar, as text."""
    if node.value is None or isinstance(node.value, dict | list):
        return text(node, scope)
    if isinstance(node.value, float) and not math.isfinite(node.value):
        raise ValueError("is not a finite number; put the value in quotes")
    return node.holding(as_text(node.value))


def one_of(*choices: str) -> Shape:
    def shape(node: Node, scope: Scope) -> Node:
        if text(node, scope).value not in choices:
            raise ValueError(f"cannot be {node.shown()}; {suggest(node.value, choices)}")
        return node

    return shape


def matching(pattern: str, what: str) -> Shape:
    def shape(node: Node, scope: Scope) -> Node:
        if not re.search(pattern, text(node, scope).value):
            raise not_a(node, what)
        return node

    return shape


def boolean(node: Node, scope: Scope) -> Node:
    if (word := as_text(node.value).lower()) not in BOOLEANS:
        raise not_a(node, "true or false")
    return node.holding(BOOLEANS[word])


def whole(node: Node, scope: Scope) -> Node:
    if isinstance(node.value, float) and node.value.is_integer():
        return node.holding(int(node.value))
    if not re.fullmatch(r"[-+]?[0-9]{1,19}", str(node.value)):
        raise not_a(node, "a whole number")
    return node.holding(int(node.value))


def count(node: Node, scope: Scope) -> Node:
    if (number := whole(node, scope)).value < 0:
        raise not_a(node, "0 or more")
    return number


def fraction(node: Node, scope: Scope) -> Node:
    if not DECIMAL.fullmatch(str(node.value)) or not math.isfinite(float(node.value)):
        raise not_a(node, "a number")
    return node.holding(float(node.value))


def size(node: Node, scope: Scope) -> Node:
    if str(node.value) == "-1":
        return node.holding(-1)
    if not (found := SIZE.fullmatch(str(node.value).lower())):
        raise not_a(node, "a size such as 512m or 2g")
    return node.holding(int(float(found[1]) * 1024 ** " kmgtp".index(found[2] or " ")))


def duration(node: Node, scope: Scope) -> Node:
    if not isinstance(node.value, str) or not re.fullmatch(rf"\+?(?:0|(?:{DURATION_PART})+)", node.value):
        raise not_a(node, "a duration such as 10s or 1m30s")
    parts = re.findall(DURATION_PART, node.value)
    return node.holding(round(float(sum(float(number) * SECONDS_IN[unit] for number, unit in parts)), 9))


def file_mode(node: Node, scope: Scope) -> Node:
    if isinstance(node.value, str) and re.fullmatch(r"[0-7]{1,11}", node.value):
        return node.holding(int(node.value, 8))
    if type(node.value) is not int:
        raise not_a(node, "a mode such as 0440")
    return node


def file_name(node: Node, scope: Scope) -> Node:
    if not fits_file_system(text(node, scope).value):
        raise not_a(node, "a path that is short enough to exist")
    return node


def host_path(node: Node, scope: Scope) -> Node:
    name = file_name(node, scope).value
    if name.startswith("~"):
        name = f"{scope.variables.get('HOME') or Path.home()}/{name[1:]}"
    # normpath keeps two leading slashes, as in //var/run/docker.sock, which would hide what the path is.
    return node.holding(Path("/" + os.path.normpath(scope.folder / name).lstrip("/")))


def command(node: Node, scope: Scope) -> Node:
    if not isinstance(node.value, str):
        return node if node.value is None else node.holding(list_of(text)(node, scope).values())
    try:
        return node.holding(split_words(node.value))
    except ValueError as error:
        raise ValueError(f"cannot be split into words: {error}; correct it, or write a list") from None


def pairs(node: Node, scope: Scope) -> Node:
    """NAME: VALUE, or a list of NAME=VALUE, as a mapping to text or null."""
    if isinstance(node.value, dict):
        entries = {
            name: item if item.value is None else conform(item, spelled, scope.inside(name))
            for name, item in node.entries.items()
        }
    elif isinstance(node.value, list):
        entries = {}
        for item in list_of(_assignment)(node, scope).value:
            if item.complaint:
                scope.findings.refuse("bad-value", f"{scope.path} has an empty item; remove it", item.location)
            name, sign, value = (item.value or "").partition("=")
            entries[name] = item.holding(value if sign else None)
    else:
        raise ValueError("must be a mapping, or a list of NAME=VALUE")
    return node.holding({name: item.holding(item.value, replaces=True) for name, item in entries.items() if name})


def _assignment(node: Node, scope: Scope) -> Node:
    if not isinstance(node.value, str):
        raise ValueError("has an item that is not text; write NAME=VALUE, in quotes if it has a colon and a space")
    if scope.path.endswith(".environment") and node.value.partition("=")[0][-1:].isspace():
        raise ValueError("has a name that ends in a space; write NAME=VALUE")
    return node
