"""JSON into types. The library's parser knows no lines, and no other files."""

from collections import Counter
from collections.abc import Iterable
from reprlib import repr as brief

from envclone.compat.avro.logical import logical_type
from envclone.compat.avro.model import NAMED, PART_KEYS, PRIMITIVES, Field, Type, Written, qualified
from envclone.compat.avro.names import Names, full_name, only_definition

KINDS = ", ".join((*PRIMITIVES, *NAMED, *PART_KEYS))
CALLED = {str: "a string", list: "a list", int: "a whole number", object: "a type"}


class Parser:
    def __init__(self, names: Names) -> None:
        self._names = names
        self._named: dict[str, Type] = {}
        self._records: list[Type] = []

    def parse(self, written: Written) -> Type:
        root = self._type(written)
        # Fields come last, so that neither a cycle nor a long chain of records is a recursion.
        while self._records:
            self._add_fields(self._records.pop())
        return root

    def _type(self, written: Written) -> Type:
        value = written.value
        if isinstance(value, list):
            return self._union(written)
        kind = value.get("type") if isinstance(value, dict) else value
        if not isinstance(kind, str):
            # In YAML, which can hold Avro, a bare null is not the name of the type.
            found = 'null; the null type is written "null"' if value is None else brief(value)
            raise written.error(f"a type is a name, a list, or an object whose type is one of {KINDS}; found {found}")
        if kind in PRIMITIVES:
            return Type(kind, written, logical=logical_type(value, kind))
        if kind in NAMED or kind in PART_KEYS:
            if not isinstance(value, dict):
                raise written.error(f'{kind!r} needs an object of its own, as in "type": {{"type": "{kind}", ...}}')
            if kind in NAMED:
                return self._definition(written)
            part = self._type(_required(written, PART_KEYS[kind], object))
            return Type(kind, written, parts=[part], logical=logical_type(value, kind))
        return self._definition(self._names.resolve(written, kind))

    def _union(self, written: Written) -> Type:
        branches = [self._type(branch) for branch in written.items()]
        if any(branch.kind == "union" for branch in branches):
            raise written.error("a union cannot hold a union directly; list all the branches in one")
        _refuse_repeats(written, (branch.tag for branch in branches), "branch")
        return Type("union", written, parts=branches)

    def _definition(self, written: Written) -> Type:
        _required(written, "name", str)
        name, value = full_name(written), written.value
        if known := self._named.get(name):
            if known.written.value is not value:
                only_definition([known.written, written])
            return known
        kind = "record" if value["type"] == "error" else value["type"]
        defined = self._named[name] = Type(kind, written, name)
        if not defined.short_name or defined.short_name in PRIMITIVES:
            raise written.error(f"{value['name']!r} cannot be the name of a type", "name")
        if not isinstance(value.get("namespace"), str | None):
            raise written.error(f"a namespace is a string; found {brief(value['namespace'])}", "namespace")
        defined.aliases = tuple(qualified(alias, name.rpartition(".")[0]) for alias in _strings(written, "aliases"))
        if kind == "record":
            self._records.append(defined)
        elif kind == "enum":
            _add_symbols(defined)
        else:
            defined.size = _required(written, "size", int).value
            if defined.size < 0:
                raise written.error(f"a size cannot be negative; found {defined.size}", "size")
        defined.logical = logical_type(value, kind)
        return defined

    def _add_fields(self, record: Type) -> None:
        _required(record.written, "fields", list)
        for written in record.written.at("fields", record.name.rpartition(".")[0]).items():
            if not isinstance(written.value, dict):
                raise written.error(f"a field is an object with a name and a type; found {brief(written.value)}")
            name = _required(written, "name", str).value
            if name in record.fields:
                raise written.error(f"{record.name} has the field {name!r} twice")
            holds = self._type(_required(written, "type", object))
            record.fields[name] = Field(name, holds, _strings(written, "aliases"), written)


def _add_symbols(enum: Type) -> None:
    written = enum.written
    listed = _required(written, "symbols", list)
    enum.symbols = _strings(written, "symbols")
    _refuse_repeats(listed, enum.symbols, "symbol")
    enum.default_symbol = written.value.get("default")
    if enum.default_symbol not in (None, *enum.symbols):
        given = brief(enum.default_symbol)
        raise written.error(f"the default {given} is not a symbol; choose from: {', '.join(enum.symbols)}", "default")


def _required(written: Written, key: str, kind: type) -> Written:
    if key not in written.value:
        raise written.error(f"{key!r} is missing from {brief(written.value)}")
    value = written.value[key]
    if not isinstance(value, kind) or (kind is int and isinstance(value, bool)):
        raise written.error(f"{key!r} must be {CALLED[kind]}; found {brief(value)}", key)
    return written.at(key)


def _strings(written: Written, key: str) -> tuple[str, ...]:
    value = written.value.get(key)
    if value is not None and not (isinstance(value, list) and all(isinstance(item, str) for item in value)):
        raise written.error(f"{key!r} must be a list of strings; found {brief(value)}", key)
    return tuple(value or ())


def _refuse_repeats(written: Written, names: Iterable[str], called: str) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise written.error(f"the {called} {name!r} is listed twice")
