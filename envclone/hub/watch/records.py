"""Recorded exchanges, packed in pages to cross to the host. They can hold secrets, so none has a repr."""

import marshal
from base64 import b64decode, b64encode
from collections import Counter
from dataclasses import dataclass
from enum import Enum
from typing import Any

ANYONE = "*"
"""As the caller of a recorded edge."""
MOST_MESSAGE_BYTES = 4 << 20
PAGE_BYTES = 1 << 20
RECORD_BYTES = 400  # What Python needs for one, apart from its bytes.

Parts = tuple[bytes | None, bytes | None, bytes | None, bytes | None]
"""The head and the body of a request, and then of its reply."""


class Gap(Enum):
    """Why traffic on a recorded edge has no record."""

    DROPPED = "dropped"
    UNREAD = "unread"
    UPGRADED = "upgraded"


class Fate(Enum):
    """How far a message got."""

    WHOLE = "whole"
    BROKEN_OFF = "broken off"
    """The callee hung up in the middle of it, while the caller still waited."""
    UNFINISHED = "unfinished"
    """A fault, the caller or the end of the recording came first."""


@dataclass(frozen=True, repr=False)
class Record:
    """`count` equal exchanges, as they were sent: chunked and compressed. A body too large or not whole is None."""

    edge: tuple[str, str]
    count: int
    request_fate: Fate
    reply_fate: Fate
    request_head: bytes
    request_body: bytes | None
    reply_head: bytes | None
    """None if no reply began, or a fault kept it from the caller."""
    reply_body: bytes | None


@dataclass(frozen=True, repr=False)
class Recording:
    records: tuple[Record, ...]
    gaps: dict[tuple[tuple[str, str], Gap], int]
    """Since the last recording that was taken."""


class Page:
    """Holds equal heads and bodies once."""

    def __init__(self) -> None:
        self.size = 0
        self._largest = 0
        self._numbers: dict[bytes | None, int] = {None: 0}
        self._counts: Counter[tuple[Any, ...]] = Counter()

    def cost(self, parts: Parts) -> int:
        return RECORD_BYTES + sum(len(part) for part in parts if part and part not in self._numbers)

    def has_room_for(self, parts: Parts) -> bool:
        """The largest part is left out of account, so that a large body which repeats is also held once."""
        largest = max(self._largest, *(len(part or b"") for part in parts))
        return self.size + self.cost(parts) - largest <= PAGE_BYTES

    def add(self, edge: tuple[str, str], fates: tuple[Fate, Fate], parts: Parts) -> int:
        """Return how much it grew."""
        cost, numbers = self.cost(parts), self._numbers
        key = (*edge, fates[0].value, fates[1].value, *(numbers.setdefault(part, len(numbers)) for part in parts))
        self._counts[key] += 1
        if self._counts[key] > 1:
            return 0
        self._largest = max(self._largest, *(len(part or b"") for part in parts))
        self.size += cost
        return cost

    def closed(self) -> "ClosedPage":
        return ClosedPage(
            self.size, marshal.dumps((list(self._numbers)[1:], list(self._counts), [*self._counts.values()]))
        )


@dataclass(frozen=True, repr=False)
class ClosedPage:
    """In one piece, small records take under half the room, and the garbage collector need not visit them."""

    size: int
    content: bytes

    def packed(self) -> dict[str, Any]:
        parts, keys, counts = marshal.loads(self.content)
        records = [(count, *key) for key, count in zip(keys, counts, strict=True)]
        return {"parts": [b64encode(part).decode() for part in parts], "records": records}


def read_recording(packed: Any) -> Recording:
    parts: dict[int, Any] = dict(enumerate([None, *map(b64decode, packed["parts"])]))
    records = tuple(
        Record((str(a), str(b)), int(count), Fate(request), Fate(reply), bytes(parts[head]), *(parts[n] for n in rest))
        for count, a, b, request, reply, head, *rest in packed["records"]
    )
    return Recording(records, {((str(a), str(b)), Gap(gap)): int(count) for a, b, gap, count in packed["gaps"]})
