"""A renewed clone shows nothing of what went before."""

import json
import os
import shlex
import shutil
import socket
import sys
from contextlib import suppress
from dataclasses import replace
from urllib.parse import urlsplit
from urllib.request import urlopen

import httpx
import psutil
import pytest

from envclone.clones.renewal import can_become, require_copyable, require_renewable
from envclone.graph.plan import StackPlan
from envclone.ledger.clones import CloneLedger
from envclone.model.errors import CloneError, InputError
from envclone.runtimes.process.identity import pid_of
from tests.clones.renewal.rig import add_shell, fault, pid, plan_fault, plan_of, sh
from tests.clones.test_lifetime import DAEMON, linux_only
from tests.support.leaks import eventually, is_alive

PLACES = '"$DATA" "$HOME" "$TMPDIR" .'
TINY = r"""
import _socket, posix
server = _socket.socket()
server.setsockopt(_socket.SOL_SOCKET, _socket.SO_REUSEADDR, 1)
server.bind(("127.0.0.1", int(posix.environ[b"PORT"])))
server.listen()
while True:
    connection, _ = server._accept()
    posix.read(connection, 4096)
    posix.write(connection, b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\nConnection: close\r\n\r\n")
    posix.close(connection)
"""


def test_no_file_process_log_or_count_is_left(project, start):
    add_shell(project, "web")
    project.write("web/page", "as written")
    clone = start()
    url, before, files = clone.lookup("web.api.url"), pid(clone, "web"), sh(clone, "web", f"find {PLACES} | sort")
    sh(clone, "web", f'for each in {PLACES}; do mkdir -p "$each/ro/x"; chmod 500 "$each/ro"; done')
    child = int(sh(clone, "web", "sleep 120 >/dev/null 2>&1 & echo $!"))
    clone.renew(None)
    assert (clone.calls(), clone.operations(), list(clone.logs([], None, follow=False))) == ({}, {}, [])
    assert not is_alive(before)
    assert not is_alive(child)
    assert clone.lookup("web.api.url") == url
    assert sh(clone, "web", f"find {PLACES} | sort") == files
    for harm in ("echo as harmed > page", "rm page", "chmod 0 page", "rm page; mkdir page"):
        sh(clone, "web", harm)
        clone.renew(None)
        assert sh(clone, "web", "test -r page && cat page") == "as written"


@pytest.mark.soak
@linux_only
def test_a_daemon_cannot_hide_and_no_service_is_kept_beside_one(project, start):
    add_shell(project, "web", stateless=True)
    clone = start()
    before = pid(clone, "web")
    sh(clone, "web", shlex.join([sys.executable, "-c", DAEMON]))
    warden = psutil.Process(pid_of(clone.record.keeper)).parent()
    assert eventually(lambda: any(child.name() == "sleep" for child in warden.children()))
    daemon = next(child.pid for child in warden.children() if child.name() == "sleep")
    clone.renew(None, keep_stateless=True)
    assert not is_alive(daemon)
    assert pid(clone, "web") != before


def test_faults_connections_and_rotated_secrets_are_gone(project, start):
    add_shell(project, "web", secrets=["KEY"])
    clone = start()
    key = sh(clone, "web", "echo $KEY")
    clone.lift_faults([fault(clone, project.root, "rotate", "web", secret="KEY")])
    clone.wait_until_settled()
    assert sh(clone, "web", "echo $KEY") != key
    fault(clone, project.root, "cpu", "web", share="1%")
    fault(clone, project.root, "pause", "web")
    old = fault(clone, project.root, "blackhole", "workload -> web")
    address = urlsplit(clone.lookup("web.api.url"))
    with socket.create_connection((address.hostname, address.port), 30) as held:
        held.sendall(b'POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 17\r\n\r\ntouch "$DATA/old"')
        assert eventually(lambda: clone.faults([old])[0].state.fired)
        clone.renew(None)
        with suppress(ConnectionResetError):
            assert held.recv(100) == b""
    assert clone.faults() == []
    assert clone.lookup("web.secrets.KEY") == sh(clone, "web", 'echo $KEY; ls "$DATA"') == key
    assert clone.redact(key) == "***"
    assert fault(clone, project.root, "refuse", "workload -> web") != old


