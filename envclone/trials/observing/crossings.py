"""The hub's trace, fetched as it grows and decoded only when it is read."""

import math
import threading
import time
from collections.abc import Sequence

from envclone.clones.live import LiveClone
from envclone.graph.plan import Edge
from envclone.hub.watch.trace import Entry, Loss, TracePage
from envclone.trials.observing.attribution import Attribution
from envclone.trials.observing.decoding import UnreadableError, decode
from envclone.trials.observing.passes import COUNTED, PassLog
from envclone.trials.observing.room import Room
from envclone.trials.observing.run import Crossing, Message, Touch

NOTHING = Message(None, "")


class Crossings:
    """Its methods block, and may be called from any thread."""

    def __init__(self, clone: LiveClone, passes: PassLog) -> None:
        self._passes = passes
        self._clone, self._attribution, self._room = clone, Attribution(passes.flights), Room()
        self._lock = threading.RLock()
        self._waiting: list[Entry] = []
        self._decoded: list[Crossing] = []
        self._gaps: dict[Edge, str] = {}
        self._offset, self._quickest = 0.0, math.inf

    def fetch(self) -> None:
        with self._lock:
            while True:
                page = self._timed_page()
                for edge, loss in page.losses.items():
                    self._gaps.setdefault(edge, loss.value)
                for entry in page.entries:
                    if self._room.take(entry.size):
                        self._waiting.append(entry)
                    else:
                        self._gaps.setdefault(entry.edge, Loss.NO_ROOM.value)
                if not page.has_more:
                    return

    def read(self, fault_ids: Sequence[str]) -> tuple[list[Crossing], dict[Edge, str]]:
        """All so far, in the order in which they began, and the gaps."""
        with self._lock:
            self.fetch()
            waiting, self._waiting = sorted(self._waiting, key=lambda entry: -entry.began), []
            while waiting:
                entry = waiting.pop()
                if entry.ended + self._offset > self._passes.known_until:
                    self._waiting.append(entry)
                    continue
                try:
                    self._decoded.append(self._crossing(entry, fault_ids))
                except UnreadableError as error:
                    self._gaps.setdefault(entry.edge, str(error))
                time.sleep(0)  # Lets go of the interpreter, so that the load waits for one entry at most.
            self._decoded.sort(key=lambda crossing: crossing.began)
            return list(self._decoded), dict(self._gaps)

    def _timed_page(self) -> TracePage:
        """A hub in a virtual machine has a clock of its own. The quickest answer tells best how far that is off."""
        asked = time.monotonic()
        page = self._clone.take_trace()
        answered = time.monotonic()
        if self._passes.hub_offset is not None:
            self._offset = self._passes.hub_offset
        elif answered - asked < self._quickest:
            self._quickest = answered - asked
            self._offset = 0.0 if asked <= page.now <= answered else (asked + answered) / 2 - page.now
        return page

    def _crossing(self, entry: Entry, fault_ids: Sequence[str]) -> Crossing:
        began, ended = entry.began + self._offset, entry.ended + self._offset
        touches = tuple(
            Touch(fault_ids.index(mark.rule), mark.step, mark.canaries)
            for mark in entry.marks
            if mark.rule in fault_ids
        )
        if not entry.request:
            return Crossing(entry.edge, began, ended, None, "", "", None, NOTHING, None, touches, reached_callee=False)
        seen = decode(entry)
        phase, index = self._attribution.pass_behind(seen, began, ended) or (COUNTED, None)
        return Crossing(
            entry.edge,
            began,
            ended,
            index if phase == COUNTED else None,
            seen.method,
            seen.path,
            seen.status,
            seen.request,
            seen.reply,
            touches,
            entry.reached_callee,
            is_aside=phase != COUNTED,
        )
