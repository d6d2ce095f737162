"""The outcome of each pass, in the order in which they were due. Arrays, since there may be millions."""

import math
from array import array
from bisect import bisect_left, bisect_right
from collections import Counter
from copy import copy
from dataclasses import dataclass
from enum import IntEnum

MOST_REASONS = 100


class Outcome(IntEnum):
    PENDING = 0
    OK = 1
    FAILED = 2
    TIMED_OUT = 3


class Samples:
    def __init__(self) -> None:
        self.due = array("d")
        self.latency = array("d")
        """From when a pass was due, not from when it was sent."""
        self.lateness = array("d")
        """How much of that was the load generator's own delay."""
        self.outcomes = bytearray()
        self.reasons: Counter[str] = Counter()
        """Why passes failed."""

    def __len__(self) -> int:
        return len(self.outcomes)

    def open(self, due: float) -> int:
        self.due.append(due)
        self.latency.append(0.0)
        self.lateness.append(0.0)
        self.outcomes.append(Outcome.PENDING)
        return len(self) - 1

    def close(self, index: int, outcome: Outcome, latency: float, lateness: float = 0.0, reason: str = "") -> None:
        self.outcomes[index], self.latency[index], self.lateness[index] = outcome, latency, lateness
        if reason and (reason in self.reasons or len(self.reasons) < MOST_REASONS):
            self.reasons[reason] += 1

    def due_in(self, start: float, end: float) -> range:
        """Up to the first that never finished."""
        first, last = bisect_left(self.due, start), bisect_right(self.due, end)
        unfinished = self.outcomes.find(Outcome.PENDING, first, last)
        return range(first, last if unfinished < 0 else unfinished)

    def between(self, start: float, end: float = math.inf) -> "Samples":
        indices, part = self.due_in(start, end), Samples()
        span = slice(indices.start, indices.stop)
        part.due, part.latency = self.due[span], self.latency[span]
        part.lateness, part.outcomes = self.lateness[span], self.outcomes[span]
        return part

    def with_stragglers(self, start: float, end: float, *, only_failed: bool) -> "Samples":
        """Those due in that time, and those still unanswered at its start, which a fault can hit just as well."""
        part = self.between(start, end)
        earlier = [index for index in range(bisect_left(self.due, start)) if self.finished_at(index) >= start]
        earlier = [index for index in earlier if not only_failed or self.outcomes[index] != Outcome.OK]
        part.due[:0] = array("d", (self.due[index] for index in earlier))
        part.latency[:0] = array("d", (self.latency[index] for index in earlier))
        part.lateness[:0] = array("d", (self.lateness[index] for index in earlier))
        part.outcomes[:0] = (self.outcomes[index] for index in earlier)
        return part

    def finished_at(self, index: int) -> float:
        return self.due[index] + self.latency[index]

    def if_sent_on_time(self) -> "Samples":
        """Of finished passes. It shares its other arrays with these."""
        prompt = copy(self)
        prompt.latency = array("d", (total - own for total, own in zip(prompt.latency, prompt.lateness, strict=True)))
        return prompt

    @property
    def failed(self) -> int:
        return self.outcomes.count(Outcome.FAILED) + self.outcomes.count(Outcome.TIMED_OUT)

    def judged_latency(self, index: int) -> float:
        """A pass that timed out exceeds every limit."""
        return math.inf if self.outcomes[index] == Outcome.TIMED_OUT else self.latency[index]


@dataclass(frozen=True)
class Stretch:
    """The passes of one phase, which are those of `samples` from `first` on."""

    phase: str
    samples: Samples
    first: int
