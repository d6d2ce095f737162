"""explore and audit, on real clones."""

import json
import signal
import sys
from pathlib import Path

import pytest

from envclone.api.changes import find_changes
from envclone.api.envers import system_at
from envclone.api.exploring import Options, audit, explore
from envclone.api.exploring.files import experiment_text, write_failure
from envclone.api.exploring.touching import touched_services
from envclone.api.reading import sound_project
from envclone.load.documents import parse_yaml
from envclone.trials.evidence import Evidence
from envclone.trials.exploring.observing import _edges_in_use
from envclone.trials.exploring.result import Failure
from envclone.trials.exploring.space import Fault
from tests.support.committing import commit, start_repository

SERVER = """
import os, urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

ATTEMPTS = {attempts}
send = urllib.request.build_opener(urllib.request.ProxyHandler({{}})).open


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(self.status() if self.path == "/buy" else 200)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def status(self):
        for _ in range(ATTEMPTS):
            try:
                return send(os.environ["NEXT_URL"], timeout=30).status
            except OSError:
                pass
        return 502


ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
"""
FILE = "experiments/it.yaml"
THROTTLED = {"kind": "throttle", "target": "front -> back"}


def write_front(project, attempts):
    project.write("front/service.py", SERVER.format(attempts=attempts))


@pytest.fixture
def pair(project):
    """Its policy leaves only the green faults, so that a search ends by itself in a few trials."""
    project.service("back")
    project.service("front", calls="back")
    write_front(project, attempts=2)
    workload = {"target": "front.api", "count": 4, "rate": "20/s", "request": {"path": "/buy"}}
    calls = "calls(front -> back) < 5"
    project.experiment(workload=workload, expect=[calls])
    project.write("envclone.yaml", {"policy": {"approve": ["yellow", "red"]}})
    return project


def test_a_failure_is_shrunk_written_and_refuted_under_the_policy(pair):
    policy = {
        "approve": ["yellow", "red"],
        "notify": {"command": "cat >> notices; echo >> notices"},
        "preflight": [{"command": "echo ran >> preflights"}, {"ask": "Go?"}],
    }
    pair.write("envclone.yaml", {"policy": policy})
    mine = pair.write("experiments/found/it-throttle-front-back.yaml", "mine")
    report = pair.json("explore", FILE, "--budget", "1h", "--answer", "Go?=yes", code=1)
    (failure,) = (each for each in report["failures"] if each["faults"][0]["kind"] == "throttle")
    assert failure["faults"] == [{**THROTTLED, "first": 1}]
    assert (failure["experiment"], mine.read_text()) == ("experiments/found/it-throttle-front-back-2.yaml", "mine")
    assert {cell["kind"] for cell in report["map"] if cell["state"] != "untried"} == {"throttle", "restart"}
    assert report["complete"]
    (notice,) = map(json.loads, filter(None, (pair.root / "notices").read_text().splitlines()))
    assert {fault["kind"] for fault in notice["faults"]} == {"throttle", "restart"}
    assert (pair.root / "preflights").read_text() == "ran\n"
    assert pair.json("journal")["trials"] == []
    pair.run(*failure["rerun"].split()[1:], "--answer", "Go?=yes", code=1)


def test_an_experiment_that_fails_with_no_faults_is_not_explored(pair):
    write_front(pair, attempts=0)
    pair.experiment(workload={"target": "front.api", "count": 2, "request": {"path": "/buy"}})
    assert "with no faults it is already refuted" in pair.run("explore", FILE, code=3).stdout
    assert not (pair.root / "experiments/found").exists()


def test_a_cancelled_search_has_no_verdict(pair):
    result = explore(pair.root, Path(FILE), Options(cancelled=lambda: True))
    assert (result.exit_code, result.complete, result.tried) == (3, False, 0)


def test_an_interrupt_leaves_nothing(pair):
    with pair.start("explore", FILE) as process:
        assert "clean run" in process.stderr.readline()
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.communicate()[1]
    assert (process.returncode, pair.json("ls")["clones"]) == (130, [])


