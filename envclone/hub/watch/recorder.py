"""The exchanges of chosen edges, kept in bounded memory until the host takes them."""

from collections import Counter, deque
from collections.abc import Iterable
from typing import Any

from envclone.hub.watch.records import ANYONE, ClosedPage, Fate, Gap, Page, Parts

MOST_BYTES = 128 << 20
BACKLOG_BYTES = MOST_BYTES // 2


class Recorder:
    def __init__(self) -> None:
        self.bytes_under_way = 0
        self._edges: set[tuple[str, str]] = set()
        self._closed: deque[ClosedPage] = deque()
        self._page = Page()
        self._size = 0
        self._gaps: Counter[tuple[tuple[str, str], Gap]] = Counter()

    def watch(self, edges: Iterable[tuple[str, str]]) -> None:
        self._edges.update(edges)

    def stop(self) -> None:
        self._edges.clear()

    def watches(self, caller: str, callee: str) -> bool:
        return (caller, callee) in self._edges or (ANYONE, callee) in self._edges

    def keep(self, edge: tuple[str, str], fates: tuple[Fate, Fate], parts: Parts) -> None:
        if self._size >= MOST_BYTES:
            self.miss(edge, Gap.DROPPED)
            return
        if self._page.size and not self._page.has_room_for(parts):
            self._closed.append(self._turn_page())
        self._size += self._page.add(edge, fates, parts)

    def miss(self, edge: tuple[str, str], gap: Gap) -> None:
        self._gaps[edge, gap] += 1

    def take(self, *, only_backlog: bool) -> dict[str, Any]:
        """The oldest page and the gaps, as JSON values for `read_recording`. They are forgotten here."""
        if self._size <= (BACKLOG_BYTES if only_backlog else 0):
            page = Page().closed()
        else:
            page = self._closed.popleft() if self._closed else self._turn_page()
        self._size -= page.size
        gaps, self._gaps = self._gaps, Counter()
        return {**page.packed(), "gaps": [(*edge, gap.value, count) for (edge, gap), count in gaps.items()]}

    def _turn_page(self) -> ClosedPage:
        page, self._page = self._page, Page()
        return page.closed()
