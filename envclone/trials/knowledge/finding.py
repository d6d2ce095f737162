"""A finding: a belief that a trial refuted, until a trial shows that it holds again."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal

from envclone.trials.result import TrialResult

Status = Literal["open", "accepted", "fixed"]
STATUSES: tuple[Status, ...] = ("open", "accepted", "fixed")


@dataclass(frozen=True)
class Event:
    at: str
    event: str
    """`opened`, `repeated`, `assigned`, `accepted`, `expired`, `held` (but still open), `fixed` or `reopened`."""
    trial: str | None
    text: str


@dataclass(frozen=True)
class Finding:
    """Times are in UTC, as ISO 8601."""

    id: str
    experiment: str
    status: Status
    owner: str | None
    change: str | None
    due: str | None
    is_overdue: bool
    """It is open past `due`, or its acceptance has run out since it was last assigned."""
    accepted_until: str | None
    accepted_because: str | None
    opened: str
    refuted: int
    reopened: int
    trial: str
    """The newest that was refuted. The next three are its own."""
    hypothesis: str
    reason: str
    services: tuple[str, ...]
    fingerprints: tuple[str, ...]
    """Of the versions of the experiment that were refuted, and have not held since."""
    remark: str | None
    """Why the newest held trial left it open, or why its closing may be chance."""
    history: tuple[Event, ...]

    @property
    def is_neglected(self) -> bool:
        return self.status == "open" and (self.owner is None or self.is_overdue)

    def touches(self, services: Iterable[str]) -> bool:
        return not {_plain(name) for name in self.services}.isdisjoint(map(_plain, services))


def finding_id(experiment: str) -> str:
    """From the path alone, so that it is the same on every machine, whichever trials each has seen."""
    return "F-" + hashlib.sha256(experiment.encode(errors="backslashreplace")).hexdigest()[:8]


def concerning(findings: Iterable[Finding], result: TrialResult) -> list[Finding]:
    """Those that this trial had a part in, and the unfixed ones of its constellation."""
    found = [
        finding
        for finding in findings
        if any(event.trial == result.id for event in finding.history)
        or (finding.status != "fixed" and (finding.experiment == result.experiment or finding.touches(result.services)))
    ]
    return sorted(found, key=lambda finding: finding.experiment != result.experiment)


def as_iso(moment: float) -> str:
    return datetime.fromtimestamp(moment, UTC).isoformat(timespec="seconds")


def _plain(enver: str) -> str:
    return enver.partition("@")[0]
