"""The distinct HTTP operations on each edge, in bounded memory."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import unquote_plus

MOST_EXAMPLES = 5  # paths of one shape
MOST_BRANCHES = 64  # words that follow one prefix; any more are taken for ids
MOST_SHAPES = 2000  # on one edge
MOST_QUERY_NAMES = 64
LONGEST_NAME = 100
LONGEST_PATH = 2000
MOST_BYTES = 4 << 20  # for all edges
ENTRY_BYTES = 64
WORD = re.compile(r"[A-Za-z_.:$-]{0,40}|v\d{1,2}(?:[a-z.]{1,6}\d{0,2})?|[A-Za-z]{1,12}\d")
ID = "{id}"
LETTERS_AND_DIGITS = re.compile(r"[A-Za-z0-9]+")
# Unlike a random token, a name has no capitals in a row, and few digits. A run of hexadecimal digits is not one.
NAME = re.compile(r"(?![0-9a-f]{4,}$)\d?[A-Za-z][a-z]{1,19}(?:[A-Z][a-z]{1,15})*(?:\d{1,2}(?:[a-z]{3,15})?)?")
RANDOM_LETTERS = re.compile(r"[a-z][A-Z]{2}|[A-Z]{2}[a-z]|[A-Z][a-z][A-Z]|[a-z]{21}|[A-Z]{13}")


@dataclass(frozen=True, order=True)
class SeenOperation:
    method: str
    path: str
    """As it was sent, without the query."""
    query_names: tuple[str, ...] = ()
    statuses: tuple[int, ...] = ()
    """Those of the callee's own replies. There are none if only faults answered."""


@dataclass(frozen=True)
class SeenOperations:
    """Of paths that differ only in ids a few are kept, and the first has the query names and statuses of the rest."""

    operations: tuple[SeenOperation, ...] = ()
    truncated: bool = False
    """A bound was passed, so an operation or a query name may be missing."""


def path_shape(path: str) -> str:
    """`/orders/17` as `/orders/{id}`, to be shown."""
    return "/".join(x if WORD.fullmatch(x) and not RANDOM_LETTERS.search(x) else ID for x in path.split("/"))


def _wording(segment: str) -> str:
    """What may tell an operation from another: `top10`, or the `cancel` of `17:cancel`. Empty for a mere id."""
    if WORD.fullmatch(segment):
        return segment
    return "".join(f"~{run}" for run in LETTERS_AND_DIGITS.findall(segment) if NAME.fullmatch(run))


@dataclass(slots=True)
class Example:
    query_names: set[str] = field(default_factory=set)
    statuses: set[int] = field(default_factory=set)


class Operations:
    def __init__(self) -> None:
        self._edges: dict[tuple[str, str], EdgeOperations] = {}
        self._room = MOST_BYTES

    def on(self, edge: tuple[str, str]) -> "EdgeOperations":
        if edge not in self._edges:
            self._edges[edge] = EdgeOperations(self)
        return self._edges[edge]

    def makes_room_for(self, text: str) -> bool:
        if (size := len(text) + ENTRY_BYTES) > self._room:
            return False
        self._room -= size
        return True

    def rows(self) -> list[Any]:
        """As JSON values, for `read_operations`."""
        return [
            [*edge, seen.truncated, [[*key, [*e.query_names], [*e.statuses]] for key, e in seen.examples.items()]]
            for edge, seen in self._edges.items()
            if seen.examples or seen.truncated
        ]


class EdgeOperations:
    def __init__(self, every_edge: Operations) -> None:
        self.examples: dict[tuple[str, str], Example] = {}
        self.truncated = False
        self._makes_room_for = every_edge.makes_room_for
        self._by_shape: dict[tuple[str, str], list[Example]] = {}
        self._branches: dict[str, set[str]] = {}

    def note(self, method: str, path: str, query: str) -> Example | None:
        """Return where the status of the reply belongs."""
        example = self.examples.get((method, path)) or self._example_for(method, path)
        if example is None:
            self.truncated = True
        elif query:
            self._note_query(example.query_names, query)
        return example

    def _example_for(self, method: str, path: str) -> Example | None:
        if len(method) + len(path) > LONGEST_PATH or (shape := self._shape(path)) is None:
            return None
        alike = self._by_shape.get((method, shape), [])
        is_wanted = len(alike) < MOST_EXAMPLES if alike else len(self._by_shape) < MOST_SHAPES
        if not is_wanted or not self._makes_room_for(method + path):
            return alike[0] if alike else None
        example = self.examples[method, path] = Example()
        self._by_shape[method, shape] = [*alike, example]
        return example

    def _shape(self, path: str) -> str | None:
        """Ids that look like words, such as users' names, give themselves away by their number."""
        shape = ""
        for written in path.split("/"):
            words = self._branches.get(shape, set())
            segment = written if written in words else _wording(written)
            if segment in words:
                shape += f"{segment}/"
            elif written and not segment:
                shape += f"{ID}/"
            elif len(words) >= MOST_BRANCHES:
                self.truncated = True
                shape += f"{ID}/"
            elif self._makes_room_for(shape + segment):
                self._branches.setdefault(shape, words).add(segment)
                shape += f"{segment}/"
            else:
                return None
        return shape

    def _note_query(self, names: set[str], query: str) -> None:
        for pair in query.split("&"):
            if (name := pair.partition("=")[0]) and name not in names:
                if len(names) >= MOST_QUERY_NAMES or len(name) > LONGEST_NAME or not self._makes_room_for(name):
                    self.truncated = True
                    return
                names.add(name)


def read_operations(rows: Iterable[Any]) -> dict[tuple[str, str], SeenOperations]:
    def operation(method: Any, path: Any, names: Any, statuses: Any) -> SeenOperation:
        decoded = {unquote_plus(str(name)) for name in names}
        return SeenOperation(str(method), str(path), tuple(sorted(decoded)), tuple(sorted(map(int, statuses))))

    return {
        (str(caller), str(callee)): SeenOperations(tuple(sorted(operation(*each) for each in seen)), bool(truncated))
        for caller, callee, truncated, seen in rows
    }
