"""What a workload really sends, and which replies it accepts."""

import asyncio
import json

import pytest

from envclone.hub.workload.failures import StepError, spelled
from envclone.model.workload import Step
from envclone.trials.steps import prepare

KEEP = (
    "import os, shutil, urllib.request as u; shutil.copy(os.environ['ENVCLONE_RESULTS'], 'results');"
    "u.urlretrieve(os.environ['ENVCLONE_WEB_API_URL'] + '/seen', 'seen'); print(0)"
)
REPLY = json.dumps({"id": 7, "state": "new", "paid": True, "note": None, "lines": [{"n": 1}, {"n": 2}]}).encode()
CHECKS = {
    "any status under 400": ({}, 302, None),
    "but not 400": ({}, 400, "status 400"),
    "a listed status": ({"status": [201, 409]}, 409, None),
    "another": ({"status": 201}, 200, "status 200, not 201"),
    "values": ({"json": {"$.id": 7, "$.note": None, "$.lines[0]": {"n": 1}}}, 200, None),
    "a wrong value": ({"json": {"$.state": "paid"}}, 200, '$.state was "new", not "paid"'),
    "true is not 1": ({"json": {"$.paid": 1}}, 200, "$.paid was true, not 1"),
    "a missing value is not null": ({"json": {"$.gone": None}}, 200, "the reply has no $.gone"),
    "a pattern": ({"json": {"$.id": {"matches": "^[0-9]+$"}}}, 200, None),
    "null matches no pattern": ({"json": {"$.note": {"matches": ".+"}}}, 200, "$.note was null, not /.+/"),
    "every match must hold": ({"json": {"$.lines[*].n": 1}}, 200, "$.lines[*].n was 2, not 1"),
    "a CSV cell as a number": ({"json": {"$.id": "${item.id}"}}, 200, None),
}


@pytest.mark.parametrize(("ok", "status", "failure"), CHECKS.values(), ids=CHECKS)
def test_check(ok, status, failure):
    step = prepare(Step.model_validate({"request": {}, "ok": ok}), "http://web")
    try:
        step.check(status, REPLY, lambda name: "7")
        found = None
    except StepError as error:
        found = spelled(error.parts, str)
    assert found == failure


@pytest.fixture
def traffic(project):
    """Runs a trial, and returns it with the requests that arrived and the lines of $ENVCLONE_RESULTS."""
    project.service("web")

    def run(workload, **keys):
        probes = {"kept": {"command": ["${self.python}", "-c", KEEP]}}
        result = project.trial(workload={"target": "web", **workload}, probes=probes, **keys)
        results = [json.loads(line) for line in (project.root / "results").read_text().splitlines()]
        return result, json.loads((project.root / "seen").read_text()), results

    return run


def test_before_steps_saves_and_cookies(traffic):
    login = {
        "request": {"method": "POST", "path": "/echo?cookie=abc", "form": {"user": "a&b"}},
        "save": {"pid": "$.pid"},
    }
    steps = [
        {"request": {"method": "post", "path": "/echo", "json": {"pid": "${saved.pid}"}}, "save": {"verb": "$.method"}},
        {"request": {"path": "/echo/${saved.verb}", "headers": {"X-Pid": "is ${saved.pid}"}}},
    ]
    result, (logged_in, first, second), results = traffic({"count": 1, "steps": steps}, before=[login])
    assert (result.verdict, result.measures["requests"]) == ("held", 1)
    assert logged_in["body"] == "user=a%26b"
    assert (json.loads(first["body"]), first["headers"]["Cookie"]) == ({"pid": first["pid"]}, "session=abc")
    assert (second["path"], second["headers"]["X-Pid"]) == ("/echo/POST", f"is {first['pid']}")
    assert results[0]["saved"] == {"pid": first["pid"], "verb": "POST"}


