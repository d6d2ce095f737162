"""A fault on a service that nothing came to."""

from dataclasses import replace

import pytest

from envclone.clones.fault_state import FaultState
from envclone.trials.reach import unreached
from tests.support.past import plan_of

TO_WEB, TO_STOCK = ("workload", "web.api"), ("web", "stock.api")
FIRST, SECOND = ("stock.api", 1), ("stock.api", 2)
PROBE = {"probes": {"lost": {"command": "echo 0"}}, "expect": ["lost == 0"]}
QUIET = FaultState(calls_at_start={TO_STOCK: 5}, calls_at_end={TO_STOCK: 5, TO_WEB: 9}, uses_at_end={("web.api", 1): 9})
PINNED = FaultState(calls_at_end={TO_STOCK: 9}, uses_at_start={SECOND: 2}, uses_at_end={FIRST: 9, SECOND: 2})
UNDECIDED, WARNED, TESTED = [True], [False], []
CASES = {
    "killed, and not called": ("kill stock", QUIET, {}, UNDECIDED),
    "paused, and not called": ("pause stock", QUIET, {}, UNDECIDED),
    "only a refused call": ("kill stock", replace(QUIET, calls_at_end={TO_STOCK: 6}), {}, TESTED),
    "only bytes on an open stream": ("pause stock", replace(QUIET, uses_at_end={FIRST: 1}), {}, TESTED),
    "a probe can find what it lost": ("kill stock", QUIET, PROBE, WARNED),
    "nothing is meant to call it": ("kill stock", QUIET, {"expect": ["calls(any -> stock) == 0"]}, WARNED),
    "a ceiling on calls is no such belief": ("kill stock", QUIET, {"expect": ["calls(web -> stock) < 90"]}, UNDECIDED),
    "nor one on retries": ("kill stock", QUIET, {"expect": ["amplification(web -> stock) < 1"]}, UNDECIDED),
    "it works unasked": ("kill web", FaultState(calls_at_end={TO_STOCK: 5}), {}, WARNED),
    "another of its services was called": ("kill zone=a", QUIET, {}, WARNED),
    "a paused replica is passed over": ("pause stock/2", PINNED, {}, UNDECIDED),
    "and a probe does not change that": ("pause stock/2", PINNED, PROBE, UNDECIDED),
    "a paused replica is reached": ("pause stock/1", PINNED, {}, TESTED),
    "a killed replica is meant to be passed over": ("kill stock/2", PINNED, {}, TESTED),
}


@pytest.fixture
def shop(project):
    project.service("stock", run={"replicas": 2}, labels={"zone": "a"})
    project.service("web", calls="stock", labels={"zone": "a"})
    return project


def planned(shop, fault, **keys):
    kind, target = fault.split()
    file = shop.experiment(workload={"target": "web"}, faults=[{"kind": kind, "target": target}], **keys)
    return plan_of(shop.root, file)


@pytest.mark.parametrize(("fault", "state", "keys", "expected"), CASES.values(), ids=CASES.keys())
def test_what_keeps_a_trial_from_holding(shop, fault, state, keys, expected):
    plan = planned(shop, fault, **keys)
    assert [each.is_decisive for each in unreached(plan, plan.faults[0], state)] == expected


def test_to_a_search_a_service_that_nothing_calls_can_safely_break(shop):
    plan = replace(planned(shop, "kill stock"), is_of_search=True)
    assert [each.is_decisive for each in unreached(plan, plan.faults[0], QUIET)] == WARNED


PINNING = """
import http.client, os
from http.server import BaseHTTPRequestHandler, HTTPServer
stock = http.client.HTTPConnection(os.environ["NEXT_URL"].removeprefix("http://"))

class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.path == "/call":
            stock.request("GET", "/")
            stock.getresponse().read()
        self.send_response(200)
        self.end_headers()

HTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
"""


@pytest.mark.soak
def test_a_caller_with_one_connection_proves_nothing_of_the_other_replica(shop):
    shop.write("web/service.py", PINNING)
    workload = {"target": "web", "rate": "20/s", "count": 4, "timeout": "2s", "request": {"path": "/call"}}
    results = [shop.trial(workload=workload, faults=[{"kind": "pause", "target": f"stock/{n}"}]) for n in (1, 2)]
    spared, hit = sorted(results, key=lambda result: result.verdict)
    assert (spared.verdict, hit.verdict) == ("inconclusive", "refuted")
    assert spared.reason.startswith(f"nothing reached {spared.faults[0].target} ")
