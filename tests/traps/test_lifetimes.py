"""Mistakes of other chaos tools in where a fault lands and when it ends. Each runs on a real clone."""

import signal
import subprocess
import sys

import httpx
import psutil
import pytest

from tests.support.leaks import eventually, keeper_and_warden, leftovers, processes_in

BROKER = """
import os, socketserver

class Handler(socketserver.StreamRequestHandler):
    def handle(self):
        for line in self.rfile:
            self.wfile.write(os.environ["ADVERTISED"].encode() + b"\\n" if line == b"metadata\\n" else b"stored\\n")

socketserver.ThreadingTCPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
"""
# As Kafka's clients do, it asks once where the broker is, and from then on goes there.
PRODUCER = """
import os, pathlib, socket, sys

def ask(address, line):
    with socket.create_connection(address.rpartition("/")[2].split(":"), 20) as broker:
        broker.sendall(line)
        return broker.makefile().readline().strip()

if sys.argv[1] == "bootstrap":
    pathlib.Path("leader").write_text(ask(os.environ["ENVCLONE_BROKER_API_URL"], b"metadata\\n"))
else:
    assert ask(pathlib.Path("leader").read_text(), b"produce\\n") == "stored"
"""
# Once a call to stock has failed, it never tries again.
LATCH = """
import http.server, os, socketserver, urllib.request

class Handler(http.server.BaseHTTPRequestHandler):
    is_broken = False

    def do_GET(self):
        try:
            if self.path == "/call" and not Handler.is_broken:
                urllib.request.urlopen(os.environ["NEXT_URL"], timeout=20).close()
        except OSError:
            Handler.is_broken = True
        self.send_response(502 if Handler.is_broken else 200)
        self.end_headers()

socketserver.ThreadingTCPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
"""
CONTROLLER = """
import time, envclone
with envclone.Project.load(".").clone() as clone, clone.fault("pause", "stock"):
    with clone.fault("error", "workload -> stock"):
        print(*map(clone.url, ("stock", "stock-2", "livestock")), flush=True)
        time.sleep(120)
"""


def status(url):
    return httpx.get(url, timeout=20, trust_env=False, verify=False).status_code


def paused(home):
    return [process for process in processes_in(home) if process.status() == psutil.STATUS_STOPPED]


@pytest.mark.parametrize(
    ("advertised", "verdict", "fired"),
    [("${self.api.public_url}", "refuted", 1), ("${self.api.url}", "invalid", 0)],
    ids=["the hub", "its own address"],
)
def test_a_broker_can_advertise_the_hub_and_a_fault_with_no_hits_is_invalid(project, advertised, verdict, fired):
    """Shopify/toxiproxy#171, testcontainers/testcontainers-java#8669: Kafka's clients bypassed the proxy."""
    project.write("producer.py", PRODUCER)
    run = {"command": [sys.executable, "-S", "-c", BROKER], "env": {"ADVERTISED": advertised}}
    project.contract("broker", run=run, provides={"api": {"protocol": "tcp"}})
    result = project.trial(
        before=[{"command": [sys.executable, "-S", "producer.py", "bootstrap"]}],
        workload={"command": [sys.executable, "-S", "producer.py", "produce"]},
        faults=[{"kind": "reset", "target": "workload -> broker"}],
        expect=["exit == 0"],
    )
    assert (result.verdict, result.faults[0].fired) == (verdict, fired), result.reason


@pytest.mark.parametrize("recovers", [True, pytest.param(False, marks=pytest.mark.soak)])
def test_recovery_is_verified_by_a_probe(project, recovers):
    """chaos-mesh/chaos-mesh#4820: an HTTP fault outlived its duration, and was reported as recovered."""
    project.service("stock")
    project.service("orders", calls="stock")
    if not recovers:
        project.write("orders/service.py", LATCH)
    result = project.trial(
        workload={"target": "orders", "request": {"path": "/call"}, "rate": "40/s", "duration": "1500ms"},
        faults=[{"kind": "error", "target": "orders -> stock", "duration": "1s"}],
        expect=["recovery < 5s" if recovers else "recovery < 1s"],
    )
    assert result.faults[0].fired > 0
    assert result.verdict == ("held" if recovers else "refuted"), result.reason
    assert (result.measures["recovery"] is not None) == recovers


def test_a_fault_is_validated_before_it_is_applied_and_a_failed_one_can_be_undone(project, tmp_path):
    """chaos-mesh/chaos-mesh#3728: a misconfigured fault could not be deleted."""
    project.service("stock")
    left = tmp_path / "half done"
    with project.clone() as clone:
        refusal = project.run("fault", "add", clone.name, "latency", "workload -> stock", "delay=soon", code=2)
        assert "'soon'" in refusal.stderr
        assert project.json("fault", "ls", clone.name)["faults"] == []
        settings = [f"run=touch '{left}'; exit 7", f"undo=mv '{left}' '{tmp_path}/undone'"]
        failure = project.run("fault", "add", clone.name, "command", "stock", *settings, code=5)
        assert "7" in failure.stderr
        project.run("fault", "rm", clone.name)
        assert (left.exists(), (tmp_path / "undone").exists(), status(clone.url("stock"))) == (False, True, 200)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL], ids=lambda number: number.name)
@pytest.mark.parametrize(
    "workload",
    [
        pytest.param({"target": "web", "duration": "5m"}, id="requests"),
        pytest.param({"command": "cd $ENVCLONE_HOME; sleep 300"}, id="a command", marks=pytest.mark.soak),
    ],
)
def test_every_exit_path_undoes_its_faults(project, home, tmp_path, number, workload):
    """chaostoolkit/chaostoolkit#176: an interruption skipped the rollback."""
    project.service("web")
    log = tmp_path / "outside the clone"
    command = {"kind": "command", "target": "web", "run": f"echo run >>'{log}'", "undo": f"echo undo >>'{log}'"}
    project.experiment(workload=workload, faults=[command, {"kind": "pause", "target": "web"}])
    with project.start("trial") as trial:
        try:
            assert eventually(lambda: paused(home) and log.exists())
            assert project.json("journal")["trials"] == []
        finally:
            trial.send_signal(number)
        assert "Traceback" not in trial.communicate()[1]
    assert eventually(lambda: not leftovers(home))
    assert log.read_text().split() == ["run", "undo"]
    assert [(past.verdict, "halted" in past.reason) for past in project.load().journal()] == [("invalid", True)]


@pytest.mark.parametrize("victim", ["the program", "the keeper"])
def test_a_target_is_an_explicit_list_and_faults_end_when_their_controller_dies(project, home, victim):
    """alexei-led/pumba#147: a delay hit an unintended container, and survived `kill -9`."""
    for name in ("stock", "stock-2", "livestock"):
        project.service(name)
    options = {"cwd": project.root, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", CONTROLLER], **options) as program:
        try:
            assert list(map(status, program.stdout.readline().split())) == [503, 200, 200]
            assert len(paused(home)) == 1
            psutil.Process(program.pid if victim == "the program" else keeper_and_warden(home)[0]).kill()
            assert eventually(lambda: not leftovers(home))
        finally:
            program.kill()