def test_items_stay_text_wherever_they_go(traffic, project):
    odd = 'a/b?c=d&e "é" ${env.HOME}'
    project.write("items.jsonl", json.dumps({"q": odd, "n": 1}) + "\n" + json.dumps({"q": "x", "n": 2}))
    request = {"method": "POST", "path": "/echo/${item.q}", "json": {"q": "<${item.q}>", "n": "${item.n}"}}
    result, seen, _ = traffic({"items": "items.jsonl", "rate": "5/s", "request": request})
    first = next(arrived for arrived in seen if arrived["path"] != "/echo/x")
    assert result.measures["requests"] == 2
    assert first["path"] == "/echo/a%2Fb%3Fc%3Dd%26e%20%22%C3%A9%22%20%24%7Benv.HOME%7D"
    assert json.loads(first["body"]) == {"q": f"<{odd}>", "n": 1}


def test_ids_are_unique_across_phases_and_only_the_workload_is_counted(traffic):
    fault = {"kind": "latency", "target": "workload -> web", "delay": "1ms"}
    result, seen, results = traffic({"count": 7, "warmup": 3, "request": {"path": "/echo/${item.id}"}}, faults=[fault])
    phases = [line["phase"] for line in results]
    assert [phases.count(phase) for phase in ("warmup", "baseline", "workload")] == [3, 20, 7]
    assert phases[-1] == "recovery"
    assert sorted(arrived["path"] for arrived in seen) == sorted({f"/echo/{line['item']['id']}" for line in results})
    assert result.measures["requests"] == 7


def test_a_lost_reply_is_not_hidden_by_a_retry(traffic):
    fault = {"kind": "lose-reply", "target": "workload -> web", "first": 3}
    result, seen, results = traffic({"count": 10, "request": {"path": "/echo"}}, faults=[fault])
    assert (result.measures["failed"], len(seen)) == (3, len(results))


def test_a_timeout_is_a_failure_and_the_load_stays_open(traffic):
    result, _, _ = traffic({"count": 10, "timeout": "300ms", "request": {"path": "/?sleep=30"}})
    assert result.failures == {"GET /?sleep=30: no answer in 300ms": 10}


def test_a_failed_before_step_is_invalid_and_shows_no_secret(project, monkeypatch, home):
    monkeypatch.setenv("PASSWORD", "hunter2")
    project.service("web")
    before = [
        {"request": {"method": "POST", "path": "/echo", "body": "tok-123"}, "save": {"token": "$.body"}},
        {"command": "echo ${saved.token} ${env.PASSWORD}; exit 4"},
    ]
    result = project.trial(before=before, workload={"target": "web"})
    assert (result.verdict, result.reason) == ("invalid", "step 2 of `before` failed: exited with code 4\n  | *** ***")
    assert not any(secret in path.read_bytes() for path in home.glob("ledger*") for secret in (b"hunter2", b"tok-123"))


def test_a_trial_can_be_run_from_inside_an_event_loop(project):
    project.service("web")

    async def notebook():
        return project.trial(workload={"target": "web", "count": 1})

    assert asyncio.run(notebook()).verdict == "held"


def test_other_phases_leave_the_workloads_items_alone(traffic, project):
    project.write("items.csv", "id\na\nb\nc\nd")
    fault = {"kind": "latency", "target": "workload -> web", "delay": "1ms"}
    _, _, results = traffic({"items": "items.csv", "count": 2}, faults=[fault])
    used = {(line["item"]["id"], line["phase"] == "workload") for line in results}
    assert used == {("a", True), ("b", True), ("c", False), ("d", False)}


def test_a_secret_that_a_probe_inherits_stays_out_of_the_result(project, monkeypatch):
    monkeypatch.setenv("MY_API_TOKEN", "inherited-token")
    project.service("web")
    result = project.trial(
        workload={"target": "web", "count": 1}, probes={"a": {"command": "echo $MY_API_TOKEN; false"}}
    )
    assert result.reason.endswith("| ***")
