"""What the validation of a trial's traffic found, and what follows for `contract_violations`."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from envclone.graph.plan import Edge
from envclone.model.expectation import VIOLATIONS, Expectation
from envclone.trials.result import ExpectationResult, Violation

MOST_GROUPS = 100
SHOWN_GAPS = 3
WHAT_COUNTS = "only HTTP, and the messages that services write to queues and topics, are validated"


@dataclass
class Findings:
    validated: int = 0
    """Exchanges and messages that were held against at least one schema."""
    violating: int = 0
    _groups: Counter[Violation] = field(default_factory=Counter)
    _gaps: Counter[tuple[Edge, str, str]] = field(default_factory=Counter)
    _is_abridged: bool = False
    out_of_scope: list[str] = field(default_factory=list)

    def note_violation(self, violation: Violation) -> None:
        if (group := replace(violation, count=0)) in self._groups or len(self._groups) < MOST_GROUPS:
            self._groups[group] += violation.count
        else:
            self._is_abridged = True

    def note_gap(self, edge: Edge, count: int, unit: str, why: str) -> None:
        """Traffic that should have been validated, and was not."""
        is_kept = (edge, unit, why) in self._gaps or len(self._gaps) < MOST_GROUPS
        self._gaps[edge, unit, why if is_kept else "there are too many reasons to list"] += count

    @property
    def measure(self) -> int | None:
        return self.violating if self.validated else None

    @property
    def violations(self) -> tuple[Violation, ...]:
        """The commonest first."""
        groups = sorted(self._groups.items(), key=lambda item: (-item[1], item[0]))
        return tuple(replace(group, count=count) for group, count in groups)

    def judge(self, expectation: Expectation) -> ExpectationResult:
        """With gaps the count is only a lower bound, so it decides only what any higher count would decide too."""
        gaps = "; ".join(list(self._gap_lines())[:SHOWN_GAPS])
        if not self.validated:
            why = gaps or f"nothing that a schema describes crossed the hub; {WHAT_COUNTS}"
            return ExpectationResult(expectation.text, "inconclusive", None, f"nothing was validated: {why}")
        count, limit = self.violating, float(expectation.limit)
        statement = f"{VIOLATIONS} was {count}, of {self.validated} validated"
        statement += "; the warnings name traffic that is out of its scope" if self.out_of_scope else ""
        possible = (count, max(count, math.ceil(limit)), math.inf) if gaps else (count,)
        if len({expectation.met_by(value) for value in possible}) > 1:
            return ExpectationResult(expectation.text, "inconclusive", count, f"{statement}, but {gaps}")
        return ExpectationResult(expectation.text, "held" if expectation.met_by(count) else "refuted", count, statement)

    def warnings(self, *, is_expected: bool) -> Iterator[str]:
        if self.violating and not is_expected:
            yield (
                f"{self.violating} of {self.validated} exchanges and messages broke a schema; "
                f"expect `{VIOLATIONS} == 0` to have that refute the trial"
            )
        if self._is_abridged:
            yield f"only the first {MOST_GROUPS} kinds of violation are listed"
        yield from self._gap_lines()
        yield from self.out_of_scope if is_expected else ()

    def _gap_lines(self) -> Iterator[str]:
        for ((caller, callee), unit, why), count in sorted(self._gaps.items()):
            counted = f"1 {unit}" if count == 1 else f"{count} {unit}s"
            yield f"{counted} on {caller} -> {callee} went unjudged: {why}"
