"""An API server that is busy, forgetful or cut off."""

import json
import os
import socket
import sys
import threading
from contextlib import suppress

import pytest

from envclone.clones.live import LiveClone
from envclone.model.errors import CloneError
from tests.runtimes.kubernetes.api_front import in_front_of
from tests.runtimes.kubernetes.rig import agent, call_stock, pair
from tests.support.agents import ask
from tests.support.cluster import thing
from tests.support.docker import Images
from tests.support.leaks import eventually

pytestmark = pytest.mark.soak
COUNTING = "import itertools, time\nfor n in itertools.count(): print(n, flush=True); time.sleep(0.01)"


def cut(cluster):
    for connection in list(cluster.connections):
        with suppress(OSError):
            connection.shutdown(socket.SHUT_RDWR)


def test_a_third_of_all_calls_are_turned_away_and_watches_expire(project, cluster, monkeypatch):
    pair(project)
    with in_front_of(cluster, monkeypatch, busy_share=1 / 3) as front, project.clone() as clone:
        for _ in range(2):
            lists, before = front.seen["lists"], ask(clone.url("stock"), "about")["life"]
            front.expire_watches()
            with clone.fault("kill", "stock"):
                assert call_stock(clone) is None
            assert (call_stock(clone), ask(clone.url("stock"), "about")["life"] != before) == (200, True)
            assert eventually(lambda lists=lists: front.seen["lists"] > lists), "it has had to list afresh"
    assert front.seen["429"] > 5


def test_a_stalled_watch_hides_no_crash(project, cluster, monkeypatch, home):
    command = "until [ -e /tmp/end ]; do sleep 0.1; done; sleep 0.5; exit 7"
    project.contract("stock", source=False, run={"image": Images.python, "command": command})
    with in_front_of(cluster, monkeypatch, busy_share=0) as front, project.clone() as clone:
        front.stall_watches()
        assert eventually(lambda: front.seen["stalled"])
        assert clone._live.crashes() == []
        project.run("exec", clone.name, "stock", "--", "touch", "/tmp/end")
        (namespace,) = cluster.namespaces_of(home)
        assert eventually(lambda: cluster.get("pods", "-n", namespace, "--field-selector=status.phase=Failed"))
        assert [(name, "exited with code 7" in crash.message) for name, crash in clone._live.crashes()] == [
            ("stock", True)
        ]
        front.refuses_lists = True
        with pytest.raises(CloneError, match="cannot be told whether the clone's services still run"):
            clone._live.crashes()
        assert "warning: it cannot be told" in project.run("logs", clone.name).stderr


def test_cut_connections_lose_no_endpoint_no_fault_and_no_line_of_a_log(project, cluster):
    pair(project)
    project.contract("counter", source=False, run={"image": Images.python, "command": ["python3", "-c", COUNTING]})
    with project.clone() as clone:
        address = clone.url("stock").removeprefix("http://").split(":")
        with socket.create_connection((address[0], int(address[1])), 30) as kept:
            for _ in range(3):
                cut(cluster)
                kept.sendall(b"GET / HTTP/1.1\r\n\r\n")
                reply = b""
                while not reply.endswith(b"}"):
                    reply += kept.recv(1000) or pytest.fail("the connection has ended")
        with clone.fault("pause", "stock"):
            cut(cluster)
            assert ask(clone.url("orders"), "fetch", url="http://stock:8000/", timeout=3) == {"error": "TimeoutError"}
        assert call_stock(clone) == 200
        so_far = len(clone.logs("counter").split())
        assert eventually(lambda: len(clone.logs("counter").split()) > so_far + 100)
        lines = clone.logs("counter").split()
        assert lines == [str(number) for number in range(len(lines))]


def test_a_login_program_gets_the_callers_variables_and_services_do_not(project, cluster, monkeypatch):
    agent(project, "web", {"runtime": "process", "image": None})
    version = "client.authentication.k8s.io/v1"
    answer = json.dumps({"apiVersion": version, "kind": "ExecCredential", "status": {"token": "%s"}})
    code = f"import os; print({answer!r} % os.environ['MY_LOGIN'])"
    user = {"exec": {"apiVersion": version, "command": sys.executable, "args": ["-c", code]}}
    monkeypatch.setenv("KUBECONFIG", cluster.kubeconfig("with a program", cluster.server, user))
    assert "cannot log in to the cluster" in project.json("up", code=5)["error"]["message"]
    monkeypatch.setenv("MY_LOGIN", cluster.token)
    with project.clone() as clone:
        assert cluster.token not in json.dumps(ask(clone.url("web"), "about"))


def test_a_token_that_has_ended_is_read_again(project, cluster, monkeypatch, tmp_path):
    pair(project)
    account = thing("v1", "ServiceAccount", "leaver")
    binding = ["clusterrolebinding", f"leaver-{os.urandom(4).hex()}"]
    cluster.apply(account)
    cluster.kubectl("create", *binding, "--clusterrole=envclone", "--serviceaccount=default:leaver")
    (file := tmp_path / "token").write_text(first := cluster.kubectl("create", "token", "leaver").strip())
    monkeypatch.setenv("KUBECONFIG", cluster.kubeconfig("rotating", cluster.server, {"tokenFile": str(file)}))
    with project.clone() as clone:
        file.write_text(cluster.token)
        cluster.kubectl("delete", "serviceaccount/leaver", "/".join(binding))
        review = json.dumps(thing("authentication.k8s.io/v1", "TokenReview", "", spec={"token": first}))
        is_good = ("create", "--validate=false", "-f", "-", "-o", "jsonpath={.status.authenticated}")
        assert eventually(lambda: cluster.kubectl(*is_good, given=review) != "true", 60)
        with clone.fault("kill", "stock"):
            assert call_stock(clone) is None
        assert call_stock(clone) == 200


def test_a_fault_that_a_stalled_line_has_cut_short_proves_nothing(project, cluster):
    agent(project, "web")
    experiment = project.experiment(
        workload={"target": "web.api", "rate": "20/s", "count": 160},
        faults=[{"kind": "error", "target": "workload -> web", "after": "2s", "duration": "3s"}],
        expect=["failed < 30"],
    )
    add_faults = LiveClone.add_faults

    def add_and_stall(clone, *arguments, **options):
        added = add_faults(clone, *arguments, **options)
        threading.Timer(1.5, cluster.is_flowing.clear).start()
        threading.Timer(4.5, cluster.is_flowing.set).start()
        return added

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(LiveClone, "add_faults", add_and_stall)
        result = project.load().trial(experiment)
    assert (result.verdict, "late, since the cluster was slow to reach" in result.reason) == ("invalid", True), (
        result.reason
    )


def test_a_limit_outlasts_a_cut_and_can_still_be_lifted(project, cluster):
    agent(project, "web")
    with project.clone() as clone:
        with clone.fault("cpu", "web", share="1%") as fault:
            cut(cluster)
            assert eventually(lambda: ask(clone.url("web"), "about") and fault.fired)
        minders = "cat /proc/[0-9]*/cmdline | tr '\\0' '\\n' | grep -cx 'exec(_[c])'"
        assert project.run("exec", clone.name, "web", "--", "sh", "-c", minders).stdout == "2\n", "one, and its parent"
