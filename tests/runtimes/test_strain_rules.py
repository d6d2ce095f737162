"""What is refused before anything starts, and the settings that limits come to."""

from types import SimpleNamespace

import pytest

import envclone
from envclone.cloud.rotation import rotated
from envclone.runtimes.docker.limits import cpu_settings, memory_settings
from envclone.runtimes.protocol import FaultError

REFUSALS = {
    "no share at all": ("cpu app", {"share": "0%"}, "below the least share"),
    "more than a core": ("cpu app", {"share": "200%"}, "is not a share"),
    "a share that it never had": ("cpu small", {"share": "50%"}, "already has only 25%"),
    "a size with no unit": ("memory app", {"limit": 64}, "from 6MiB"),
    "memory that it never had": ("memory small", {"limit": "1GiB"}, "already limited to 32MiB"),
    "a way up": ("corrupt app", {"path": "a/../../b"}, "without `..`"),
    "a path of the host": ("corrupt app", {"path": "/nowhere/x"}, "a path of this machine"),
    "a reference in a path": ("disk-full app", {"path": "${env.HOME}/x"}, "holds no other reference"),
    "no data": ("corrupt bare", {}, "has no data to damage"),
    "an external volume": ("corrupt small", {"path": "/shared/x"}, "external volume 'theirs'"),
    "shared processes": ("disk-full guest", {}, "remove `pid:`"),
    "no secret": ("rotate bare", {}, "has no secret to rotate"),
    "which secret": ("rotate app", {}, "one of: KEY, TOKEN"),
    "an unknown secret": ("rotate app", {"secret": "KYE"}, "has no secret 'KYE'"),
    "one replica's secret": ("rotate app/1", {"secret": "KEY"}, "share their secrets"),
    "a password that is read once": ("rotate pg", {}, "$ENVCLONE_NEW_SECRET"),
    "no command": ("command app", {}, "'run' is missing"),
    "an unknown reference": ("command app", {"run": "echo ${self.dta}"}, "${self.dta}"),
    "what it does not consume": ("command bare", {"run": "true", "undo": "echo ${app.secrets.KEY}"}, "not consume"),
    "too long a wait": ("command app", {"run": "true", "timeout": "1h"}, "over the limit"),
}


@pytest.fixture
def refusals(project):
    small = {"image": "a", "cpus": 0.25, "mem_limit": "32m", "volumes": ["theirs:/shared"]}
    services = {"small": small, "guest": {"image": "a", "pid": "service:small"}}
    project.write("compose.yaml", {"services": services, "volumes": {"theirs": {"external": True}}})
    project.write("envclone.yaml", {"policy": {"grant": {"small": ["external"]}}})
    run = {"command": "serve ${self.data}", "runtime": "process", "secrets": ["KEY", "TOKEN"], "replicas": 2}
    project.contract("app", source=False, run=run)
    project.contract("bare", source=False, run={"command": "serve", "runtime": "process"})
    project.contract("pg", source=False, run={"image": "postgres", "secrets": ["POSTGRES_PASSWORD"]})
    return project


def experiment(project, name, what, settings):
    kind, target = what.split()
    fault = {"kind": kind, "target": target, **settings}
    return project.experiment(name, workload={"command": "true"}, faults=[fault], expect=["exit == 0"])


def test_check_refuses_with_the_line_and_the_remedy(refusals):
    files = {
        experiment(refusals, f"e{n}", what, keys): words for n, (what, keys, words) in enumerate(REFUSALS.values())
    }
    problems = {problem["file"]: problem for problem in refusals.json("check", code=2)["problems"]}
    assert {file: problems.get(file) for file, words in files.items() if words not in str(problems.get(file))} == {}
    assert all(problems[file]["line"] for file in files)


def test_a_process_has_no_full_disk_off_linux(refusals, monkeypatch):
    loaded, file = refusals.load(), experiment(refusals, "it", "disk-full app", {})
    monkeypatch.setattr("envclone.graph.strains.sys", SimpleNamespace(platform="darwin"))
    with pytest.raises(envclone.InputError, match="only on Linux; use `--runtime docker`"):
        loaded.trial(file)


def test_a_process_has_no_full_disk_where_yama_forbids_tracing(refusals, monkeypatch, tmp_path):
    loaded, file = refusals.load(), experiment(refusals, "it", "disk-full app", {})
    (scope := tmp_path / "scope").write_text("3\n")
    monkeypatch.setattr("envclone.graph.strains.sys", SimpleNamespace(platform="linux"))
    monkeypatch.setattr("envclone.graph.strains.PTRACE_SCOPE", scope)
    with pytest.raises(envclone.InputError, match="ptrace_scope is 0, and here it is 3; use `--runtime docker`"):
        loaded.trial(file)


def test_limits_go_back_to_what_the_container_had():
    assert cpu_settings({}, None)["CpuQuota"] == -1
    assert [cpu_settings({"cpus": 0.5}, share) for share in (0.1, None)] == [{"NanoCpus": n * 10**8} for n in (1, 5)]
    assert memory_settings({}, None, 1 << 30) == {"Memory": 1 << 30, "MemorySwap": 2 << 30, "MemoryReservation": 0}
    assert memory_settings({"mem_limit": 1 << 25}, None, 1 << 30)["Memory"] == 1 << 25
    with pytest.raises(FaultError, match="smaller `limit`"):
        memory_settings({}, 1 << 31, 1 << 30)


@pytest.mark.parametrize(
    ("current", "expected"),
    [("old", "new"), ("12", "new"), ('{"key": "old"}', '{"key": "new"}'), ('{"host": "a", "port": 1}', None)],
)
def test_what_a_rotation_replaces(current, expected):
    assert rotated(current, "new") == expected