@pytest.mark.soak
def test_a_policy_that_allows_no_fault_refuses(pair):
    pair.write("envclone.yaml", {"policy": {"approve": ["green", "yellow", "red"]}})
    assert "no fault may be tried" in pair.run("explore", FILE, code=4).stderr


MISTAKES = {
    "a budget with no unit": (("explore", FILE, "--budget", "5"), "--budget: '5' is not a duration"),
    "a missing file": (("explore", "experiments/its.yaml"), "did you mean 'experiments/it.yaml'"),
    "a file in place of a folder": (("explore", FILE, "--output", "envclone.yaml/found"), "is not a folder"),
    "no repository": (("audit",), "not in a git repository"),
}


@pytest.mark.parametrize(("arguments", "message"), MISTAKES.values(), ids=MISTAKES.keys())
def test_bad_input(pair, arguments, message):
    assert message in pair.run(*arguments, code=2).stderr


def test_audit_needs_a_parent_and_a_touched_service(pair, monkeypatch):
    start_repository(pair, monkeypatch)
    assert "has no parent" in pair.run("audit", code=2).stderr
    pair.write("README.md", "Hello")
    commit(pair.root, "Say hello")
    assert "touched no service" in pair.run("audit").stdout


def test_audit_says_that_a_named_experiment_is_not_in_the_commit(pair, monkeypatch):
    start_repository(pair, monkeypatch)
    write_front(pair, attempts=3)
    commit(pair.root, "Retry more")
    pair.write("experiments/new.yaml", (pair.root / FILE).read_text())
    assert "is not in HEAD" in pair.run("audit", "--experiment", "experiments/new.yaml", code=2).stderr
    pair.run("audit", "--experiment", FILE, "--budget", "1ms", code=3)


def test_audit_uses_the_experiments_in_subfolders_that_it_can(pair, monkeypatch):
    start_repository(pair, monkeypatch)
    source = (pair.root / FILE).read_text()
    pair.write("experiments/a/b/probed.yml", source + "probes: {zero: {command: [echo, '0']}}\n")
    pair.write("experiments/found/again.yaml", source + "faults: [{kind: kill, target: back}]\n")
    pair.write("experiments/data/items.yaml", "[1, 2]")
    pair.write("experiments/a/secret.yaml", source.replace("/buy", "/${env.NOT_SET_HERE}"))
    write_front(pair, attempts=3)
    commit(pair.root, "Retry more")
    result = audit(pair.root, "HEAD", Options(cancelled=lambda: True))
    assert list(result.unexplored) == ["experiments/a/b/probed.yml", FILE]
    left_out = [warning.partition(" was left out: ")[0] for warning in result.warnings]
    assert left_out == ["experiments/a/secret.yaml", "experiments/data/items.yaml"]


def test_audit_does_not_pass_a_touched_service_that_no_experiment_has(pair, monkeypatch):
    start_repository(pair, monkeypatch)
    pair.service("lone")
    write_front(pair, attempts=3)
    commit(pair.root, "Add a service")
    assert (
        "has lone in its clone" in audit(pair.root, "HEAD", Options(cancelled=lambda: True)).unexplored["experiments/"]
    )


TOUCHED = {
    "one service's folder": ("services/stock/app.py", ["stock"]),
    "what they all import": ("services/web.py", ["gateway", "mailer", "orders", "payments", "stock"]),
}


@pytest.mark.parametrize(("file", "expected"), TOUCHED.values(), ids=TOUCHED.keys())
def test_what_a_commit_to_the_shop_touches(project, monkeypatch, file, expected):
    project.run("init", "--example")
    start_repository(project, monkeypatch)
    project.write(file, (project.root / file).read_text() + "# More.\n")
    commit(project.root, "Comment")
    system = system_at(project.root, at="HEAD")
    assert list(touched_services(find_changes(system, project.root, "HEAD^", "HEAD"), system)) == expected


