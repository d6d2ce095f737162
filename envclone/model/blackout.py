"""A window in which nothing may be broken: `Fri 16:00-23:59`, `Sat,Sun`, `2026-12-24..2027-01-02 Europe/Berlin`."""

import re
from dataclasses import dataclass
from datetime import date, tzinfo

from envclone.model.fields import as_text, describe
from envclone.model.typography import as_typed

DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
MINUTES_A_DAY = 24 * 60
DATE = "[0-9]{4}-[0-9]{2}-[0-9]{2}"
TIME = "[0-9]{1,2}:[0-9]{2}"
WINDOW = re.compile(
    rf"(?:(?P<first>{DATE})(?:\.\.(?P<last>{DATE}))? |(?P<days>[A-Za-z]+(?:[-,][A-Za-z]+)*) )?"
    rf"(?:(?P<start>{TIME})-(?P<end>{TIME}) )?(?:(?P<zone>[A-Za-z][\w+/-]*) )?",
    re.ASCII,
)
FORMS = 'write days, times or both, as in "Fri 16:00-23:59", "Sat,Sun", "22:00-05:59 UTC" or "2026-12-24..2027-01-02"'


@dataclass(frozen=True)
class Blackout:
    text: str
    weekdays: frozenset[int]
    """On which it starts. Monday is 0."""
    first: date
    last: date
    start: int
    end: int
    """Both in minutes from the midnight before its start."""
    zone: tzinfo | None
    """None is the machine's."""


def parse_blackout(value: object) -> Blackout:
    text = " ".join(as_typed(as_text(value)).split())
    found = WINDOW.fullmatch(re.sub(r" ?([-,]|\.\.) ?", r"\1", text) + " ") if len(text) < 200 else None
    try:
        if not found or not (found["first"] or found["days"] or found["start"]):
            raise ValueError(FORMS)
        return Blackout(text, _weekdays(found["days"]), *_dates(found), *_minutes(found), _zone(found["zone"]))
    except ValueError as error:
        raise ValueError(f"{describe(text)} is not a window: {error}") from None


def _weekdays(written: str | None) -> frozenset[int]:
    days = set[int]()
    for part in (written or "Mon-Sun").split(","):
        first, _, last = part.partition("-")
        start, end = _weekday(first), _weekday(last or first)
        days.update((start + step) % 7 for step in range((end - start) % 7 + 1))
    return frozenset(days)


def _weekday(word: str) -> int:
    for number, name in enumerate(DAYS):
        if len(word) >= 3 and name.startswith(word.lower()):
            return number
    raise ValueError(f"{word!r} is not a day; choose from: {', '.join(name[:3].title() for name in DAYS)}")


def _dates(found: re.Match[str]) -> tuple[date, date]:
    if not found["first"]:
        return date.min, date.max
    first, last = date.fromisoformat(found["first"]), date.fromisoformat(found["last"] or found["first"])
    if last < first:
        raise ValueError("its last date is before its first")
    return first, last


def _minutes(found: re.Match[str]) -> tuple[int, int]:
    """The last minute is inside, so 23:59 leaves no gap before midnight."""
    start, last = _minute(found["start"] or "00:00"), _minute(found["end"] or "23:59")
    if start == MINUTES_A_DAY:
        raise ValueError("it cannot start at 24:00; write 00:00 of the next day")
    if start == last:
        raise ValueError("it starts and ends at the same time; for a whole day, leave out the times")
    return start, min(last + 1, MINUTES_A_DAY) + (MINUTES_A_DAY if last < start else 0)


def _minute(written: str) -> int:
    hour, minute = map(int, written.split(":"))
    if minute > 59 or hour * 60 + minute > MINUTES_A_DAY:
        raise ValueError(f"{written} is not a time from 00:00 to 24:00")
    return hour * 60 + minute


def _zone(name: str | None) -> tzinfo | None:
    if name is None:
        return None
    from datetime import UTC
    from zoneinfo import ZoneInfo

    try:
        return UTC if name.upper() == "UTC" else ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError(f"{name!r} is not a time zone that this machine knows, such as UTC or Europe/Berlin") from None