@pytest.mark.soak
def test_a_command_fault_is_undone_first(project, start, tmp_path):
    add_shell(project, "web")
    clone, sign = start(), tmp_path / "sign"
    fault(clone, project.root, "command", "web", run=["touch", str(sign)], undo=["rm", str(sign)])
    assert sign.exists()
    clone.renew(None)
    assert not sign.exists()


def test_what_is_recorded_is_the_new_plans_and_new(project, start):
    project.service("web")
    recorded = (("workload", "web.api"),)
    clone = start(recorded=recorded)
    httpx.get(clone.lookup("web.api.url") + "/first")
    clone.end_recording()
    clone.renew(None)
    httpx.get(clone.lookup("web.api.url") + "/second")
    clone.end_recording()
    assert len(clone.take_recording().records) == 1
    clone.renew(None, plan_of(project.root))
    httpx.get(clone.lookup("web.api.url"))
    assert not clone.take_recording().records


def test_a_reset_keeps_the_code_and_a_new_plan_brings_its_own(project, start, tmp_path):
    add_shell(project, "web", setup=["cp page built"])
    project.write("web/page", "one")
    clone = start()
    project.write("web/page", "two")
    clone.renew(None)
    assert sh(clone, "web", "cat built") == "one"
    candidate = shutil.copytree(project.root, tmp_path / "candidate")
    clone.renew(None, plan_of(candidate))
    assert sh(clone, "web", "cat built") == "two"
    stamp = (candidate / "web/page").stat()
    (candidate / "web/page").write_text("six")
    os.utime(candidate / "web/page", ns=(stamp.st_atime_ns, stamp.st_mtime_ns))
    clone.renew(None, plan_of(candidate))
    assert sh(clone, "web", "cat built") == "six"


def test_stateless_services_are_kept_only_if_asked_unchanged_and_unharmed(project, start, tmp_path):
    add_shell(project, "web", stateless=True, env={"MODE": "a"})
    add_shell(project, "db")
    clone = start()

    def kept(plan=None, state=None, keep=True):
        before = {name: pid(clone, name) for name in ("web", "db")}
        clone.renew(state, plan, keep_stateless=keep)
        assert clone.calls() == {}
        return [name for name in before if pid(clone, name) == before[name]]

    assert kept() == ["web"]
    assert kept(keep=False) == []
    assert kept(plan_of(shutil.copytree(project.root, tmp_path / "same"))) == ["web"]
    project.write("web/new", "file")
    assert kept(plan_of(project.root)) == []
    add_shell(project, "web", stateless=True, env={"MODE": "b"})
    assert kept(plan_of(project.root)) == []
    assert sh(clone, "web", "echo $MODE") == "b"
    for kind, target in (("pause", "web"), ("reset", "workload -> web")):
        clone.lift_faults([fault(clone, project.root, kind, target)])
        assert kept() == []
    sh(clone, "web", 'touch "$DATA/note"')
    assert kept() == []
    clone.lift_faults([fault(clone, project.root, "pause", "db")])
    assert kept() == ["web"]
    os.kill(pid(clone, "web"), 9)
    assert eventually(lambda: [name for name, _ in clone.crashes()] == ["web"])
    clone.renew(None, keep_stateless=True)
    assert clone.crashes() == []


@pytest.mark.soak
def test_after_a_failed_renewal_it_takes_no_faults_until_the_next(project, start):
    add_shell(project, "web")
    add_shell(project, "slow")
    clone, good = start(), plan_of(project.root)
    add_shell(project, "web", command="echo no good; exit 3")
    add_shell(project, "slow", setup=["sleep 120"])
    with pytest.raises(CloneError, match=r"(?s)web exited with code 3.*no good"):
        clone.renew(None, plan_of(project.root))
    for ask in (clone.crashes, lambda: fault(clone, project.root, "reset", "workload -> web")):
        with pytest.raises(CloneError, match="is not up"):
            ask()
    clone.renew(None, good)
    assert (clone.crashes(), sh(clone, "web", "echo up"), sh(clone, "slow", "echo up")) == ([], "up", "up")
    assert "sleep" not in [each.name() for each in psutil.Process(pid_of(clone.record.keeper)).children(True)]


