"""`envclone fault`, on a clone from `up`."""

import shutil

import httpx
import pytest

from envclone.load.assignments import read_assignments
from envclone.model.errors import InputError
from tests.support.leaks import eventually


def up(project, *options):
    services = project.json("up", "--name", "mine", *options)["services"]
    return {name: about["endpoints"]["api"] for name, about in services.items()}


def test_a_fault_is_added_listed_and_lifted_whatever_became_of_the_files(project):
    project.service("stock")
    project.service("orders", calls="stock")
    project.service("other")
    urls = up(project, "orders")
    project.write("contracts/stock.yaml", "service: [")

    words = ("respond", "orders -> stock", "status=200", "json={left: 0}", "match.path=/echo*")
    added = project.json("fault", "add", "mine", *words)
    assert httpx.get(urls["orders"] + "/call?path=/echo").json()["next"] == {"left": 0}
    assert "pid" in httpx.get(urls["orders"] + "/call?path=/").json()["next"]
    (listed,) = project.json("fault", "ls", "mine")["faults"]
    assert listed == added | {"fired": 1, "seconds_left": listed["seconds_left"]}
    assert (listed["state"], listed["settings"]["duration"]) == ("active", 300)
    assert 0 < listed["seconds_left"] < 300
    assert "running, 1 fault" in project.run("ls").stdout

    refusal = project.run("fault", "add", "mine", "kill", "other", code=2).stderr
    assert "'other' is not a service of this clone" in refusal
    assert "has had no fault '7'" in project.run("fault", "rm", "mine", "7", code=2).stderr

    assert [fault["state"] for fault in project.json("fault", "rm", "mine")["faults"]] == ["ended"]
    assert "pid" in httpx.get(urls["orders"] + "/call?path=/echo").json()["next"]
    assert "ended" in project.run("fault", "rm", "mine", added["id"]).stdout


@pytest.mark.soak
def test_a_fault_expires_and_its_clone_needs_no_project(project, tmp_path):
    project.service("web")
    url = up(project)["web"]
    shutil.rmtree(project.root)
    project.run("fault", "add", "mine", "error", "workload -> web", "duration=3s", "after=1s", cwd=tmp_path)
    for status in (503, 200):
        assert eventually(lambda wanted=status: httpx.get(url).status_code == wanted)
    assert project.json("fault", "ls", "mine", cwd=tmp_path) == {"faults": []}
    assert project.json("fault", "ls", "mine", "--all", cwd=tmp_path)["faults"][0]["state"] == "ended"


@pytest.mark.soak
def test_targets_are_those_of_the_version_that_runs(project):
    project.service("web", run={"replicas": 2})
    project.git("init", "-q")
    project.git("add", ".")
    project.git("commit", "-qm", "Two replicas")
    project.service("web")
    up(project, "--with", "web@HEAD")
    assert project.json("fault", "add", "mine", "pause", "web/2")["fired"] == 1


@pytest.mark.soak
def test_a_fault_that_fails_says_so_and_can_be_removed(project, tmp_path):
    project.service("web")
    up(project)
    add, sign = ("fault", "add", "mine", "command", "web"), tmp_path / "undone"
    assert "the fault command on web failed" in project.run(*add, "run=exit 3", code=5).stderr
    project.run("fault", "rm", "mine", "1")

    project.run(*add, "run=true", "undo=exit 7")
    assert "could not be lifted" in project.run("fault", "rm", "mine", code=5).stderr
    assert project.json("ls")["clones"][0]["faults"] == 1
    assert project.json("fault", "rm", "mine", "2")["faults"][0]["state"] == "failed"

    project.run(*add, "run=true", f"undo=[touch, '{sign}']")
    project.run("down", "mine")
    assert sign.exists()


@pytest.mark.soak
def test_the_policy_has_its_say(project):
    project.service("web")
    project.write("envclone.yaml", {"policy": {"limits": {"duration": "1m"}}})
    up(project)
    project.run("fault", "add", "mine", "pause", "web", "duration=2m", code=4)
    assert project.json("fault", "add", "mine", "pause", "web")["settings"] == {"duration": 60}


@pytest.mark.soak
def test_faults_on_containers(project, images, docker_api):
    command = ["python3", "-m", "http.server", "8000"]
    project.contract(
        "web", run={"image": images.python, "command": command}, provides={"api": {"protocol": "http", "port": 8000}}
    )
    url = up(project, "--runtime", "docker")["web"]
    project.run("fault", "add", "mine", "error", "workload -> web", "status=418")
    project.run("fault", "add", "mine", "kill", "web")
    assert httpx.get(url).status_code == 418
    project.run("fault", "rm", "mine", "1")
    with pytest.raises(httpx.TransportError):
        httpx.get(url)
    assert [fault["kind"] for fault in project.json("halt")["lifted"]] == ["kill"]
    project.run("exec", "mine", "web", "--", "python3", "-c", "")


def test_kinds_are_listed_outside_a_project(project):
    kinds = {kind["name"]: kind for kind in project.json("fault", "kinds")["kinds"]}
    assert kinds["latency"]["settings"] == [
        {"name": "delay", "type": "duration", "required": True, "default": None},
        {"name": "jitter", "type": "duration", "required": False, "default": 0},
    ]
    assert [kinds["restart"][key] for key in ("target", "colour", "origin")] == ["service", "green", "envclone"]


READ = {
    "scalars as in YAML": (["first=2", "delay=2s", "x=true"], {"first": 2, "delay": "2s", "x": True}),
    "a dot goes down": (["match.path=*", "match.method=GET"], {"match": {"path": "*", "method": "GET"}}),
    "collections": (['json={"a": [1]}', "run=[a, b]"], {"json": {"a": [1]}, "run": ["a", "b"]}),
    "text stays whole": (["run=echo a: b # c=d", 'n="1"'], {"run": "echo a: b # c=d", "n": "1"}),
}
REFUSED = {
    "no value": (["delay="], "write KEY=VALUE"),
    "a target without quotes": (["stock"], "put quotes around a target"),
    "twice": (["a=1", "a=2"], "given twice"),
    "a value and a part of it": (["match=1", "match.path=/"], "given twice"),
    "not YAML": (["json={a"], "^json: "),
    "not UTF-8": (["a=\udcff"], "not UTF-8"),
}


@pytest.mark.parametrize(("words", "settings"), READ.values(), ids=READ.keys())
def test_settings_are_read(words, settings):
    assert read_assignments(words) == settings


@pytest.mark.parametrize(("words", "message"), REFUSED.values(), ids=REFUSED.keys())
def test_settings_are_refused(words, message):
    with pytest.raises(InputError, match=message):
        read_assignments(words)
