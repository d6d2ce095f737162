"""Three branches' jobs at once, on one cloud."""

import json
from contextlib import ExitStack

import pytest

from tests.ci.branches import begin, checkout_of, commit, github, outside_ci, pull_request
from tests.support.leaks import eventually, leftovers
from tests.support.localstack import client_of

# Each clone notes its account, and leaves a queue that no contract names.
PROBE = """
import os, sys, boto3
sqs = boto3.client("sqs")
sqs.create_queue(QueueName="made-by-the-clone")
with open(sys.argv[1], "a") as accounts:
    print(os.environ["AWS_ACCESS_KEY_ID"], file=accounts)
print(len(sqs.list_queues()["QueueUrls"]))
"""


def two_tiers(project):
    """front calls back and tries again once; lone is apart, and has an experiment."""
    project.service(
        "front", calls="back", consumes={"back.api": {"env": "NEXT_URL"}, "back.events": {"expects": "read.json"}}
    )
    events = {"aws": "sqs:queue", "schema": "sent.json"}
    project.service(
        "back", provides={"api": {"protocol": "http", "ready": "/"}, "events": events, "files": {"aws": "s3:bucket"}}
    )
    project.service("lone")
    for name in ("sent.json", "read.json"):
        project.write(name, {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]})
    project.write("front/service.py", retrying(project, 2))
    project.experiment("lone", workload={"target": "lone.api", "count": 2, "request": {"path": "/"}})


def retrying(project, attempts):
    source = (project.root / "back/service.py").read_text().replace("urllib.request.urlopen(", "fetch(")
    fetch = f"""
def fetch(url, timeout, attempts={attempts}):
    try:
        return urllib.request.urlopen(url, timeout=timeout)
    except OSError:
        if attempts == 1:
            raise
        return fetch(url, timeout, attempts - 1)
"""
    return source.replace("SEEN = []\n", f"SEEN = []\n{fetch}")


def held_by(url, account):
    return [
        *client_of(url, "sqs", account).list_queues().get("QueueUrls", ()),
        *client_of(url, "s3", account).list_buckets()["Buckets"],
    ]


@pytest.mark.parametrize("cloud", ["shared_cloud", pytest.param("localstack", marks=pytest.mark.soak)])
@pytest.mark.timeout(600)
def test_three_branches_at_once(project, home, tmp_path, request, cloud):
    url, accounts = request.getfixturevalue(cloud), tmp_path / "accounts"
    two_tiers(project)
    project.write("envclone.yaml", {"name": "tiers", "cloud": url})
    project.write("checks/queues.py", PROBE)
    project.experiment(
        "retry",
        workload={"target": "front.api", "count": 5, "request": {"path": "/call"}},
        faults=[{"kind": "error", "target": "front -> back", "status": 503, "first": 1}],
        probes={"queues": {"command": ["${self.python}", "checks/queues.py", str(accounts)]}},
        expect=["failed == 0", "queues == 2"],
    )
    base = begin(project)
    edits = {
        "contract": ("sent.json", {"type": "object", "properties": {"n": {"type": "string"}}}),
        "resilience": ("front/service.py", retrying(project, 1)),
        "harmless": ("front/service.py", retrying(project, 3)),
    }
    starts = {}
    for name, edit in edits.items():
        project.git("switch", "--quiet", "--create", name, base)
        project.write(*edit)
        head = commit(project)
        checkout = checkout_of(project, head, name)
        starts[name] = checkout, outside_ci() | github(checkout, pull_request(base, head), GITHUB_HEAD_REF=name)
    # No clone can be made without a state folder, so this one must never come to be.
    starts["contract"][1]["ENVCLONE_HOME"] = str(tmp_path / "unused")
    with ExitStack() as stack:
        jobs = {name: stack.enter_context(at.start("ci", "--json", env=env)) for name, (at, env) in starts.items()}
        outputs = {name: job.communicate() for name, job in jobs.items()}
    codes = {name: job.returncode for name, job in jobs.items()}
    assert codes == {"contract": 1, "resilience": 1, "harmless": 0}, outputs
    reports = {name: json.loads(stdout) for name, (stdout, _) in outputs.items()}

    assert {problem["code"] for problem in reports["contract"]["check"]["problems"]} == {"incompatible"}
    assert reports["contract"]["cases"] == []
    assert not (tmp_path / "unused").exists()
    for name, verdict in (("resilience", "refuted"), ("harmless", "held")):
        assert reports[name]["changed"]["services"] == ["front"]
        assert [case["status"] for case in reports[name]["cases"]] == ["skipped", verdict]
        assert reports[name]["cases"][1]["clone"].startswith(f"ci-{name}-")
        assert reports[name]["trials"][0]["measures"]["queues"] == 2

    used = set(accounts.read_text().split())
    assert len(used) == 2
    assert [held_by(url, account) for account in used] == [[], []]
    assert leftovers(home) == []


@pytest.mark.soak
@pytest.mark.timeout(600)
def test_a_cancelled_job_has_emptied_its_account_when_it_exits(project, home, tmp_path, localstack):
    note = tmp_path / "account"
    two_tiers(project)
    project.write("envclone.yaml", {"cloud": localstack})
    command = ["sh", "-c", 'echo "$AWS_ACCESS_KEY_ID" > "$0"; sleep 600', str(note)]
    project.experiment("lone", root=["back"], workload={"command": command}, expect=["exit == 0"])
    with project.start("ci", "--all", env=outside_ci()) as job:
        try:
            account = eventually(lambda: note.exists() and note.read_text().strip(), 240)
            assert len(held_by(localstack, account)) == 2
        finally:
            job.terminate()
        assert job.wait() == 130
        assert (leftovers(home), held_by(localstack, account)) == ([], [])
