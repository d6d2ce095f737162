"""Reading a JSON Schema as a shape, if it is plain.

Plain means: only the keywords below, each with a valid value, no recursion, and unions only of different kinds. So a
plain schema is valid, allows some message, and has none of the slips that the full comparison looks for.
"""

import re
from math import inf
from typing import Any

from envclone.compat.json_schema.keywords import DEFINITIONS
from envclone.compat.plain.shape import ANYTHING, NOTHING, Rule, Shape
from envclone.compat.side import Side

MOST_SUBSCHEMAS, MOST_DEPTH, MOST_EXACT = 20_000, 40, 2**53
# Draft 4 is left out, since its integers and its exclusive bounds differ.
DRAFT = re.compile(r"https?://json-schema\.org/(draft-0[67]|draft/20(19-09|20-12))/schema#?")
ADDRESS = re.compile(r"(https?://)?[A-Za-z0-9_./-]+")
REFERENCE = re.compile(r"#/(\$defs|definitions)/([A-Za-z0-9_.-]+)")
NOTES: dict[str, type] = {
    **dict.fromkeys(("title", "description", "$comment"), str),
    **dict.fromkeys(("deprecated", "readOnly", "writeOnly"), bool),
    **dict.fromkeys(("default", "example"), object),
    "examples": list,
}
KIND_BY_TYPE = {kind: kind for kind in ANYTHING} | {"integer": "number"}
KIND_BY_CLASS = {type(None): "null", bool: "boolean", int: "number", str: "string"}
BOUNDS = {"number": ("minimum", "maximum"), "string": ("minLength", "maxLength"), "array": ("minItems", "maxItems")}
KEYWORDS_BY_KIND = {
    "null": set(),
    "boolean": set(),
    "number": {*BOUNDS["number"], "format"},
    "string": {*BOUNDS["string"], "format", "pattern"},
    "array": {*BOUNDS["array"], "items"},
    "object": {"properties", "required", "additionalProperties"},
}
BARE: dict[str, Shape] = {kind: {kind: rule} for kind, rule in ANYTHING.items()}


class _NotPlain(Exception):
    pass


def read_shape(side: Side) -> Shape | None:
    root = side.data
    if side.fragment or type(root) is not dict:
        return None
    try:
        return _Reader(root).read()
    except _NotPlain:
        return None


def _require(condition: object) -> None:
    if not condition:
        raise _NotPlain