@pytest.mark.soak
def test_audit_blames_only_the_commit_that_brought_a_failure(pair, monkeypatch):
    write_front(pair, attempts=1)
    start_repository(pair, monkeypatch)
    # The parent lacks this probe, and is judged by it all the same.
    pair.write("zero.py", "print(0)")
    experiment = (pair.root / FILE).read_text() + f"probes: {{zero: {{command: [{sys.executable}, -S, zero.py]}}}}\n"
    pair.write(FILE, experiment)
    write_front(pair, attempts=2)
    commit(pair.root, "Retry")
    pair.write("front/notes.txt", "Harmless")
    commit(pair.root, "Add notes")
    report = pair.json("audit", "HEAD~1", "--budget", "1h", code=1)
    assert [failure["faults"] for failure in report["failures"]] == [[{**THROTTLED, "first": 1}]]
    assert {cell["target"] for cell in report["map"]} == {"front -> back", "front"}
    report = pair.json("audit", "--budget", "1h")
    assert (report["failures"], len(report["inherited"])) == ([], 1)


@pytest.mark.soak
def test_the_shops_double_charge_is_found(project):
    project.run("init", "--example")
    told = []
    result = explore(
        project.root,
        Path("experiments/explore/orders.yaml"),
        Options(
            budget=1200,
            progress=lambda subject, text, done: told.append(text),
            cancelled=lambda: any(" confirmed" in text and " 0 confirmed" not in text for text in told[-1:]),
        ),
    )
    failure = result.failures[0]
    assert (failure.faults, failure.breaks) == (
        (Fault("lose-reply", "orders -> payments", 1),),
        ("double_charges == 0",),
    )
    assert project.load().trial(failure.experiment).verdict == "refuted"


def test_no_trial_is_spent_on_http_faults_at_a_compose_database(project):
    ports = {"db": 5432, "web": 8000, "pooled": 7000}
    services = {name: {"image": "envclone-test/busybox", "expose": [port]} for name, port in ports.items()}
    project.write("compose.yaml", {"services": {"app": {"image": "envclone-test/busybox"}, **services}})
    calls = {("app", f"{name}.{port}"): 3 for name, port in ports.items()}
    evidence = Evidence(calls_at_start={("app", "pooled.7000"): 3}, calls_at_end=calls)
    sites = _edges_in_use(evidence, sound_project(project.root)[0])
    assert [site.target for site in sites if "lose-reply" in site.kinds] == ["app -> web"]


FAILURE = Failure("experiments/é t.yml", (Fault("latency", '"any" -> b', 1, 0.25),), ("a == 0",), "why")
SOURCES = {
    "spellings": "hypothesis: 1.10\nworkload: {a: 010, b: '1', c: 1e3, d: no, e: 22:22, f: , g: !!str 5, h: é}\n",
    "its own faults, with an anchor": "faults: [{target: &t a}]\nworkload: {<<: &m {x: *t}, y: *m}\n",
    "blocks, CRLF": "---\r\nhypothesis: |\r\n  1\r\n  2\r\nworkload:\r\n  body: >\r\n    a\r\n    b\r\n---\r\n",
    "JSON": '{"hypothesis": "x\\n", "workload": {"json": [1, null, true, "${item.id}"]}}',
}


@pytest.mark.parametrize("source", SOURCES.values(), ids=SOURCES.keys())
def test_a_written_experiment_differs_only_in_its_faults(source):
    def read(text):
        """With each value's type, which tells `1e3` from `'1e3'`."""
        return json.loads(json.dumps(spelled(parse_yaml(text, "it")[0].data)))

    def spelled(value):
        if isinstance(value, dict):
            return {key: spelled(part) for key, part in value.items()}
        return list(map(spelled, value)) if isinstance(value, list) else f"{type(value).__name__} {value}"

    faults = spelled([{"kind": "latency", "target": '"any" -> b', "delay": "250ms", "first": 1}])
    assert read(experiment_text(source, FAILURE)) == {**read(source), "faults": faults}


def test_the_same_failure_is_written_once_and_never_through_a_link(tmp_path):
    (tmp_path / "é-t-latency-any-b.yaml").symlink_to(tmp_path / "elsewhere")
    paths = {write_failure(tmp_path, "workload: {}", FAILURE) for _ in range(2)}
    assert paths == {tmp_path / "é-t-latency-any-b-2.yaml"}
    assert not (tmp_path / "elsewhere").exists()
