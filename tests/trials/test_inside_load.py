"""A workload that is sent from beside the hub gives what one from this machine gives, however far away that is."""

import json
import re
import threading
import time
from dataclasses import replace

import pytest

from envclone.clones.live import LiveClone
from envclone.trials import inside_load, load, senders
from envclone.trials.exercise import Exercise
from envclone.trials.observing.witness import Witness
from tests.support.projects import SERVICE

ENTRY = {"target": "workload -> web"}
KEEP_RESULTS = {"kept": {"command": 'cp "$ENVCLONE_RESULTS" results.jsonl; echo 1'}}
ECHO = {"count": 12, "request": {"path": "/echo"}}
SKEW = -86_400.0
STORY = {
    "before": [{"request": {"method": "POST", "path": "/echo?cookie=abc", "body": "b"}, "save": {"was": "$.body"}}],
    "workload": {
        "items": "items.jsonl",
        "count": 4,
        "warmup": 3,
        "steps": [
            {
                "request": {"method": "POST", "path": "/echo/${item.q}?cookie=${item.n}", "form": {"a": "${item.q}"}},
                "save": {"path": "$.path", "form": "$.body", "first": "$.headers.Cookie"},
            },
            {
                "request": {"method": "POST", "path": "/echo", "json": {"n": "${item.n}", "id": "${item.id}"}},
                "ok": {"json": {"$.ok": True, "$.body": {"matches": '"n": [^2]'}}},
                "save": {"json": "$.body", "second": "$.headers.Cookie"},
            },
            {
                "request": {"method": "POST", "path": "/echo", "body": "${saved.was} ${env.WORD}"},
                "ok": {"json": {"$.body": "b ${env.WORD}", "$.headers[?@ == 'envclone']": "envclone"}},
            },
        ],
    },
}
EXPERIMENTS = {
    "steps, items, cookies and saved values": (STORY, "refuted"),
    "timeouts": ({"workload": {"count": 3, "timeout": "100ms", "request": {"path": "/?sleep=30"}}}, "refuted"),
    "faults by item": (
        {"workload": ECHO, "faults": [{"kind": "error", **ENTRY, "after": "5 items", "duration": "3 items"}]},
        "refuted",
    ),
}
FAULTS = {
    "reset": {"kind": "reset", "first": 2},
    "lose-reply": {"kind": "lose-reply", "first": 2},
    "truncate": {"kind": "truncate", "bytes": 20, "first": 2},
    "blackhole": {"kind": "blackhole"},
}


@pytest.fixture
def trial(project, monkeypatch):
    """Runs one from either side, and returns it with the lines of its results file and its evidence."""
    project.service("web")
    project.write("items.jsonl", "\n".join(json.dumps({"q": f'a/é&"{n}', "n": n, "spare": [n]}) for n in range(6)))
    monkeypatch.setenv("WORD", "plain")
    kept, run_exercise = [], Exercise.run

    async def keeping(self):
        kept.append(self.evidence)
        return await run_exercise(self)

    monkeypatch.setattr(Exercise, "run", keeping)

    def run(*, workload, inside=True, runtime=None, **keys):
        monkeypatch.setattr(senders, "is_far_away", lambda clone: inside)
        file = project.write("results.jsonl", "")
        name = project.experiment(workload={"target": "web", "rate": "200/s", **workload}, probes=KEEP_RESULTS, **keys)
        result = project.load().trial(name, seed=7, runtime=runtime)
        return result, [json.loads(line) for line in file.read_text().splitlines()], kept[-1]

    return run


@pytest.fixture
def link(monkeypatch):
    """Puts the hub at a distance and on another clock, and lets a test `tamper` with what the sender tells."""
    order_load, take_trace = LiveClone.order_load, LiveClone.take_trace

    class Link:
        round_trip = 0.0
        tamper = staticmethod(lambda page: page)

    def far_order(self, *arguments, **options):
        Link.clone = self
        time.sleep(Link.round_trip / 2)
        page = order_load(self, *arguments, **options)
        time.sleep(Link.round_trip / 2)
        return Link.tamper(page | {key: page[key] + SKEW for key in ("now", "origin")}) if "now" in page else page

    def far_trace(self):
        page = take_trace(self)
        entries = tuple(moved(each, began=each.began + SKEW, ended=each.ended + SKEW) for each in page.entries)
        return moved(page, now=page.now + SKEW, entries=entries)

    monkeypatch.setattr(LiveClone, "order_load", far_order)
    monkeypatch.setattr(LiveClone, "take_trace", far_trace)
    return Link


def moved(record, **changes):
    return record._replace(**changes) if isinstance(record, tuple) else replace(record, **changes)


