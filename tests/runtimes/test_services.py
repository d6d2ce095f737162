"""What a service is given, and how it starts."""

import json
import socket
import sys
from pathlib import Path
from urllib.parse import urlsplit

import httpx
import pytest

import envclone
from envclone.runtimes.process import ports

SERVE = f"exec '{sys.executable}' -S service.py"
LISTEN_ELSEWHERE = (
    "import socket, time; s = socket.create_server(('127.0.0.1', {})); print('on my own'); time.sleep(99)"
)
FAILURES = {
    "it goes into the background": ({"command": "sleep 99 &"}, "must stay in the foreground"),
    "there is no such program": ({"command": ["no-such-program"]}, "no program 'no-such-program' on PATH"),
    "it never listens": ({"command": "sleep 99", "ready_within": "300ms"}, "not ready after 300ms: nothing listens"),
    "it ignores $PORT": (
        {"command": [sys.executable, "-c", LISTEN_ELSEWHERE.format(0)]},
        r"ignores \$PORT.*\n.*my own",
    ),
    "its setup fails": ({"setup": "echo no compiler; exit 7"}, r"setup, which exited with code 7.*\n.*no compiler"),
}


def about(clone, service="web"):
    return httpx.get(clone.url(service) + "/about").json()


def test_the_environment_holds_only_what_was_asked_for(project, monkeypatch, home):
    monkeypatch.setenv("ASKED", "a b; $(c)")
    monkeypatch.setenv("UNASKED", "x")
    monkeypatch.setenv("LANG", "C.UTF-8")
    project.service("web", run={"command": SERVE + " ${env.ASKED} $PORT", "env": {"DATA": "${self.data}"}})
    with project.clone() as clone:
        seen = about(clone)
        assert all(Path(seen["env"][name]).is_dir() for name in ("HOME", "TMPDIR", "DATA"))
    assert seen["argv"] == ["a b; $(c)", seen["env"]["PORT"]]
    assert seen["env"]["LANG"] == "C.UTF-8"
    assert not {"UNASKED", "ASKED", "AWS_ACCESS_KEY_ID", "ENVCLONE_HOME"} & seen["env"].keys()
    assert all(path.startswith(str(home)) for path in (seen["cwd"], *map(seen["env"].get, ("HOME", "TMPDIR", "DATA"))))


def test_an_unset_variable_is_bad_input(project):
    project.service("web", run={"env": {"A": "${env.NOT_SET_ANYWHERE}"}})
    with pytest.raises(envclone.InputError, match=r"web\.yaml:\d+: .*NOT_SET_ANYWHERE is not set"):
        project.clone()


def test_python_is_found_when_path_has_none(project, monkeypatch, tmp_path):
    project.service("web", run={"command": ["python", "service.py"]})
    monkeypatch.setenv("PATH", str(tmp_path))
    with project.clone() as clone:
        assert about(clone)["ok"]


@pytest.mark.parametrize(("run", "message"), FAILURES.values(), ids=FAILURES)
def test_a_failed_start_says_why(project, run, message):
    project.service("web", run=run)
    project.service("bystander")
    with pytest.raises(envclone.CloneError, match=message) as raised:
        project.clone()
    assert raised.value.problems[0].file == "contracts/web.yaml"


def test_listening_on_the_declared_port_is_ignoring_the_given_one(project):
    fixed = ports.PortLeases().take()
    command = [sys.executable, "-c", LISTEN_ELSEWHERE.format(fixed)]
    project.service("web", run={"command": command}, provides={"api": {"port": fixed}})
    with pytest.raises(envclone.CloneError, match=f"it listens on {fixed} and not on"):
        project.clone()


def test_a_worker_with_no_port_that_dies_fails_the_clone(project):
    project.contract("worker", run={"command": "echo no such module; exit 1"})
    with pytest.raises(envclone.CloneError, match="no such module"):
        project.clone()


def test_a_service_that_dies_while_another_starts_fails_the_clone(project):
    project.contract("worker", run={"command": "sleep 1; echo gone; exit 2"})
    project.service("slow", run={"command": "sleep 50"})
    with pytest.raises(envclone.CloneError, match="worker exited with code 2"):
        project.clone()


@pytest.mark.soak
def test_a_ready_path_that_fails_is_named(project):
    project.service("web", run={"ready_within": "3s"}, provides={"api": {"ready": "/?status=503"}})
    with pytest.raises(envclone.CloneError, match=r"GET /\?status=503 answered 503"):
        project.clone()