class _Reader:
    def __init__(self, root: dict[str, Any]) -> None:
        self._root, self._left = root, MOST_SUBSCHEMAS
        self._defined: dict[tuple[str, str], Shape | None] = {}

    def read(self) -> Shape:
        body = dict(self._root)
        for keyword, form in (("$schema", DRAFT), ("$id", ADDRESS)):
            if keyword in body:
                _require(type(value := body.pop(keyword)) is str and form.fullmatch(value))
        for keyword in DEFINITIONS:
            _require(type(names := body.pop(keyword, {})) is dict)
            for name in names:
                self._definition(keyword, name, 0)
        shape = self._shape(body, 0)
        _require(shape is not ANYTHING)
        return shape

    def _definition(self, keyword: str, name: str, depth: int) -> Shape:
        if (key := (keyword, name)) not in self._defined:
            _require(type(schemas := self._root.get(keyword)) is dict and name in schemas)
            self._defined[key] = None
            self._defined[key] = self._shape(self._root[keyword][name], depth + 1)
        if (shape := self._defined[key]) is None:
            raise _NotPlain
        return shape

    def _shape(self, schema: Any, depth: int) -> Shape:
        if schema is True:
            return ANYTHING
        self._left -= 1
        if type(schema) is not dict or self._left < 0 or depth > MOST_DEPTH:
            raise _NotPlain
        if len(schema) == 1 and type(name := schema.get("type")) is str and name in BARE:
            return BARE[name]
        said = set()
        for key, value in schema.items():
            if key in NOTES:
                _require(isinstance(value, NOTES[key]))
            elif type(key) is not str or not key.startswith("x-"):
                said.add(key)
        if "enum" in said or "const" in said:
            return self._listed(schema, said)
        if "type" in said:
            return self._typed(schema, said, depth + 1)
        return self._indirect(schema, said, depth + 1) if said else ANYTHING

    def _indirect(self, schema: dict[str, Any], said: set[str], depth: int) -> Shape:
        if said == {"$ref"} and type(schema["$ref"]) is str and (found := REFERENCE.fullmatch(schema["$ref"])):
            return self._definition(found[1], found[2], depth)
        keyword = said.pop()
        branches = schema[keyword]
        _require(not said and keyword in ("anyOf", "oneOf", "allOf") and type(branches) is list and branches)
        shapes = [self._shape(branch, depth) for branch in branches]
        if len(shapes) == 1:
            return shapes[0]
        joined = {kind: rule for shape in shapes for kind, rule in shape.items()}
        _require(keyword != "allOf" and len(joined) == sum(map(len, shapes)))
        return joined

    def _listed(self, schema: dict[str, Any], said: set[str]) -> Shape:
        _require(said - {"type"} in ({"enum"}, {"const"}))
        values = schema["enum"] if "enum" in said else [schema["const"]]
        _require(type(values) is list and values)
        by_kind: dict[str, list[object]] = {}
        for value in values:
            _require(type(value) in KIND_BY_CLASS)
            by_kind.setdefault(KIND_BY_CLASS[type(value)], []).append(value)
        shape = {kind: Rule(frozenset(listed)) for kind, listed in by_kind.items()}
        _require(sum(len(rule.values or ()) for rule in shape.values()) == len(values))
        _require("type" not in said or shape.keys() <= _types(schema["type"]).keys())
        return shape

    def _typed(self, schema: dict[str, Any], said: set[str], depth: int) -> Shape:
        said.remove("type")
        shape, unused = {}, said
        for kind, name in _types(schema["type"]).items():
            unused = unused - KEYWORDS_BY_KIND[kind]
            shape[kind] = self._object(schema, depth) if kind == "object" else self._rule(kind, name, schema, depth)
        _require(not unused and ("format" not in said or not {"number", "string"} <= shape.keys()))
        return shape

    def _rule(self, kind: str, name: str, schema: dict[str, Any], depth: int) -> Rule:
        rule = Rule(least=-inf if kind == "number" else 0, is_whole=name == "integer")
        if kind not in BOUNDS:
            return rule
        least, most = BOUNDS[kind]
        for bound in (schema[keyword] for keyword in (least, most) if keyword in schema):
            _require(type(bound) is int and rule.least <= bound and abs(bound) <= MOST_EXACT)
        rule.least, rule.most = schema.get(least, rule.least), schema.get(most, inf)
        _require(rule.least <= rule.most)
        if kind == "array":
            rule.rest = self._shape(schema["items"], depth) if "items" in schema else None
            return rule
        if "format" in schema:
            _require(type(schema["format"]) is str and (kind == "number" or (rule.most == inf and rule.least <= 1)))
            rule.format = schema["format"]
        if kind == "string" and "pattern" in schema:
            _require(_is_pattern(schema["pattern"]) and not rule.format and rule.most == inf and rule.least <= 1)
            rule.pattern = schema["pattern"]
        return rule

    def _object(self, schema: dict[str, Any], depth: int) -> Rule:
        listed, required = schema.get("properties", {}), schema.get("required", [])
        _require(type(listed) is dict and type(required) is list)
        _require(all(type(name) is str for name in (*listed, *required)) and len(set(required)) == len(required))
        properties = {name: self._shape(member, depth) for name, member in listed.items()}
        rule = Rule(least=0, required=frozenset(required), properties=properties)
        if "additionalProperties" in schema:
            others = schema["additionalProperties"]
            rule.rest = NOTHING if others is False else self._shape(others, depth)
            _require(rule.rest or rule.required <= properties.keys())
        return rule


def _types(stated: Any) -> dict[str, str]:
    """The name of the type, by its kind."""
    names = stated if type(stated) is list else [stated]
    by_kind = {KIND_BY_TYPE[name]: name for name in names if type(name) is str and name in KIND_BY_TYPE}
    _require(0 < len(by_kind) == len(names))
    return by_kind


def _is_pattern(pattern: object) -> bool:
    from jsonschema_rs import ValidationError

    from envclone.compat.json_schema.text_rules import pattern_rule

    try:
        return isinstance(pattern, str) and bool(pattern_rule(pattern))
    except (ValidationError, ValueError):
        return False
