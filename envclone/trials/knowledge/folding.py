"""Findings are not stored. They follow from the trials and annotations, taken in the order of time."""

from collections import defaultdict, deque

from envclone.ledger.journal import Entries, Outline
from envclone.trials.knowledge.annotations import Annotation, read_annotations
from envclone.trials.knowledge.finding import STATUSES, Event, Finding, as_iso, finding_id
from envclone.trials.knowledge.refutations import Refutations, Trials

KEPT_EVENTS = 100
SHOWN_OBJECTIONS = 5


def read_findings(entries: Entries, now: float) -> list[Finding]:
    """Open ones first, then accepted and fixed ones, each with the oldest first."""
    trials, outlines = Trials(entries), entries.refuted_and_retried()
    steps: dict[str, list[Outline | Annotation]] = defaultdict(list)
    refuted_as: dict[str, set[str]] = defaultdict(set)
    for outline in outlines:
        if outline.verdict == "refuted":
            steps[outline.experiment].append(outline)
            refuted_as[outline.fingerprint].add(outline.experiment)
    for outline in outlines:
        if outline.verdict == "held":
            # A file that was renamed is known by its fingerprint.
            for experiment in {outline.experiment, *refuted_as.get(outline.fingerprint, ())} & steps.keys():
                steps[experiment].append(outline)
    by_id = {finding_id(experiment): each for experiment, each in steps.items()}
    for annotation in read_annotations(entries):
        by_id.get(annotation.subject, []).append(annotation)
    findings = [_Story(experiment, trials).tell(each, now) for experiment, each in steps.items()]
    return sorted(findings, key=lambda finding: (STATUSES.index(finding.status), finding.opened, finding.id))


class _Story:
    """Of one experiment that was refuted at least once."""

    def __init__(self, experiment: str, trials: Trials) -> None:
        self._experiment, self._trials, self._standing = experiment, trials, Refutations(trials)
        self._first: Outline | None = None
        self._newest: Outline | None = None
        self._closer: Outline | None = None
        self._refuted = self._reopened = 0
        self._assignment: Annotation | None = None
        self._acceptance: Annotation | None = None
        self._has_lapsed = False
        self._remark: str | None = None
        self._events: deque[tuple[float, str, str | None, str]] = deque(maxlen=KEPT_EVENTS)

    def tell(self, steps: list[Outline | Annotation], now: float) -> Finding:
        for step in sorted(steps, key=lambda step: (_time_of(step), step.id)):
            self._expire(_time_of(step))
            if isinstance(step, Annotation):
                self._annotate(step)
            elif step.verdict == "refuted":
                self._refute(step)
            elif self._standing:
                self._hold(step)
        self._expire(now)
        return self._finding(now)

    def _refute(self, trial: Outline) -> None:
        event = "repeated" if self._standing else "reopened" if self._first else "opened"
        self._standing.add(trial)
        self._first, self._newest, self._closer, self._remark = self._first or trial, trial, None, None
        self._refuted += 1
        self._reopened += event == "reopened"
        self._log_trial(trial, event, "")

    def _hold(self, trial: Outline) -> None:
        if objections := self._standing.answer(trial):
            hidden = len(objections) - SHOWN_OBJECTIONS
            self._remark = "; ".join(objections[:SHOWN_OBJECTIONS]) + (f"; and {hidden} more" if hidden > 0 else "")
            self._log_trial(trial, "held", self._remark)
        else:
            self._closer, self._acceptance, self._has_lapsed, self._remark = trial, None, False, None
            self._log_trial(trial, "fixed", "")

    def _log_trial(self, trial: Outline, event: str, text: str) -> None:
        """Of a run of like events only the newest stays, or a nightly job would crowd out the rest."""
        if self._events and self._events[-1][1::2] == (event, text):
            self._events.pop()
        self._events.append((trial.started, event, trial.id, text))

    def _annotate(self, annotation: Annotation) -> None:
        if annotation.kind == "assign":
            self._assignment, self._has_lapsed = annotation, False
            text = f"to {annotation.owner}, by {annotation.by}: {annotation.text}"
            self._events.append((annotation.made, "assigned", None, text))
        elif annotation.kind == "accept" and annotation.until and self._standing:
            self._acceptance, self._has_lapsed = annotation, False
            self._events.append((annotation.made, "accepted", None, f"by {annotation.by}: {annotation.text}"))

    def _expire(self, moment: float) -> None:
        if self._acceptance and (until := self._acceptance.until) and until <= moment:
            self._acceptance, self._has_lapsed = None, True
            self._events.append((until, "expired", None, ""))

    def _finding(self, now: float) -> Finding:
        assert self._first
        assert self._newest
        refuted, assignment, acceptance = self._trials.result(self._newest), self._assignment, self._acceptance
        due = assignment.until if assignment else None
        is_open = bool(self._standing) and not acceptance
        return Finding(
            id=finding_id(self._experiment),
            experiment=self._experiment,
            status="open" if is_open else "accepted" if acceptance else "fixed",
            owner=assignment.owner if assignment else None,
            change=assignment.text if assignment else None,
            due=as_iso(due) if due else None,
            is_overdue=is_open and (self._has_lapsed or (due is not None and due <= now)),
            accepted_until=as_iso(acceptance.until) if acceptance and acceptance.until else None,
            accepted_because=acceptance.text if acceptance else None,
            opened=as_iso(self._first.started),
            refuted=self._refuted,
            reopened=self._reopened,
            trial=refuted.id,
            hypothesis=refuted.hypothesis,
            reason=refuted.reason,
            services=tuple(refuted.services),
            fingerprints=self._standing.fingerprints,
            remark=self._remark or self._doubt(self._newest),
            history=tuple(Event(as_iso(at), event, trial, text) for at, event, trial, text in self._events),
        )

    def _doubt(self, newest: Outline) -> str | None:
        if self._closer and self._trials.ran_the_same_code(newest, self._closer):
            return "it held on the very code that was refuted, so the experiment may be flaky"
        return None


def _time_of(step: Outline | Annotation) -> float:
    return step.made if isinstance(step, Annotation) else step.started
