"""PostgreSQL's functions and operators, and which of a name's overloads take given arguments.

A line of signatures.txt is a name, its extension or `-`, and overloads such as `text,days:int4?,*any>text`.
tests/compat/sql/signatures.sql writes it from a server's catalog.
"""

from dataclasses import dataclass
from functools import cache
from importlib.resources import files

from envclone.compat.sql.dialects import Dialect
from envclone.compat.sql.types import UNMODELLED, SqlType, array_of, builtin_type, comparable, exact_name

# Each may be given where a later one is wanted.
WIDENINGS = (
    ("int2", "int4", "int8", "decimal", "float"),
    ("date", "timestamp", "timestamptz"),
    ("time", "interval"),
    ("time", "timetz"),
    ("cidr", "inet"),
)
ELEMENTS_OF_RANGES = {
    "int4range": "int4",
    "int8range": "int8",
    "numrange": "numeric",
    "daterange": "date",
    "tsrange": "timestamp",
    "tstzrange": "timestamptz",
}
TAKEN_FOR = {"oid": ("integer",), "regclass": ("integer", "text"), "regconfig": ("integer",)}


@dataclass(frozen=True)
class Parameter:
    type: SqlType | None
    name: str = ""
    is_optional: bool = False
    is_variadic: bool = False


@dataclass(frozen=True)
class Signature:
    parameters: tuple[Parameter, ...]
    result: SqlType | None = None
    extension: str = ""

    def bind(self, names: list[str]) -> list[Parameter] | None:
        """The parameter of each argument. One given by position has an empty name."""
        spread = [*self.parameters, *[one for one in self.parameters[-1:] if one.is_variadic] * len(names)]
        by_name = {one.name: one for one in self.parameters}
        if len(names) > len(spread) or not by_name.keys() >= set(filter(None, names)):
            return None
        bound = [by_name[name] if name else one for name, one in zip(names, spread, strict=False)]
        given = set(map(id, bound))
        return bound if all(one.is_optional or id(one) in given for one in self.parameters) else None


@dataclass(frozen=True)
class Match:
    signature: Signature
    wanted: list[SqlType | None]
    result: SqlType | None
    exact: int
    """How many arguments need no cast."""


@cache
def _lines() -> dict[str, list[list[str]]]:
    found: dict[str, list[list[str]]] = {}
    for line in files(__package__).joinpath("signatures.txt").read_text(encoding="utf-8").splitlines():
        name, *rest = line.split()
        found.setdefault(name, []).append(rest)
    return found


def built_in(name: str) -> tuple[Signature, ...]:
    return _signatures(name) if name in _lines() else ()


@cache
def _signatures(name: str) -> tuple[Signature, ...]:
    return tuple(_signature(one, extension.strip("-")) for extension, *listed in _lines()[name] for one in listed)


def _signature(written: str, extension: str) -> Signature:
    listed, _, result = written.partition(">")
    parameters = []
    for part in filter(None, listed.split(",")):
        name, _, kind = part.rpartition(":")
        parameters.append(Parameter(_type(kind.strip("*?")), name, kind.endswith("?"), kind.startswith("*")))
    return Signature(tuple(parameters), _type(result), extension)


def _type(name: str) -> SqlType:
    if name.startswith("_"):
        return array_of(_type(name[1:]))
    return builtin_type("text" if name in ("name", "char") else name, [], Dialect.POSTGRES)


def best_matches(signatures: list[Signature], given: list[SqlType | None], names: list[str]) -> list[Match]:
    """Those that take the arguments with the fewest casts. An argument whose type is not known fits anywhere."""
    found = [match for one in signatures if (match := _match(one, given, names))]
    most = max((one.exact for one in found), default=0)
    return [one for one in found if one.exact == most]


def _match(signature: Signature, given: list[SqlType | None], names: list[str]) -> Match | None:
    if (parameters := signature.bind(names)) is None:
        return None
    wanted = [one.type for one in parameters]
    pairs = [(kind, to) for kind, to in zip(given, wanted, strict=True) if kind and to]
    if not all(_takes(to, kind) for kind, to in pairs):
        return None
    # The polymorphic parameters of a call stand for one type.
    elements = [
        kind.element if kind.element and to.name.endswith("array") else kind
        for kind, to in pairs
        if _is_polymorphic(to) and to.name != "any" and not to.name.endswith("range")
    ]
    if not all(comparable(elements[0], one) for one in elements[1:]):
        return None
    ranges = [ELEMENTS_OF_RANGES.get(kind.name) for kind, to in pairs if to.name == "anyrange"]
    elements = [*(_type(name) for name in ranges if name), *elements]
    if ranges and len({exact_name(one) for one in elements if not is_opaque(one)}) > 1:
        return None
    result = signature.result
    if result and _is_polymorphic(result):
        is_plain = elements and not result.name.endswith("range")
        result = None if not is_plain else array_of(elements[0]) if result.name.endswith("array") else elements[0]
    elif result and result.name in ("record", "void"):
        result = None
    exact = sum(exact_name(kind) == exact_name(to) or (bool(kind.element) and "array" in to.name) for kind, to in pairs)
    return Match(signature, wanted, result, exact)


def _is_polymorphic(kind: SqlType) -> bool:
    return kind.family == "other" and kind.name.startswith("any")


def is_opaque(kind: SqlType) -> bool:
    """A composite, or an extension's type, which may have casts and overloads of its own."""
    return kind.family == "other" and kind.name not in UNMODELLED


def _takes(wanted: SqlType, given: SqlType) -> bool:
    if is_opaque(given):
        return True
    if _is_polymorphic(wanted):
        if wanted.name.endswith("array"):
            return (given.family == "array") != wanted.name.endswith("nonarray")
        if wanted.name.endswith("range"):
            return given.name.endswith("range") and ("multi" in given.name) == ("multi" in wanted.name)
        return wanted.name != "anyenum" or given.family == "enum"
    if wanted.element and given.element:
        return _takes(wanted.element, given.element)
    if wanted.enumeration:
        return wanted.enumeration is given.enumeration
    one, other = exact_name(given), exact_name(wanted)
    widens = any(one in chain and other in chain[chain.index(one) :] for chain in WIDENINGS)
    return one == other or widens or given.family in TAKEN_FOR.get(other, ())
