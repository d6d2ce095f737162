"""A schema that is embedded in a larger document, as a JSON Schema 2020-12 that stands alone."""

import json
import re
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import blake2b
from typing import Any

import jsonschema_rs

from envclone.compat.dialect import WITHOUT_EFFECT, Dialect
from envclone.compat.json_schema.keywords import APPLICATORS, DRAFT_URIS, HOLD_BY_NAME, LATEST
from envclone.compat.limits import MOST_VALUES, Undecided
from envclone.compat.references import Keys, Node
from envclone.compat.side import Side
from envclone.model.errors import InputError
from envclone.model.suggest import suggest

TYPES = ("array", "boolean", "integer", "null", "number", "object", "string")
DEFINITIONS = "#/$defs/"
REFERENCE = re.compile(r'"\$ref": "#/\$defs/([^"]+)"')


@dataclass(eq=False)
class _Part:
    """One rewritten schema, and the names of the definitions that it refers to."""

    schema: Any = None
    digest: bytes = b""
    refers_to: dict[str, None] = field(default_factory=dict)
    doubt: str = ""


class Extractor:
    """Makes the extracts of one document. Each definition is rewritten once, and they share it."""

    def __init__(self, dialect: Dialect) -> None:
        self._dialect = dialect
        self._names: dict[object, str] = {}
        self._targets: dict[str, Node] = {}
        self._definitions: dict[str, _Part] = {}
        self._origins: dict[int, tuple[Any, Node]] = {}
        self._left = MOST_VALUES
        self._has_doubts = False

    def extract(self, node: Node) -> "Extract":
        """Raises `InputError` for an invalid schema, and `Undecided` for one that is out of reach."""
        root = self._part(node)
        waiting, added = list(root.refers_to), {}
        for name in waiting:
            if name not in self._definitions and name not in added:
                added[name] = self._part(self._targets[name])
                waiting += added[name].refers_to
        self._definitions |= added
        extract = Extract(node, root, self._definitions, self._origins)
        for part in (root, *extract.reached.values()) if self._has_doubts else ():
            if part.doubt:
                raise Undecided(part.doubt)
        return extract

    def _part(self, node: Node) -> _Part:
        part, self._left = _Part(), MOST_VALUES
        part.schema = self._rewritten(node, part)
        try:
            part.digest = _digest(part.schema)
            jsonschema_rs.meta.validate(part.schema)
        except jsonschema_rs.ValidationError as error:
            at = _origin(node, part.schema, tuple(error.instance_path), self._origins)
            problem = error.message[:200]
            if error.instance_path[-1:] == ["type"] and not isinstance(error.instance, dict | list):
                problem = f"{json.dumps(error.instance)} is not a type; {suggest(str(error.instance), TYPES)}"
            raise at.error(f"this is not a valid schema: {problem}") from None
        except (TypeError, ValueError):
            raise node.error("this schema holds a value that JSON does not have") from None
        return part

    def _rewritten(self, node: Node, part: _Part) -> Any:
        if not isinstance(node.value, dict):
            return node.value
        self._left -= 1
        if self._left < 0:
            raise Undecided(f"{node.place} passes the limit of {MOST_VALUES:,} subschemas")
        schema: dict[str, Any] = {}
        self._origins[id(schema)] = schema, node
        try:
            stated = node.holding(self._dialect.rewrite(node))
            for keyword, value in stated.value.items():
                if keyword == "$ref":
                    part.refers_to[name := self._name(stated.target())] = None
                    schema[keyword] = DEFINITIONS + name
                elif keyword in APPLICATORS:
                    schema[keyword] = self._subschemas(keyword, stated.get(keyword), part)
                elif keyword in ("$dynamicRef", "$recursiveRef"):
                    raise Undecided(f"{node.place} has a {keyword}, which is not followed inside a larger document")
                elif keyword == "id" and isinstance(value, dict):
                    schema[keyword] = value  # a misplaced property, which the checker will point out
                elif keyword not in WITHOUT_EFFECT and not str(keyword).startswith("x-"):
                    schema[str(keyword)] = value
        except Undecided as undecided:
            # The walk goes on, so that every file is read and bad input outranks doubt.
            part.doubt, self._has_doubts = part.doubt or str(undecided), True
        return schema

    def _subschemas(self, keyword: str, node: Node, part: _Part) -> Any:
        if isinstance(node.value, list):
            return [self._rewritten(element, part) for element in node.elements()]
        if keyword in HOLD_BY_NAME and isinstance(node.value, dict):
            return {name: self._rewritten(member, part) for name, member in node.members()}
        return self._rewritten(node, part)

    def _name(self, target: Node) -> str:
        """The name that it has in its document, where possible, so that two versions of that give equal extracts."""
        # A dialect may refer to a changed copy, which has the place of its original.
        key = target.identity, id(target.value)
        if key not in self._names:
            last = target.keys[-1] if target.keys else target.side.path.stem if target.side.path else ""
            name = re.sub(r"[^A-Za-z0-9_.-]", "_", str(last)) or "_"
            name = f"{name}+{len(self._names)}" if name in self._targets else name
            self._names[key], self._targets[name] = name, target
        return self._names[key]


