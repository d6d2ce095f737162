import time
from datetime import UTC, datetime

import pytest

from envclone import PolicyError
from envclone.model.blackout import parse_blackout
from envclone.policy.attempt import Attempt
from envclone.policy.blackout import in_blackout
from tests.policy.rig import YELLOW, clear, planned, refusal, set_policy

# 2026-01-02 is a Friday.
CASES = {
    "before": ("Fri 16:00-23:59 UTC", "01-02 15:58", 60, None),
    "running into it": ("Fri 16:00-23:59 UTC", "01-02 15:58", 180, "starts at Fri 2026-01-02 16:00 UTC"),
    "its last minute": ("Fri 16:00-23:59 UTC", "01-02 23:59:59", 0, "from Sat 2026-01-03 00:00 UTC"),
    "after": ("Fri 16:00-23:59 UTC", "01-03 00:00", 60, None),
    "over all of it": ("Fri 16:00-16:05 UTC", "01-02 15:00", 7200, "starts at"),
    "past midnight": ("fri 22:00 - 05:59 UTC", "01-03 03:00", 0, "from Sat 2026-01-03 06:00"),
    "the morning of its own day": ("Fri 22:00-05:59 UTC", "01-02 03:00", 0, None),
    "days around the weekend": ("Friday-Mon UTC", "01-04 12:00", 0, "from Tue 2026-01-06 00:00"),
    "a list of days": ("Tue, Thu UTC", "01-02 12:00", 0, None),
    "every day": ("09:00-17:00 UTC", "01-04 12:00", 0, "in force"),
    "dates": ("2025-12-24..2026-01-02 UTC", "01-02 23:00", 0, "from Sat 2026-01-03"),
    "dates that are over": ("2025-12-24 UTC", "01-02 12:00", 10**12, None),
    "a zone": ("Fri 16:00-17:00 Asia/Tokyo", "01-02 07:30", 0, "17:01 JST"),
    "the hour that comes twice": ("Sun 02:00-02:30 Europe/Berlin", "10-25 01:15", 0, "in force"),
    "always": ("Mon-Sun 00:00-24:00", "01-02 12:00", 0, "change policy.blackout"),
}


def problems(window, when, seconds):
    now = datetime.fromisoformat(f"2026-{when}").replace(tzinfo=UTC).timestamp()
    return [p.message for p in in_blackout(Attempt("it", None, [], None, seconds), [parse_blackout(window)], now)]


@pytest.mark.parametrize(("window", "when", "seconds", "said"), CASES.values(), ids=CASES.keys())
def test_windows(window, when, seconds, said):
    assert [said in message for message in problems(window, when, seconds)] == ([True] if said else [])


def test_with_no_zone_it_is_the_machines():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "AAA-9")
        time.tzset()
        found = problems("Fri 16:00-17:00", "01-02 07:30", 0), problems("Fri 16:00-17:00", "01-02 16:30", 0)
    time.tzset()
    assert list(map(len, found)) == [1, 0]


@pytest.mark.parametrize(
    ("window", "said"),
    [
        ("", "write days"),
        ("Fry 16:00-17:00", "'Fry' is not a day"),
        ("Fri 16:00", "write days"),
        ("Fri 16:00-25:00", "25:00 is not a time"),
        ("Fri 16:00-16:00", "same time"),
        ("Sat Sun", "'Sun' is not a time zone"),
        ("Fri Europe", "not a time zone"),
        ("2026-02-30", "day .* range"),
        ("2026-02-02..2026-01-01", "before its first"),
    ],
)
def test_bad_windows(window, said):
    with pytest.raises(ValueError, match=said):
        parse_blackout(window)


def test_it_refuses_and_fails_closed(shop, monkeypatch):
    set_policy(shop, blackout="Mon-Sun")
    assert "the blackout 'Mon-Sun' is in force" in refusal(planned(shop, YELLOW))
    set_policy(shop, blackout="2001-01-01")
    clear(plan := planned(shop, YELLOW))
    monkeypatch.setattr("envclone.policy.blackout._spans", lambda *_: 1 / 0)
    assert "policy.blackout could not be checked" in refusal(plan)


def test_a_clone_that_is_ready_only_inside_one_is_removed(shop, monkeypatch):
    set_policy(shop, blackout="2096-10-01..2096-10-04")
    passage, removed = clear(planned(shop, YELLOW)), []

    def make():
        monkeypatch.setattr(time, "time", lambda: 4e9)
        return type("Clone", (), {"remove": lambda self: removed.append(self)})()

    with pytest.raises(PolicyError, match="in force"):
        passage.guard(make)
    monkeypatch.undo()
    assert len(removed) == 1
