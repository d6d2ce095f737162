"""What broke once, and what comes of following it up."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Literal

from envclone.trials.exploring.shrinking import Milder, Steps, fewest, mildest
from envclone.trials.exploring.space import MILDEST_FIRST, Faults, Outcome, Run, Task, places

REPEATS = 2
REPEATS_IN_AUDIT = 3
"""There it takes more, since a fault that breaks both commits half of the time must not pass for a new one."""
OUT_OF_TIME = "the budget ended before it was shrunk and repeated"
State = Literal["waiting", "followed", "confirmed", "inherited", "covered", "doubtful"]


@dataclass
class Lead:
    faults: Faults
    expectation: str
    reason: str
    found_with: Faults
    state: State = "waiting"
    doubt: str = OUT_OF_TIME
    seed: int = 0


class Leads:
    def __init__(
        self, probed: Collection[str], known: Callable[[Faults], Outcome | None], milder: Milder, *, has_parent: bool
    ) -> None:
        """`probed` are the expectations on probes. They tell of lasting damage, so they come first."""
        self.all: list[Lead] = []
        self._probed, self._known, self._milder, self._has_parent = probed, known, milder, has_parent
        self._control: Outcome | None = None

    def note(self, faults: Faults, outcome: Outcome) -> None:
        for expectation, reason in outcome.broken.items():
            same = (lead for lead in self.all if lead.expectation == expectation)
            if not any(places(faults) in (places(lead.found_with), places(lead.faults)) for lead in same):
                self.all.append(Lead(faults, expectation, reason, faults))

    @property
    def has_urgent(self) -> bool:
        """Whether something that broke a probe is still to be settled."""
        return any(
            lead.state in ("waiting", "followed") and not self._is_covered(lead, "confirmed")
            for lead in self.all
            if lead.expectation in self._probed
        )

    def next_task(self, *, urgent_only: bool) -> Task | None:
        waiting = [lead for lead in self.all if lead.state == "waiting"]
        for lead in sorted(waiting, key=self._rank):
            is_due = not urgent_only or lead.expectation in self._probed
            if is_due and not self._is_covered(lead, "followed", "confirmed"):
                lead.state = "followed"
                return self._follow(lead)
        return None

    def unconfirmed(self) -> list[Lead]:
        """One for each failure that it might have been."""
        left: list[Lead] = []
        for lead in sorted(self.all, key=self._rank):
            is_open = lead.state in ("waiting", "followed", "doubtful") and not self._is_covered(lead, "confirmed")
            if is_open and not any(self._covers(other, lead) for other in left):
                left.append(lead)
        return left

    def _rank(self, lead: Lead) -> tuple[bool, int, int]:
        mildness = sum(MILDEST_FIRST.index(fault.kind) for fault in lead.faults)
        return lead.expectation not in self._probed, len(lead.faults), mildness

    def _is_covered(self, lead: Lead, *states: State) -> bool:
        return any(other is not lead and other.state in states and self._covers(other, lead) for other in self.all)

    def _covers(self, other: Lead, lead: Lead) -> bool:
        """Requests fail in the same way however a service that they need is broken, so there one kind is enough.

        But an edge that fails when it hangs may have a fallback for errors, and breaking both is another failure.
        """
        if other.expectation != lead.expectation:
            return False
        is_alike = {fault.target for fault in other.faults} == {fault.target for fault in lead.faults}
        return places(other.faults) <= places(lead.faults) or (is_alike and lead.expectation not in self._probed)

    def _follow(self, lead: Lead) -> Task:
        def breaks(faults: Faults) -> Steps[bool]:
            return lead.expectation in (self._known(faults) or (yield Run(faults))).broken

        def breaks_now(faults: Faults) -> Steps[bool]:
            return lead.expectation in (yield from _valid(Run(faults))).broken

        # Each part of a combination was survived once, but perhaps by luck.
        lead.faults = yield from fewest(lead.faults, breaks_now)
        if self._is_covered(lead, "confirmed"):
            lead.state = "covered"
            return
        for faults in (yield from mildest(lead.faults, breaks, self._milder)):
            if (yield from self._is_settled_by_parent(lead, faults, 1)):
                return
            if (yield from self._repeats(lead, faults)):
                break
        else:
            lead.state, lead.doubt = "doubtful", "it did not happen again every time"
            return
        if (yield from self._is_settled_by_parent(lead, faults, REPEATS_IN_AUDIT - 1)):
            return
        if faults:
            self._control = self._control or (yield Run(()))
            if lead.expectation in self._control.broken:
                lead.state, lead.doubt = "doubtful", "it also happened in a run with no faults"
                return
        lead.state, lead.faults = "confirmed", faults

    def _repeats(self, lead: Lead, faults: Faults) -> Steps[bool]:
        for _ in range(REPEATS_IN_AUDIT if self._has_parent else REPEATS):
            outcome = yield from _valid(Run(faults))
            if lead.expectation not in outcome.broken:
                return False
            lead.reason, lead.seed = outcome.broken[lead.expectation], outcome.seed
        return True

    def _is_settled_by_parent(self, lead: Lead, faults: Faults, runs: int) -> Steps[bool]:
        """With the mildest faults, since a commit that drops a retry differs from its parent only under those."""
        for _ in range(runs if self._has_parent else 0):
            outcome = yield from _valid(Run(faults, on_parent=True))
            if lead.expectation in outcome.broken:
                lead.state, lead.faults = "inherited", faults
                return True
            is_unprobed = outcome.aborted and lead.expectation in self._probed
            if is_unprobed or (outcome.verdict == "invalid" and not outcome.missed):
                lead.state, lead.faults = "doubtful", faults
                lead.doubt = f"the parent gave no verdict on it: {outcome.reason}"
                return True
        return False


def _valid(run: Run) -> Steps[Outcome]:
    """A busy machine can spoil a trial, which says nothing either way."""
    outcome = yield run
    return (yield run) if outcome.verdict == "invalid" and not outcome.missed else outcome
