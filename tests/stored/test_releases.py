"""What each release stored, opened by this one. If a test fails, teach the code to read it: never write it again."""

import json
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pytest

from envclone.trials.knowledge.terms import fingerprint
from tests.stored.release import Release
from tests.support.leaks import is_whole, leftovers
from tests.support.past import plan_of

VERSIONS = sorted(path.parent.name for path in Path(__file__).parent.glob("*/ledger.sqlite3"))
READ = """
import os, pathlib, boto3
env = os.environ
assert pathlib.Path(env["DATA"], "key").read_text() == env["KEY"]
print(boto3.client("sqs").receive_message(QueueUrl=env["QUEUE"])["Messages"][0]["Body"])
print(boto3.client("s3").get_object(Bucket=env["BUCKET"], Key="k")["Body"].read().decode())
print(boto3.client("dynamodb").get_item(TableName=env["TABLE"], Key={"id": {"S": "a"}})["Item"]["n"]["N"])
print(boto3.client("secretsmanager").get_secret_value(SecretId=env["SECRET"])["SecretString"])
"""


@pytest.fixture(params=VERSIONS)
def release(request, project):
    (release := Release(request.param)).unpack_project(project)
    return release


@pytest.fixture
def ledger(release, project, home):
    """Its dead clones are forgotten afterwards, since one is on an engine that may not be here."""
    release.unpack_ledger(project, home)
    with closing(sqlite3.connect(home / "ledger.sqlite3", isolation_level=None)) as connection:
        yield connection
        connection.executescript("DELETE FROM resources; DELETE FROM clones")


def without_added_keys(found, expected):
    if isinstance(found, dict) and isinstance(expected, dict):
        return {key: without_added_keys(found[key], expected[key]) for key in found if key in expected}
    if isinstance(found, list) and isinstance(expected, list) and len(found) == len(expected):
        return list(map(without_added_keys, found, expected))
    return found


def assert_journal_is_whole(release, project):
    for command, expected in release.expected(project)["journal"].items():
        assert without_added_keys(project.json(*command.split()), expected) == expected, command
    stored = list(map(json.loads, release.export.read_text().splitlines()[1:]))
    exported = list(map(json.loads, project.run("journal", "export").stdout.splitlines()[1:]))
    assert without_added_keys(exported, stored) == stored


def test_the_first_release_stored_one_of_everything():
    entries = list(map(json.loads, Release("0.1.0").export.read_text().splitlines()))
    trials = [entry for entry in entries if "trial" in entry]
    assert {entry["trial"]["verdict"] for entry in trials} == {"held", "refuted", "inconclusive", "invalid"}
    assert {(entry["finished"], "details" in entry) for entry in trials} == {(True, True), (False, False)}
    assert {entry["annotation"]["kind"] for entry in entries if "annotation" in entry} == {"note", "assign", "accept"}
    findings = json.loads(Release("0.1.0").expected_file.read_text())["journal"]["findings"]["findings"]
    assert {finding["status"] for finding in findings} == {"open", "accepted", "fixed"}


def test_its_ledger_gives_the_same_journal_and_findings(release, project, ledger):
    assert_journal_is_whole(release, project)


@pytest.mark.soak
def test_its_export_gives_the_same_journal_and_findings(release, project):
    project.run("journal", "import", release.export)
    assert_journal_is_whole(release, project)


@pytest.mark.soak
def test_its_export_adds_nothing_to_its_ledger(release, project, ledger):
    report = project.json("journal", "import", release.export)
    assert (report["trials"], report["annotations"]) == (0, 0)


def test_its_trials_are_reported_with_their_details(release, project, ledger):
    entries = [entry for entry in map(json.loads, release.export.read_text().splitlines()) if "details" in entry]
    done = project.run("report", *(entry["trial"]["id"] for entry in entries))
    page = (project.root / "envclone-report.html").read_text()
    assert "warning" not in done.stderr
    assert all(entry["trial"]["hypothesis"] in page for entry in entries)
    assert "GET /menu.txt" in page  # From a log, which only the details hold.


def test_its_trials_still_count_for_their_experiments(release, project, ledger):
    for trial in release.expected(project)["journal"]["journal"]["trials"]:
        assert fingerprint(plan_of(project.root, trial["experiment"])) == trial["fingerprint"]
    report = project.json("graduate", "experiments/mended.yaml", code=3)
    assert (len(report["trials"]), [problem["code"] for problem in report["problems"]]) == (3, ["no-fault"])


@pytest.mark.soak
def test_its_approval_is_known(release, project, ledger):
    refusal = project.run("trial", "experiments/red.yaml", "--code", release.expected(project)["approval"], code=4)
    assert "expired" in refusal.stderr


def test_its_dead_clones_are_listed_and_collected(release, project, ledger, home, docker_api):
    if docker_api.base_url != "http+docker://localhost" or not Path("/var/run/docker.sock").exists():
        pytest.skip("one of them was on the engine at /var/run/docker.sock")
    expected = release.expected(project)["ls"]
    assert without_added_keys(project.json("ls"), expected) == expected
    assert project.json("gc")["removed"] == [clone["name"] for clone in expected["clones"]]
    assert (leftovers(home), is_whole(home)) == ([], True)


@pytest.mark.soak
def test_a_clone_starts_from_its_snapshot_of_a_process_and_aws(release, project, home):
    release.unpack_snapshot("process", project, home)
    project.run("up", "--from", "process", "--name", "new")
    found = project.run("exec", "new", "book", "--", sys.executable, "-c", READ).stdout
    assert found.split() == ["queued", "stored", "1.5", "hidden"]


@pytest.mark.soak
def test_a_clone_starts_from_its_snapshot_of_a_container(release, project, home, images, docker_api):
    release.unpack_snapshot("docker", project, home)
    project.run("up", "--from", "docker", "--name", "new")
    assert project.run("exec", "new", "boxed", "--", "sh", "-c", 'cat "$DATA/note"').stdout == "boxed\n"
