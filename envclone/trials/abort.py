"""`abort_when`, watched while the workload runs."""

import math
from collections.abc import Mapping, Sequence

from envclone.model.expectation import Expectation
from envclone.model.observe_measures import AI_MEASURES
from envclone.trials.measures import PERCENTILES, show_value
from envclone.trials.samples import Outcome, Samples

FEWEST_FOR_A_SHARE = 20


class _Tally:
    """Running counts, so that a look costs the same after a million passes."""

    def __init__(self, conditions: Sequence[Expectation]) -> None:
        self.total = self.failed = 0
        self.meeting = {condition: 0 for condition in conditions if condition.name in PERCENTILES}

    def add(self, samples: Samples, index: int) -> None:
        self.total += 1
        self.failed += samples.outcomes[index] != Outcome.OK
        for condition in self.meeting:
            self.meeting[condition] += condition.met_by(samples.judged_latency(index))


class AbortWatch:
    """Failures often come back sooner than successes, so the passes that have finished are not a fair sample.

    A condition is judged on the passes up to the first unfinished one. It also fires if it would be true even were
    every unfinished pass to succeed at once.
    """

    def __init__(self, conditions: Sequence[Expectation], samples: Samples, rate: float, after: float) -> None:
        """It watches the passes due from `after` seconds into the workload, and earlier ones that fail after that."""
        conditions = [condition for condition in conditions if condition.name not in AI_MEASURES]
        self._conditions, self._samples, self._rate, self._after = conditions, samples, rate, after
        self._first = math.ceil(after * rate)
        self._stragglers = 0
        self._finished, self._in_order = _Tally(conditions), _Tally(conditions)

    def note(self, index: int) -> None:
        if index < self._first:
            is_early = self._samples.finished_at(index) < self._samples.due[0] + self._after
            if is_early or self._samples.outcomes[index] == Outcome.OK:
                return
            self._stragglers += 1
            self._in_order.add(self._samples, index)
        self._finished.add(self._samples, index)
        outcomes = self._samples.outcomes
        while (following := self._first + self._in_order.total - self._stragglers) < len(outcomes) and outcomes[
            following
        ]:
            self._in_order.add(self._samples, following)

    def reason(self, calls: Mapping[str, int]) -> str | None:
        """Why to abort, if so. `calls` has the count so far behind each edge measure."""
        sent = max(0, len(self._samples) - self._first) + self._stragglers
        for condition in self._conditions:
            count = calls.get(condition.measure, 0)
            seen = self._seen(condition, self._in_order, self._in_order.total, count, sent)
            if not seen and condition.comparison in (">", ">="):
                seen = self._seen(condition, self._finished, sent, count, sent)
            if seen:
                return f"aborted, since `{condition}` came true: {seen}"
        return None

    def _seen(self, condition: Expectation, tally: _Tally, total: int, calls: int, sent: int) -> str | None:
        name, grows = condition.name, condition.comparison in (">", ">=")
        is_count = name in ("requests", "failed", "calls", "max") and condition.comparison not in ("<", "<=", "==")
        if total < FEWEST_FOR_A_SHARE and not is_count:
            return None
        if name in PERCENTILES:
            rank, meeting = math.ceil(total * PERCENTILES[name] / 100), tally.meeting[condition]
            is_true = meeting > total - rank if grows else meeting >= rank > 0
            return f"{meeting} of {total} requests were so" if is_true else None
        value = {
            "requests": total,
            "failed": tally.failed,
            "errors": tally.failed / max(total, 1),
            "throughput": self._rate * (tally.total - tally.failed) / max(total, 1),
            "calls": calls,
            "amplification": calls / max(sent, 1),
        }[name]
        return f"{condition.measure} was {show_value(name, value)}" if condition.met_by(value) else None
