"""Fetching the hub's records. That waits for the end of the trial, unless the hub would run out of room."""

import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from envclone.clones.live import LiveClone
from envclone.faults.pause import Pause
from envclone.graph.plan import Edge
from envclone.hub.watch.records import ANYONE, Gap, Recording
from envclone.model.errors import CloneError
from envclone.model.expectation import VIOLATIONS
from envclone.trials.planning import TrialPlan
from envclone.trials.traffic.auditor import Auditor
from envclone.trials.traffic.duties import Duties
from envclone.trials.traffic.findings import WHAT_COUNTS, Findings

LOOK_EVERY = 0.5
UNASKED_SECONDS = 10
"""The most that validation adds to a trial whose verdict does not depend on it."""
GAPS = {
    Gap.DROPPED: ("exchange", "the hub had no room left to keep them"),
    Gap.UNREAD: ("connection", "the hub cannot record TLS, HTTP/2, or HTTP/1 that is not well-formed"),
}


class Collection:
    def __init__(self, plan: TrialPlan, duties: Duties, clone: LiveClone) -> None:
        self._duties, self._clone = duties, clone
        self._is_expected = plan.experiment.expects(VIOLATIONS)
        ending = (fault for fault in plan.faults if not isinstance(fault.fault, Pause))
        self._auditor = Auditor(duties, clone.redact, frozenset(name for f in ending for name, _ in f.instances))
        self._upgraded: set[Edge] = set()
        self._failure: CloneError | None = None

    @contextmanager
    def keeping_up(self) -> Iterator[None]:
        """Meanwhile, a thread validates whatever the hub has too much of."""
        if not (self._is_expected and self._duties.recorded):
            yield
            return
        done = threading.Event()
        thread = threading.Thread(target=self._keep_up, args=[done], name="envclone-traffic", daemon=True)
        thread.start()
        try:
            yield
        finally:
            done.set()
        thread.join()

    def finish(self, calls: dict[Edge, int]) -> Findings:
        if self._failure:
            raise self._failure
        if self._duties.recorded:
            self._clone.end_recording()
            deadline = math.inf if self._is_expected else time.monotonic() + UNASKED_SECONDS
            while self._audit(self._clone.take_recording(), deadline):
                pass
        findings = self._auditor.findings
        for (caller, callee), what in self._duties.out_of_scope.items():
            if any(edge[1] == callee and caller in (ANYONE, edge[0]) for edge in calls):
                findings.out_of_scope.append(f"{VIOLATIONS} leaves out {callee} ({what}); {WHAT_COUNTS}")
        findings.out_of_scope += [f"{VIOLATIONS} leaves out the WebSockets on {a} -> {b}" for a, b in self._upgraded]
        findings.out_of_scope += [
            f"{VIOLATIONS} leaves out the bodies that never ended, in {count} of the exchanges on {a} -> {b}"
            for (a, b), count in self._auditor.unfinished.items()
        ]
        findings.out_of_scope = sorted(set(findings.out_of_scope))
        return findings

    def _keep_up(self, done: threading.Event) -> None:
        try:
            while not done.wait(LOOK_EVERY):
                while not done.is_set() and self._audit(self._clone.take_recording(only_backlog=True), math.inf):
                    pass
        except CloneError as error:
            self._failure = error  # A page may have been lost with it.

    def _audit(self, recording: Recording, deadline: float) -> bool:
        """Return whether there may be more."""
        findings = self._auditor.findings
        for (edge, gap), count in recording.gaps.items():
            if gap is Gap.UPGRADED:
                self._upgraded.add(edge)
            else:
                findings.note_gap(edge, count, *GAPS[gap])
        for record in recording.records:
            if time.monotonic() < deadline:
                self._auditor.audit(record)
                time.sleep(0)  # Lets go of the interpreter, so that the load waits for one record at most.
            else:
                why = f"validation stops after {UNASKED_SECONDS} s unless an expectation names {VIOLATIONS}"
                findings.note_gap(record.edge, record.count, "exchange", why)
        return bool(recording.records)