@pytest.mark.soak
def test_another_shape_is_refused_and_harms_nothing(project, start):
    add_shell(project, "web")
    add_shell(project, "db")
    clone, old = start(), plan_of(project.root)
    before = pid(clone, "web")
    assert can_become(old, replace(old, ttl=5))
    for change in ({"replicas": 2}, {"consumes": {"db.api": {"env": "DB"}}}):
        add_shell(project, "web", **change)
        assert not can_become(old, plan_of(project.root))
        with pytest.raises(InputError, match="cannot change its services"):
            clone.renew(None, plan_of(project.root))
    assert pid(clone, "web") == before


@pytest.mark.soak
def test_logs_are_followed_through_a_renewal(project, start):
    project.service("web", run={"secrets": ["SAY"]})
    clone = start()
    lines = clone.logs([], None, follow=True)
    assert next(lines) == ("web", "listening ***")
    clone.renew(None)
    assert next(lines) == ("web", "listening ***")
    lines.close()


@pytest.mark.soak
def test_a_replayed_third_party_starts_over(project, start):
    entries = [
        {
            "request": {"method": "GET", "url": "https://api.example.test/n", "headers": []},
            "response": {"status": 200, "headers": [], "content": {"text": text}},
        }
        for text in ("first", "second")
    ]
    project.write("api.har", json.dumps({"log": {"entries": entries}}))
    project.contract(
        "api", external={"url": "https://api.example.test", "replay": "api.har"}, provides={"api": {"protocol": "http"}}
    )
    clone = start()
    url = clone.lookup("api.api.url")
    assert [httpx.get(url + "/n").text for _ in entries] == ["first", "second"]
    httpx.get(url + "/unknown")
    assert clone.notices()
    clone.renew(None)
    assert (httpx.get(url + "/n").text, clone.notices()) == ("first", [])


def test_a_stack_is_refused_by_name(project):
    add_shell(project, "infra")
    plan = plan_of(project.root)
    plan = replace(plan, services=(replace(plan.services[0], stack=StackPlan(project.root, {}, {}, ())),))
    assert not can_become(plan, plan)
    for require, verb in ((require_copyable, "copied"), (require_renewable, "reset")):
        with pytest.raises(InputError, match=f"the stack infra cannot be {verb}"):
            require(plan)


@pytest.mark.soak
@pytest.mark.timeout(900)
def test_the_keeper_stays_flat_over_hundreds_of_renewals(project, start):
    project.write("web/run.py", TINY)
    for name, run in (("web", {"secrets": ["KEY"]}), ("db", {"stateless": True})):
        run["command"] = [sys.executable, "-S", "run.py"]
        project.contract(name, source="web", run=run, provides={"api": {"protocol": "http", "ready": "/"}})
    clone, plan = start(), plan_of(project.root, recorded=(("workload", "web.api"),))
    keeper, error = psutil.Process(pid_of(clone.record.keeper)), plan_fault(project.root, "reset", "workload -> web")

    def after(renewals):
        for _ in range(renewals):
            urlopen(clone.lookup("web.api.url")).close()
            clone.add_faults([error], 1)
            clone.renew(None, plan, keep_stateless=True)
        rows = len(CloneLedger(clone.home).resources(clone.record.id))
        return keeper.memory_info().rss, keeper.num_fds(), (rows, len(list(clone.folder.path.rglob("*"))))

    (memory, files, rest), (memory_later, files_later, rest_later) = after(50), after(200)
    assert memory_later - memory < 3 << 20
    assert files_later <= files + 2
    assert rest_later == rest
