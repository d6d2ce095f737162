"""The exchanges of chosen edges with their times, kept in bounded memory until the host takes them.

They can hold secrets, so none has a repr.
"""

import time
from base64 import b64decode, b64encode
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from envclone.hub.hits import ArmedRule, Hit
from envclone.hub.route import service_of
from envclone.hub.watch.records import MOST_MESSAGE_BYTES, PAGE_BYTES, RECORD_BYTES

POLLER = "(poll)"
"""The caller of what a trial polls. No rule names it, and nothing counts or traces it."""
MOST_BYTES = 128 << 20
"""For what is kept and what is under way together."""

Edge = tuple[str, str]


class Loss(Enum):
    """Why traffic on a traced edge has no entry. The value is shown."""

    NO_ROOM = "there was no room left to keep its exchanges"
    TOO_LARGE = f"a message was over {MOST_MESSAGE_BYTES >> 20} MiB"
    UNREAD = "some of its traffic is not plain HTTP/1 (TLS, HTTP/2, gRPC, a WebSocket or another protocol)"


class Mark(NamedTuple):
    """A hit that landed."""

    rule: str
    step: int | None
    canaries: tuple[str, ...]


@dataclass(frozen=True, repr=False)
class Entry:
    """An exchange as it was on the wire. With no request, it is a connection that a fault hit as a whole."""

    edge: Edge
    began: float
    ended: float
    request: bytes
    reply: bytes
    """As much as the caller got while it still waited."""
    reached_callee: bool
    is_closed: bool
    """The caller then got an orderly close, which ends a body that has no length."""
    marks: tuple[Mark, ...]

    @property
    def size(self) -> int:
        return RECORD_BYTES + len(self.request) + len(self.reply)


@dataclass(frozen=True, repr=False)
class TracePage:
    entries: tuple[Entry, ...]
    losses: dict[Edge, Loss]
    """Since the trace began."""
    has_more: bool
    now: float
    """On the hub's clock, as are the entries' times."""


class Tracer:
    def __init__(self, edges: Iterable[Edge] | None) -> None:
        """With no `edges` it traces them all."""
        self.rule_ids: WeakKeyDictionary[ArmedRule, str] = WeakKeyDictionary()
        self.size = 0
        self._edges = None if edges is None else frozenset(edges)
        self._entries: deque[Entry] = deque()
        self._losses: dict[Edge, Loss] = {}

    def watches(self, edges: Iterable[Edge]) -> bool:
        """`edges` are the names of one exchange, or of one connection."""
        return any(
            caller != POLLER
            and (self._edges is None or not self._edges.isdisjoint({(caller, callee), (caller, _any_port(callee))}))
            for caller, callee in edges
        )

    def marks(self, hits: Iterable[Hit]) -> tuple[Mark, ...]:
        return tuple(
            Mark(self.rule_ids[hit.rule], hit.step, tuple(hit.canaries))
            for hit in hits
            if hit.landed and hit.rule in self.rule_ids
        )

    def keep(self, entry: Entry) -> None:
        if self.size + entry.size > MOST_BYTES:
            self.miss(entry.edge, Loss.NO_ROOM)
        else:
            self._entries.append(entry)
            self.size += entry.size

    def miss(self, edge: Edge, loss: Loss) -> None:
        self._losses.setdefault(edge, loss)

    def take(self) -> dict[str, Any]:
        """The oldest entries, as JSON values for `read_trace`. They are forgotten here."""
        rows, taken = list[tuple[object, ...]](), 0
        while self._entries and (not rows or taken + self._entries[0].size <= PAGE_BYTES):
            entry = self._entries.popleft()
            taken += entry.size
            messages = (b64encode(message).decode() for message in (entry.request, entry.reply))
            flags = entry.reached_callee, entry.is_closed
            rows.append((*entry.edge, entry.began, entry.ended, *messages, *flags, list(map(tuple, entry.marks))))
        self.size -= taken
        losses = [(*edge, loss.name) for edge, loss in self._losses.items()]
        return {"entries": rows, "losses": losses, "more": bool(self._entries), "now": time.monotonic()}


def _any_port(callee: str) -> str:
    return f"{service_of(callee)}.*"


def read_trace(packed: Any) -> TracePage:
    entries = tuple(
        Entry(
            (str(caller), str(callee)),
            float(began),
            float(ended),
            b64decode(request),
            b64decode(reply),
            bool(reached_callee),
            bool(is_closed),
            tuple(_read_mark(*mark) for mark in marks),
        )
        for caller, callee, began, ended, request, reply, reached_callee, is_closed, marks in packed["entries"]
    )
    losses = {(str(caller), str(callee)): Loss[name] for caller, callee, name in packed["losses"]}
    return TracePage(entries, losses, bool(packed["more"]), float(packed["now"]))


def _read_mark(rule: Any, step: Any, canaries: Any) -> Mark:
    return Mark(str(rule), None if step is None else int(step), tuple(map(str, canaries)))
