"""Where a rule's course stands for one exchange. No I/O, and the clocks are passed in."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

from envclone.faults.course import PROBABILITY, Course
from envclone.faults.edge import EdgeFault, Exchange
from envclone.faults.foreign import ForeignEdgeFault
from envclone.faults.item_clock import ItemClock
from envclone.faults.rule import Rule


class Dose(NamedTuple):
    fault: EdgeFault
    probability: float
    step: int | None = None


class Dial:
    def __init__(self, rule: Rule, course: Course, clock: Callable[[], float], items: ItemClock) -> None:
        self._rule, self._course, self._clock, self._items = rule, course, clock, items
        self._began = clock()
        self._fault: Any = rule.fault
        self._settings: dict[str, Any] = {}

    def moves_during(self, exchange: Exchange) -> bool:
        """A request keeps its item. A connection outlives any, and so does time."""
        return bool(self._course.schedules) and not (self._course.by_items and exchange.is_request)

    def dose(self, exchange: Exchange) -> Dose | None:
        """None if the rule is not for its item. The fault is the same object for as long as its settings are."""
        course, seconds = self._course, self._clock() - self._began
        item = exchange.item if exchange.is_request and exchange.item is not None else self._items.latest
        if course.items is not None and item not in course.items:
            return None
        settings = course.values(item, seconds)
        probability = settings.pop(PROBABILITY, self._rule.probability)
        if settings != self._settings:
            self._settings = settings
            if isinstance(self._fault, ForeignEdgeFault):
                self._fault.vary(settings)
            else:
                self._fault = replace(self._fault, **settings)
        return Dose(self._fault, probability, course.stage(item, seconds).step)