def test_a_caller_is_held_until_its_callee_is_first_ready(project):
    fetch = "import os, urllib.request as u; print('got', u.urlopen(os.environ['NEXT_URL']).status)"
    project.service("slow", run={"command": f"sleep 1; {SERVE}"})
    project.service("eager", calls="slow", run={"command": [sys.executable, "-c", fetch], "job": True}, provides={})
    with project.clone() as clone:
        assert clone.logs("eager") == "got 200\n"


def test_services_may_need_each_other(project):
    project.service("a", calls="b")
    project.service("b", calls="a")
    with project.clone("a") as clone:
        assert httpx.get(clone.url("a") + "/call?path=/call").json()["next"]["next"]["pid"] == about(clone, "a")["pid"]


def test_a_job_ends_before_its_consumer_starts(project):
    job = {"command": "sleep 0.5; echo done > ${self.data}/state", "job": True}
    project.contract("migrate", run=job, provides={"state": {"value": "${self.data}/state"}})
    project.service("web", run={"command": SERVE + ' "$(cat "$STATE")"'}, consumes={"migrate.state": {"env": "STATE"}})
    with project.clone("web") as clone:
        assert about(clone)["argv"] == ["done"]


def test_replicas_share_the_traffic_and_the_data(project):
    project.service("web", run={"replicas": 3, "env": {"DATA": "${self.data}"}})
    with project.clone() as clone:
        seen = [about(clone)["env"] for _ in range(6)]
    assert sorted(env["ENVCLONE_REPLICA"] for env in seen) == list("112233")
    assert [len({env[name] for env in seen}) for name in ("PORT", "TMPDIR", "DATA")] == [3, 3, 1]


def test_like_borrows_source_settings_secrets_and_wiring(project):
    project.service("stock")
    project.contract("migrate", run={"like": "web", "command": "test -f service.py", "job": True})
    uses = {"stock.api": {"env": "NEXT_URL"}, "migrate": {}}
    project.service("web", run={"secrets": ["KEY"], "env": {"A": "1", "B": "1"}}, consumes=uses)
    project.contract("twin", run={"like": "web", "env": {"B": "2"}}, provides={"api": {"ready": "/"}})
    with project.clone() as clone:
        web, twin = about(clone)["env"], about(clone, "twin")["env"]
        assert httpx.get(clone.url("twin") + "/call").status_code == 200
    assert (twin["A"], twin["B"], twin["KEY"]) == ("1", "2", web["KEY"])
    assert twin["NEXT_URL"] != web["NEXT_URL"]


def test_secrets_are_fresh_shared_with_consumers_and_masked(project, monkeypatch, home):
    monkeypatch.setenv("API_TOKEN", "real-token")
    dsn = {"value": "db://${self.secrets.PASSWORD}@${self.api.host}:${self.api.port}"}
    project.service("db", run={"secrets": ["PASSWORD"]}, provides={"api": {"ready": "/"}, "dsn": dsn})
    project.service(
        "web", run={"env": {"SAY": "${db.secrets.PASSWORD} ${env.API_TOKEN}"}}, consumes={"db.dsn": {"env": "DSN"}}
    )
    with project.clone() as clone, project.clone() as other:
        db, dsn = about(clone, "db")["env"], urlsplit(about(clone)["env"]["DSN"])
        assert dsn.username == db["PASSWORD"] != about(other, "db")["env"]["PASSWORD"]
        assert dsn.port != int(db["PORT"]), "an address in a value must lead through the hub"
        assert httpx.get(f"http://{dsn.hostname}:{dsn.port}").json()["ok"]
        assert clone.logs("web") == "listening *** ***\n"
        stored = (
            b"".join(path.read_bytes() for path in home.glob("ledger*")) + json.dumps(project.json("config")).encode()
        )
    assert db["PASSWORD"].encode() not in stored
    assert b"real-token" not in stored


def test_a_public_url_needs_no_edge(project):
    project.service("front", calls="api")
    project.service("api", run={"env": {"ORIGIN": "${front.api.public_url}"}})
    with project.clone("front") as clone, project.clone("api") as alone:
        assert about(clone, "api")["env"]["ORIGIN"] == clone.url("front")
        assert about(alone, "api")["env"]["ORIGIN"].startswith("http://127.0.0.1:")


def test_a_port_that_is_leased_or_in_use_is_not_given_again(monkeypatch):
    leases = ports.PortLeases()
    leased = leases.take()
    with socket.create_server(("127.0.0.1", 0)) as server:
        monkeypatch.setattr(ports, "LEASED_PORTS", [leased, server.getsockname()[1]])
        with pytest.raises(envclone.CloneError, match="no free port"):
            ports.PortLeases().take()
