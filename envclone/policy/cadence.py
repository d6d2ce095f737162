"""When an experiment is due again."""

from dataclasses import dataclass

from envclone.model.colours import GREEN, RED, YELLOW

DAY = 86400.0
DAYS_BETWEEN = {GREEN: 7, YELLOW: 30, RED: 90}


@dataclass(frozen=True)
class LastVerdict:
    started: float
    is_unchanged: bool


def why_due(severity: str | None, last: LastVerdict | None, now: float) -> str | None:
    """`never`, `changed` or `overdue`. An experiment with no colour goes by green's week."""
    if last is None:
        return "never"
    if not last.is_unchanged:
        return "changed"
    return "overdue" if now - last.started >= DAYS_BETWEEN[severity or GREEN] * DAY else None