def essence(result, lines, evidence):
    """How long recovery goes on is a matter of timing."""
    counts = [result.measures[name] for name in ("requests", "failed")]
    lines = sorted(json.dumps(line) for line in lines if line["phase"] != "recovery")
    return result.verdict, result.reason, result.failures, result.warnings, counts, lines


def assert_parity(trial, verdict, **experiment):
    theirs, ours = trial(inside=False, **experiment), trial(**experiment)
    assert essence(*ours) == essence(*theirs)
    assert (ours[0].verdict, bool(ours[1])) == (verdict, True), ours[0].reason
    return ours


@pytest.mark.parametrize(("experiment", "verdict"), EXPERIMENTS.values(), ids=EXPERIMENTS)
def test_parity(trial, link, experiment, verdict):
    assert_parity(trial, verdict, **experiment)


@pytest.mark.soak
@pytest.mark.parametrize("fault", FAULTS.values(), ids=FAULTS)
def test_parity_under_a_fault(trial, link, fault):
    workload = ECHO | {"timeout": "500ms", "rate": "20/s"}
    _, lines, evidence = assert_parity(trial, "refuted", workload=workload, faults=[ENTRY | fault])
    assert evidence.values["recovery"] is not None
    assert len({line["item"]["id"] for line in lines}) == len(lines) < 150, "recovery stops once it is steady"


@pytest.mark.soak
def test_parity_in_containers(trial, project, images, docker_api):
    code = SERVICE.read_text().replace("127.0.0.1", "0.0.0.0")
    project.write("web/service.py", code)
    project.write("web/Dockerfile", f"FROM {images.python}\nCOPY service.py /\n")
    run = {"build": "web", "command": ["python3", "/service.py"], "env": {"PORT": "8000"}}
    project.contract("web", source="web", run=run, provides={"api": {"protocol": "http", "port": 8000}})
    assert_parity(trial, "refuted", runtime="docker", **STORY)
    for fault in FAULTS.values():
        workload = ECHO | {"timeout": "500ms", "rate": "20/s"}
        assert_parity(trial, "refuted", runtime="docker", workload=workload, faults=[ENTRY | fault])


@pytest.mark.soak
def test_a_slow_link_adds_no_latency_and_starves_nothing(trial, link, monkeypatch):
    link.round_trip = 0.4
    monkeypatch.setattr(inside_load, "MOST_AHEAD", 300)
    fault = {"kind": "error", **ENTRY, "after": "2s", "duration": "2s"}
    result, lines, evidence = trial(workload={"count": 600, "rate": "100/s"}, faults=[fault], expect=["p50 < 200ms"])
    assert result.verdict == "held", result.reason
    assert sorted(evidence.samples.lateness)[540] < 0.2
    assert result.measures["errors"] > 0.75, "the samples are on the clock of the fault's timers"
    assert sum(line["phase"] == "workload" for line in lines) == 600


@pytest.mark.soak
def test_a_slow_link_moves_no_item_out_of_a_faults_window(trial, link):
    link.round_trip = 0.1
    result, _, _ = assert_parity(trial, "refuted", **EXPERIMENTS["faults by item"][0])
    assert (result.measures["requests"], result.measures["failed"]) == (3, 3)


@pytest.mark.soak
def test_recovery_does_not_hold_for_a_time_in_which_nothing_was_sent(trial, link):
    link.round_trip = 0.6
    faults = [{"kind": "error", **ENTRY}]
    result, _, _ = trial(workload=ECHO, faults=faults, expect=["recovery < 200ms"])
    assert (result.verdict, "nothing was sent for" in result.reason) == ("inconclusive", True)


def test_a_secret_is_redacted_before_it_is_cut_and_others_never_go_in(trial, monkeypatch):
    monkeypatch.setenv("MY_TOKEN", "s3cret-" * 20)
    monkeypatch.setenv("OTHER_TOKEN", "not-for-the-cluster")
    orders, pack = [], inside_load._packed
    monkeypatch.setattr(inside_load, "_packed", lambda order: orders.append(pack(order)) or orders[-1])
    request = {"method": "POST", "path": "/echo", "body": "is ${env.MY_TOKEN}" + "x" * 60}
    result, _, _ = trial(workload={"count": 1, "request": request, "ok": {"json": {"$.body": "no"}}})
    assert result.failures == {f'POST /echo: $.body was "is ***{"x" * 53}..., not "no"': 1}
    assert orders
    assert b"not-for-the-cluster" not in b"".join(orders)


OBSTACLES = {
    "a filter": ({"ok": {"json": {"$[?@ > 0]": {"matches": "."}}}}, "$[?@ > 0] cannot be followed"),
    "a compression": ({"request": {"headers": {"Accept-Encoding": "br"}}, "save": {"a": "$.ok"}}, "a compression"),
}