class Extract(Side):
    """`data` has only the `$defs` that the schema reaches. Places and errors are those of the original."""

    def __init__(self, node: Node, root: _Part, known: dict[str, _Part], origins: dict[int, tuple[Any, Node]]) -> None:
        super().__init__(root.schema)
        self.node, self._root, self._known, self._origins = node, root, known, origins
        self.schema = root.schema
        """Without `$schema` and `$defs`."""

    @cached_property
    def reached(self) -> dict[str, _Part]:
        reached: dict[str, _Part] = {}
        for name in (waiting := list(self._root.refers_to)):
            if name not in reached:
                reached[name] = self._known[name]
                waiting += reached[name].refers_to
        return reached

    @cached_property
    def definitions(self) -> dict[str, Any]:
        return {name: part.schema for name, part in self.reached.items()}

    @cached_property
    def data(self) -> Any:
        body = self.schema if isinstance(self.schema, dict) else {"allOf": [self.schema]}
        return {"$schema": DRAFT_URIS[LATEST], **body, **({"$defs": self.definitions} if self.definitions else {})}

    def target(self, reference: str) -> Any:
        """The definition that a `$ref` in this extract names."""
        return self._known[reference.removeprefix(DEFINITIONS)].schema

    def origin(self, schema: Any) -> Node:
        """A part of this one as it was written, with the keywords that were left out."""
        return self._origins[id(schema)][1] if id(schema) in self._origins else self.node

    def with_schema(self, schema: Any) -> "Extract":
        """A part of this one, or a schema that is built of its parts."""
        names = (name for name in REFERENCE.findall(json.dumps(schema)) if name in self._known)
        return Extract(
            self.origin(schema), _Part(schema, _digest(schema), dict.fromkeys(names)), self._known, self._origins
        )

    @cached_property
    def name(self) -> str:
        return self.node.place

    @property
    def has_lines(self) -> bool:
        return True

    @cached_property
    def digest(self) -> bytes:
        """Equal for two extracts whose data are equal, whatever the order of their keys."""
        parts = (name.encode() + b"\0" + self.reached[name].digest for name in sorted(self.reached))
        return blake2b(self._root.digest + b"".join(parts), digest_size=16).digest()

    def fingerprint(self) -> object:
        return self.digest

    def place(self, *keys: str | int) -> str:
        return self._node_at(keys).place

    def error(self, code: str, message: str, *keys: str | int) -> InputError:
        return self._node_at(keys).error(message, code)

    def _node_at(self, keys: Keys) -> Node:
        return _origin(self.node, self.data, keys, self._origins)


def _digest(schema: Any) -> bytes:
    text = json.dumps(schema, allow_nan=False, sort_keys=True, ensure_ascii=False)
    return blake2b(text.encode(), digest_size=16).digest()


def _origin(node: Node, value: Any, keys: Keys, origins: dict[int, tuple[Any, Node]]) -> Node:
    """Where the part at `keys` of a rewritten schema was written."""
    for key in keys:
        try:
            value = value[key]
        except (LookupError, TypeError):
            break
        node = origins[id(value)][1] if id(value) in origins else node.child(key, None)
    return node
