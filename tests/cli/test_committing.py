import json
import signal
import socket
import sys
from urllib.parse import urlsplit
from urllib.request import urlopen

import pytest

from envclone.api.requests import read_request
from tests.support.committing import commit, finished_log, git, start_repository
from tests.support.leaks import eventually
from tests.support.projects import ProjectFolder

FILE_SERVER = [sys.executable, "-S", "-m", "http.server", "--bind", "127.0.0.1", "${self.api.port}"]
API = {"api": {"protocol": "http", "ready": "/"}}


def serving(project, name, text, **keys):
    project.write(f"{name}/version", text)
    project.contract(name, **{"source": name, "run": {"command": FILE_SERVER}, "provides": API} | keys)


def url_of(clone, service="web"):
    return clone["services"][service]["endpoints"]["api"]


def version(clone, service="web"):
    with urlopen(url_of(clone, service) + "/version") as reply:
        return reply.read().decode()


def create(project, message="envclone: create"):
    commit(project.root, message)
    (clone,) = project.json("commit")["clones"]
    return clone


@pytest.fixture
def repository(project, monkeypatch):
    serving(project, "web", "one")
    return start_repository(project, monkeypatch)


def test_git_commit_makes_replaces_and_deletes_a_clone_of_the_commit(repository):
    root = repository.root
    repository.run("hook", "install")
    repository.write("web/version", "uncommitted")
    repository.write("contracts/web.yaml", "service: [broken")
    assert "exit code 0" in finished_log(git(root, "commit", "--allow-empty", "-m", "Try\n\nenvclone: create"))
    (clone,) = repository.json("ls")["clones"]
    assert (clone["name"], version(clone)) == ("main", "one")
    assert clone["services"]["web"]["commit"] == repository.git("rev-parse", "HEAD")

    # While a turn ahead of them is held, git returns all the same, and the commits pile up.
    ahead, said = read_request(root, "HEAD").join_queue(), []
    for text in ("two", "three"):
        serving(repository, "web", text)
        said.append(commit(root, "envclone: create"))
    assert version(clone) == "one"
    ahead.end()
    assert all("exit code 0" in finished_log(each) for each in said)
    assert version(clone) == "three"

    said = [commit(root, "envclone: create"), commit(root, "envclone: delete")]
    assert "removed main" in [finished_log(each) for each in said][1]
    assert repository.json("ls")["clones"] == []


def test_a_bad_commit_leaves_the_old_clone(repository):
    clone = create(repository)
    commit(repository.root, "Try\n\nenvclone: create wbe $(touch${IFS}ran)")
    assert ":3: " in repository.run("commit", code=2).stderr
    assert not (repository.root / "ran").exists()
    repository.write("sent.json", {"type": "string"})
    repository.write("read.json", {"type": "integer"})
    serving(repository, "web", "two", provides={"api": API["api"] | {"schema": "sent.json"}})
    repository.contract("reader", consumes={"web.api": {"expects": "read.json"}})
    commit(repository.root, "envclone: create")
    assert repository.json("commit", code=1)["error"]["code"] == "incompatible"
    assert version(clone) == "one"


def test_odmd_takes_from_the_base_what_the_branch_left_alone(repository):
    serving(repository, "db", "one")
    commit(repository.root, "Add db")
    repository.git("branch", "topic")
    serving(repository, "db", "newer")
    commit(repository.root, "Move on")
    repository.git("switch", "topic")
    serving(repository, "web", "mine")
    commit(repository.root, "odmd: create@main")
    repository.git("switch", "main")
    (clone,) = repository.json("commit", "topic")["clones"]
    assert (clone["name"], version(clone), version(clone, "db")) == ("topic", "mine", "newer")
    assert clone["services"]["db"]["commit"] == repository.git("rev-parse", "main")


def test_a_trial_is_the_commits_own(repository, tmp_path):
    workload = {"target": "web.api", "count": 3, "rate": "20/s", "request": {"path": "/version"}}
    file = repository.experiment(workload=workload)
    outside = tmp_path / "outside.yaml"
    outside.write_text((repository.root / file).read_text())
    (repository.root / "link.yaml").symlink_to(outside)
    commit(repository.root, f"envclone: trial {file}")
    commit(repository.root, "envclone: trial link.yaml")
    (repository.root / "web/version").unlink()
    (repository.root / file).unlink()
    assert "out of the commit" in repository.run("commit", code=2).stderr
    (trial,) = repository.json("commit", "HEAD~1")["trials"]
    assert (trial["experiment"], trial["verdict"]) == (file, "held")
    assert [past["id"] for past in repository.json("journal")["trials"]] == [trial["id"]]


