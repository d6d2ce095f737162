"""What to try next on one experiment: single faults, what they broke, and then combinations."""

from collections import deque
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from itertools import islice

from envclone.trials.exploring.combining import MOST_FAULTS, together
from envclone.trials.exploring.leads import Leads
from envclone.trials.exploring.space import (
    ON_REQUESTS,
    TRYING_ORDER,
    Doses,
    Fault,
    Faults,
    Outcome,
    Run,
    Site,
    Task,
    without_each,
)

GENTLY = 2
OUTAGES = ("refuse", "error", "reset", "throttle")


class Search:
    def __init__(
        self,
        sites: Sequence[Site],
        clean: Outcome,
        doses: Doses,
        probed: Collection[str],
        refusal: Callable[[Faults], str | None],
        *,
        has_parent: bool = False,
    ) -> None:
        """`clean` is the run with no faults. `refusal` says why some faults may not be tried, if so."""
        self.sites = {site.target: site for site in sites}
        self.outcomes: dict[Faults, Outcome] = {}
        """Of the faults at their strongest."""
        self.not_http: set[str] = set()
        self.singles = [doses.strongest(kind, site) for kind in TRYING_ORDER for site in sites if kind in site.kinds]
        self._clean, self._doses, self._refusal = clean, doses, refusal
        self._latest: dict[Faults, Outcome] = {}
        self.leads = Leads(probed, self._latest.get, self._milder, has_parent=has_parent)
        self.leads.note((), clean)
        self.refused = {fault: why for fault in self.singles if (why := refusal((fault,)))}
        self._queue: deque[Faults] = deque((fault,) for fault in self.singles if fault not in self.refused)
        self._size, self._combinations, self._sweeping = 1, iter(list[Faults]()), 0

    @property
    def is_sweeping(self) -> bool:
        """Whether single faults, or the fallbacks that they led to, are still to be tried."""
        return self._size == 1 and bool(self._queue or self._sweeping)

    def next_task(self, *, hurry: bool = False) -> Task | None:
        """None until a running task ends, or for good. In a `hurry`, what broke is finished before more is tried."""
        if task := self.leads.next_task(urgent_only=self.is_sweeping and not hurry):
            return task
        for faults in self._untried():
            if faults not in self.outcomes and not self._is_pointless(faults) and not self._refusal(faults):
                self._sweeping += 1
                return self._sweep(faults)
        return self.leads.next_task(urgent_only=False) if not self._sweeping else None

    def note(self, run: Run, outcome: Outcome) -> None:
        """Of every trial. A milder fault may break what a stronger one hid."""
        if run.faults and not run.on_parent:
            if outcome.verdict != "invalid" or outcome.missed:
                self._latest[run.faults] = outcome
            self.leads.note(run.faults, outcome)

    def _untried(self) -> Iterator[Faults]:
        while True:
            if self._queue:
                yield self._queue.popleft()
            elif faults := next(self._combinations, None):
                yield faults
            elif self._sweeping or self._size == MOST_FAULTS:
                return
            else:
                self._size += 1
                self._combinations = together(self._size, self.outcomes, self.sites)

    def _is_pointless(self, faults: Faults) -> bool:
        return any(fault.kind in ON_REQUESTS and fault.target in self.not_http for fault in faults)

    def _sweep(self, faults: Faults) -> Task:
        outcome = yield Run(faults)
        if outcome.verdict == "invalid" and not outcome.missed:
            outcome = yield Run(faults)
        self.outcomes[faults] = outcome
        last = faults[-1]
        if outcome.missed and last.kind in ON_REQUESTS and self.sites[last.target].protocol == "auto":
            if len(faults) == 1 and last.target in outcome.edges:
                self.not_http.add(last.target)
        elif outcome.is_unbroken and len(faults) < MOST_FAULTS:
            self._follow_detours(faults, outcome)
        elif outcome.aborted and last.after is None:
            # An abort skips the probes.
            yield Run((*faults[:-1], replace(last, first=GENTLY)))
        self._sweeping -= 1

    def _follow_detours(self, faults: Faults, outcome: Outcome) -> None:
        """An edge that is used only under a fault is a fallback, and can be broken only beside that fault."""
        parts = (self.outcomes.get(fewer) for fewer in without_each(faults))
        reached = {target for part in (self._clean, *parts) if part for target in part.edges}
        for site in outcome.edges.values():
            if site.target not in reached and all(site.target != fault.target for fault in faults):
                # Every kind is tried behind the first fault that leads there, and behind the others only an outage.
                is_known = site.target in self.sites
                kinds = [kind for kind in (OUTAGES if is_known else TRYING_ORDER) if kind in site.kinds]
                wanted = [(*faults, self._doses.strongest(kind, site)) for kind in kinds]
                self._queue += islice((each for each in wanted if not self._refusal(each)), 1 if is_known else None)
                self.sites.setdefault(site.target, site)

    def _milder(self, fault: Fault, setting: str) -> list[Fault]:
        return self._doses.milder(fault, setting, self.sites[fault.target].calls)
