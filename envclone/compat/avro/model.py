"""An Avro schema as a graph of types, each with the place where it is written."""

from dataclasses import dataclass, field
from typing import Any

from envclone.compat.side import Side
from envclone.model.errors import InputError

Keys = tuple[str | int, ...]

PRIMITIVES = ("null", "boolean", "int", "long", "float", "double", "bytes", "string")
NAMED = ("record", "error", "enum", "fixed")
PART_KEYS = {"array": "items", "map": "values"}


@dataclass(frozen=True, eq=False)
class Written:
    """A JSON value in a schema file. `namespace` is the one that encloses it."""

    side: Side
    keys: Keys
    value: Any
    namespace: str = ""

    def at(self, key: str | int, namespace: str | None = None) -> "Written":
        return Written(
            self.side, (*self.keys, key), self.value[key], self.namespace if namespace is None else namespace
        )

    def items(self) -> list["Written"]:
        return [self.at(index) for index in range(len(self.value))]

    def place(self, *keys: str | int) -> str:
        if self.side.has_lines:
            return self.side.place(*self.keys, *keys)
        pointer = "".join(f"/{key}" for key in (*self.keys, *keys))
        return f"{self.side.name} at {pointer}" if pointer else self.side.name

    def error(self, message: str, *keys: str | int) -> InputError:
        return self.side.error("bad-schema", message, *self.keys, *keys)


@dataclass(frozen=True)
class Logical:
    """A logical type. One that is not `known` is custom or misapplied, and Avro then uses the underlying type."""

    name: str
    known: bool
    precision: Any = None
    scale: Any = None

    def __str__(self) -> str:
        return f"decimal({self.precision}, {self.scale})" if self.name == "decimal" else self.name


@dataclass(eq=False)
class Field:
    name: str
    type: "Type"
    aliases: tuple[str, ...]
    written: Written

    @property
    def has_default(self) -> bool:
        return "default" in self.written.value


@dataclass(eq=False)
class Type:
    kind: str
    written: Written
    name: str = ""
    """The full name of a record, an enum or a fixed."""
    aliases: tuple[str, ...] = ()
    logical: Logical | None = None
    fields: dict[str, Field] = field(default_factory=dict)
    parts: list["Type"] = field(default_factory=list)
    """The branches of a union, or the one type that an array or a map holds."""
    symbols: tuple[str, ...] = ()
    default_symbol: str | None = None
    size: int = 0

    @property
    def short_name(self) -> str:
        return self.name.rpartition(".")[2]

    @property
    def tag(self) -> str:
        """What tells it from the other branches of a union."""
        return self.name or self.kind

    def __str__(self) -> str:
        if self.kind == "union":
            return f"[{', '.join(part.tag for part in self.parts)}]"
        plain = f"{self.kind} {self.name}".rstrip() + (f" of {self.size} bytes" if self.kind == "fixed" else "")
        return f"{plain} as {self.logical}" if self.logical else plain


def qualified(name: str, namespace: str) -> str:
    return name.removeprefix(".") if "." in name or not namespace else f"{namespace}.{name}"