@pytest.mark.parametrize(("step", "why"), OBSTACLES.values(), ids=OBSTACLES)
def test_what_cannot_be_done_inside_is_sent_from_here(trial, step, why):
    result, _, _ = trial(workload={"count": 2, "steps": [{"request": {}} | step] * 2})
    [warning] = result.warnings
    assert (result.verdict, why in warning, "include the way to the cluster" in warning) == ("held", True, True)


def without(pattern):
    return lambda page: page | {"events": re.sub(pattern, "", page["events"], flags=re.MULTILINE)}


TAMPERINGS = {
    "an outcome is lost": without(r"^\[1,.*\n"),
    "every event is lost": without(r".*\n"),
    "it ends early": lambda page: page | {"busy": False},
    "an outcome comes twice": lambda page: page | {"events": re.sub(r"(\[1,.*\n)", r"\1\1", page["events"])},
    "a time is no number": lambda page: page | {"events": re.sub(r"\[1,[^,]*", "[1,NaN", page["events"])},
    "it is no page": lambda page: [] if page["begun"] else page,
}


@pytest.mark.parametrize("tamper", TAMPERINGS.values(), ids=TAMPERINGS)
def test_a_flawed_account_never_holds(trial, link, tamper):
    link.tamper = tamper
    result, _, _ = trial(workload={"count": 3})
    assert (result.verdict, "malformed or incomplete" in result.reason) == ("invalid", True)


def test_a_load_that_cannot_be_kept_up_is_invalid(trial, monkeypatch):
    monkeypatch.setattr(load, "MOST_IN_FLIGHT", 1)
    result, _, _ = trial(workload={"count": 6, "request": {"path": "/?sleep=0.15"}})
    assert (result.verdict, result.reason.startswith("the load could not be kept up")) == ("invalid", True)


def test_a_start_that_comes_too_late_for_the_faults_is_invalid(trial, monkeypatch):
    monkeypatch.setattr(inside_load, "LATEST_START", -60)
    result, _, _ = trial(workload=ECHO, faults=[{"kind": "latency", **ENTRY, "delay": "1ms"}])
    assert (result.verdict, "the order to start took" in result.reason) == ("invalid", True)


def test_an_abort_stops_the_sender(trial, link, monkeypatch):
    lift, counts = LiveClone.lift_faults, []

    def lifting(self, *arguments, **options):
        for _ in range(2):
            time.sleep(0.1)
            counts.append(self.calls())
        return lift(self, *arguments, **options)

    monkeypatch.setattr(LiveClone, "lift_faults", lifting)
    result, _, _ = trial(workload={"count": 10**6, "request": {"path": "/?status=500"}}, abort_when=["failed > 3"])
    assert (result.verdict, result.reason.startswith("aborted")) == ("refuted", True)
    assert counts[0] == counts[1] != {}


def test_a_renewal_ends_the_load(trial, link):
    renewal = threading.Thread(target=lambda: link.clone.renew(None))

    def renewing(page):
        if page["begun"] and renewal.ident is None:
            renewal.start()
        return page

    link.tamper, order = renewing, LiveClone.order_load

    def awaiting(self, *arguments, **options):
        if renewal.ident:
            renewal.join()
        return order(self, *arguments, **options)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(LiveClone, "order_load", awaiting)
        result, _, _ = trial(workload={"count": 10**6, "rate": "20/s"})
    assert (result.verdict, "the clone was reset" in result.reason) == ("invalid", True)


@pytest.mark.soak
def test_what_is_observed_is_the_same(trial, link, monkeypatch):
    runs, run = [], Witness.run
    monkeypatch.setattr(Witness, "run", lambda *given, **more: runs.append(run(*given, **more)) or runs[-1])
    link.round_trip = 0.1
    long = "x" * 200_000
    experiment = {
        "workload": {"count": 4, "request": {"method": "POST", "path": "/echo/${item.id}", "body": long}},
        "faults": [{"kind": "mutate", **ENTRY, "path": "$.ok", "value": False}],
        "observe": {"answer": "$.ok"},
        "expect": ["inference_divergence_rate == 0"],
    }
    theirs, ours = trial(inside=False, **experiment)[0], trial(**experiment)[0]
    assert (ours.verdict, ours.reason) == (theirs.verdict, theirs.reason)
    assert len(runs) == 4
    for seen in runs:
        assert [(each.reply["path"], each.reply["body"]) for each in seen.passes] == [
            (f"/echo/{each.item['id']}", long) for each in seen.passes
        ]
        assert sorted(each.item for each in seen.crossings if each.item is not None) == [0, 1, 2, 3]
    for crossing in runs[-1].crossings:
        if crossing.item is not None:
            assert abs(crossing.ended - runs[-1].passes[crossing.item].ended) < 5
