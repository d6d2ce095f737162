"""`throttle`, `respond` and `revoke` on plain HTTP."""

import httpx
import pytest

from envclone.faults.edge import Exchange, Moment
from envclone.faults.respond import Respond
from envclone.faults.revoke import Revoke
from envclone.faults.rule import Match, Rule
from envclone.faults.throttle import Throttle
from envclone.hub.hits import ArmedRule, Encounter
from envclone.hub.watch.records import read_recording
from tests.hub.rig import EDGE


@pytest.fixture
def client(rig, echo):
    with httpx.Client(base_url=rig.url(echo.server_address, "auto"), timeout=20, verify=False) as client:
        yield client


WAITS = {
    "a second's worth may come at once": (2, [0, 0, 0, 0.25, 0.5, 0.5], {}, [0, 0, 0.5, 0.25, 0, 0.5]),
    "calls at the rate all pass": (10, [step / 10 for step in range(100)], {}, [0] * 100),
    "a quiet time earns no larger burst": (1, [0, 60, 60], {}, [0, 0, 1]),
    "a throttled call uses nothing up": (0.1, [0, 4, 8, 10], {}, [0, 6, 2, 0]),
    "first counts throttled calls": (1, [0, 0, 0, 0], {"first": 2}, [0, 1, 1, 0]),
}


@pytest.mark.parametrize(("rate", "times", "settings", "waits"), WAITS.values(), ids=WAITS)
def test_what_is_above_the_rate_is_told_how_long_to_wait(rate, times, settings, waits):
    rule = ArmedRule(Rule(Throttle(rate), frozenset([EDGE]), "seed", **settings), iter(times).__next__)
    hits = [Encounter(Exchange((EDGE,), is_request=True)).meet([rule], Moment.SENDING) for _ in times]
    assert [hit.action.retry_after if hit else 0 for hit in hits] == pytest.approx(waits)


def test_throttle_counts_only_the_calls_that_it_matches(rig, echo, client):
    rule = rig.add(Throttle(1 / 3600), match=Match(path="/api"))
    replies = [client.get(path) for path in ("/other", "/api", "/api", "/other")]
    assert [reply.status_code for reply in replies] == [200, 200, 429, 200]
    assert 3000 < int(replies[2].headers["Retry-After"]) <= 3600
    assert (rig.remove(rule), client.get("/api").status_code) == (1, 200)
    assert (echo.seen, rig.calls()) == (["/other", "/api", "/other", "/api"], {EDGE: 5})


ANSWERS = {
    Throttle(): (429, {"retry-after": "1"}, "Too Many Requests"),
    Revoke(): (403, {}, "Forbidden"),
    Revoke(401): (401, {"www-authenticate": 'Bearer error="invalid_token"'}, "Unauthorized"),
    Respond(json='{"stock": 0}'): (200, {"content-type": "application/json"}, '{"stock": 0}'),
    Respond("NOT_FOUND", "[]"): (404, {"content-length": "2"}, "[]"),
    Respond(202): (202, {"content-length": "0"}, ""),
    Respond(204, "{}"): (204, {"content-length": "0"}, ""),
}


@pytest.mark.parametrize("fault", ANSWERS, ids=repr)
def test_the_hub_answers_until_the_fault_ends_and_the_callee_is_not_blamed(rig, echo, client, fault):
    status, headers, text = ANSWERS[fault]
    rig.call(rig.hub.record, [EDGE])
    rule = rig.add(fault)
    reply = client.post("/hit", content=b"ignored")
    assert (reply.status_code, text in reply.text, headers.items() <= dict(reply.headers).items()) == (
        status,
        True,
        True,
    )
    assert [record.reply_head for record in read_recording(rig.call(rig.hub.take_recording, False)).records] == [None]
    assert (rig.remove(rule), client.post("/after", content=b"real").text, echo.seen) == (1, "real", ["/after"])