def test_which_branch_a_revision_belongs_to(repository):
    repository.git("switch", "-c", "topic")
    commit(repository.root, "Only here")
    only_here = repository.git("rev-parse", "HEAD")
    repository.git("update-ref", "refs/remotes/origin/fix/it", "HEAD")
    expected = {"HEAD": "topic", "HEAD~1": "topic", "main": "main", "origin/fix/it": "fix/it", only_here: "topic"}
    assert {rev: read_request(repository.root, rev).branch for rev in expected} == expected
    repository.git("switch", "--detach", "main")
    assert [read_request(repository.root, rev).branch for rev in ("HEAD", only_here)] == ["HEAD", "topic"]
    assert repository.json("commit")["clones"] == []


@pytest.mark.soak
def test_a_project_in_a_subfolder_of_a_worktree(project, tmp_path, monkeypatch):
    inner = ProjectFolder(project.root / "sub folder")
    serving(inner, "web", "one")
    start_repository(project, monkeypatch)
    inner.run("hook", "install")
    project.git("worktree", "add", "-b", "fix#1", str(tmp_path / "tree"))
    other = ProjectFolder(tmp_path / "tree/sub folder")
    serving(other, "web", "two")
    finished_log(commit(other.root, "envclone: create\nenvclone: create name=extra ttl=5m with=web@main"))
    own, extra = other.json("ls")["clones"]
    assert (own["name"][:7], version(own), extra["name"], version(extra)) == ("fix-1..", "two", "extra", "one")
    assert inner.json("ls")["clones"] == []
    finished_log(commit(other.root, "odmd: delete"))
    assert other.json("ls")["clones"] == []


@pytest.mark.soak
def test_a_commit_that_does_not_start_keeps_the_clone_and_ports_last_unless_taken(repository):
    first = create(repository)
    serving(repository, "web", "two", run={"command": "exit 1", "env": {"DB": "http://localhost:1"}})
    commit(repository.root, "envclone: create")
    told = repository.run("commit", code=5).stderr
    assert "the previous clone main is kept" in told
    assert told.count("warning:") == 1, "a warning may explain why it did not start"
    assert (version(first), len(repository.json("ls")["clones"])) == ("one", 1)
    serving(repository, "web", "three")
    repository.write("envclone.yaml", {"policy": {"limits": {"clones": 1}}})
    assert url_of(create(repository)) == url_of(first)
    repository.run("down", "main")
    with socket.create_server(("127.0.0.1", urlsplit(url_of(first)).port)):
        done = repository.run("commit", "--json")
    assert "web.api has moved" in done.stderr
    assert version(json.loads(done.stdout)["clones"][0]) == "three"


@pytest.mark.soak
@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_ending_a_replacement_early_leaves_only_the_old_clone(repository, tmp_path, ending):
    first, began = create(repository), tmp_path / "began"
    serving(repository, "web", "two", run={"command": f"touch '{began}'; sleep 600"})
    commit(repository.root, "envclone: create")
    with repository.start("commit") as replacing:
        assert eventually(began.exists)
        replacing.send_signal(ending)
        assert replacing.wait(60) == (130 if ending == signal.SIGTERM else -ending)
    assert eventually(lambda: [clone["name"] for clone in repository.json("ls")["clones"]] == ["main"])
    assert version(first) == "one"


@pytest.mark.soak
def test_containers_are_replaced_on_the_same_ports(repository, images, docker_api):
    repository.write("web/version", "one")
    web = {"image": images.python, "command": "python3 -m http.server -d /web 8000", "volumes": ["./web:/web:ro"]}
    repository.write("compose.yaml", {"services": {"web": web}})
    repository.contract("web", provides={"api": API["api"] | {"port": 8000}})
    first = create(repository)
    assert (first["runtime"], version(first)) == ("docker", "one")
    repository.write("web/version", "two")
    commit(repository.root, "envclone: create")
    repository.write("web/version", "uncommitted")
    repository.run("commit")
    assert version(first) == "two"
