"""What is refused before any cluster is asked."""

import base64
import os
from pathlib import Path

import certifi
import pytest
import yaml

from envclone.api.envers import system_at
from tests.runtimes.kubernetes.rig import agent

ON_CLUSTER = {"runtime": "kubernetes", "kubernetes": {"context": "dev"}}


@pytest.fixture(autouse=True)
def kubeconfig(tmp_path, monkeypatch):
    """Its current context would work, if anything listened there."""
    authority = base64.b64encode(Path(certifi.where()).read_bytes()).decode()
    names = ("dev", "production")
    content = {
        "current-context": "production",
        "clusters": [
            {"name": "it", "cluster": {"server": "https://127.0.0.1:1", "certificate-authority-data": authority}}
        ],
        "users": [{"name": "me", "user": {"token": "t"}}],
        "contexts": [{"name": name, "context": {"cluster": "it", "user": "me"}} for name in names],
    }
    (path := tmp_path / "kube config").write_text(yaml.safe_dump(content))
    monkeypatch.setenv("KUBECONFIG", str(path))
    return path


def message(project, *arguments, code=2):
    return project.json(*arguments, code=code)["error"]["message"]


def test_the_current_context_is_never_used(project):
    agent(project, "web")
    assert "the current context is never used; give --context NAME" in message(project, "up", "--runtime", "kubernetes")


@pytest.mark.soak
def test_an_unknown_context_is_told_with_the_choices(project):
    agent(project, "web")
    said = message(project, "up", "--runtime", "kubernetes", "--context", "deb")
    assert "no context 'deb'" in said
    assert "dev" in said


def test_a_context_does_not_pass_unused(project):
    agent(project, "web")
    assert "add --runtime kubernetes" in message(project, "up", "--context", "dev")


@pytest.mark.soak
def test_a_cluster_that_cannot_be_reached_leaves_no_clone_and_no_key(project, tmp_path, monkeypatch):
    agent(project, "web")
    project.write("envclone.yaml", ON_CLUSTER)
    (scratch := tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    assert "cannot reach the cluster of the context 'dev'" in message(project, "up", code=5)
    listed = project.run("ls")
    assert (listed.stdout, "other machines are left out" in listed.stderr) == ("No clones.\n", True)
    assert project.run("gc").stdout == "Nothing to remove.\n"
    assert "no clone here is named 'mine'" in message(project, "down", "mine")
    assert os.listdir(scratch) == []  # noqa: PTH208


def test_a_damaged_kubeconfig_is_not_quoted(project, kubeconfig):
    kubeconfig.write_text("users: [{token: hunter2-secret")
    said = message(project, "ls", "--context", "dev", code=5)
    assert ("damaged" in said, "hunter2" in said) == (True, False)


BAD_SETTINGS = {
    "a tag": ({"registry": "registry.test/clones:v1"}, "a repository with no tag"),
    "two ways for images": ({"registry": "registry.test/clones", "load": "true"}, "keep one"),
    "a misspelt key": ({"contxt": "dev"}, "context"),
    "no cores": ({"quota": {"cpu": "nan"}}, "not a number of cores"),
    "a tiny claim": ({"storage_size": 10}, "out of range"),
}


@pytest.mark.parametrize(("settings", "words"), BAD_SETTINGS.values(), ids=BAD_SETTINGS)
def test_a_bad_setting_has_its_line(project, settings, words):
    agent(project, "web")
    project.write("envclone.yaml", {"kubernetes": settings})
    [problem] = project.json("check", code=2)["problems"]
    assert (problem["file"], problem["line"] > 1, words in problem["message"]) == ("envclone.yaml", True, True)


def test_a_built_image_needs_a_way_to_the_cluster(project):
    project.write("web/Dockerfile", "FROM scratch")
    project.write("compose.yaml", {"services": {"web": {"build": "web"}}})
    project.write("envclone.yaml", ON_CLUSTER)
    assert "set kubernetes.registry to a repository, or kubernetes.load" in message(project, "up")


@pytest.mark.soak
def test_check_names_what_a_pod_cannot_do(project):
    services = {
        "web": {"image": "web", "ulimits": {"nofile": 100}, "privileged": True, "security_opt": ["no-new-privileges"]},
        "sidecar": {"image": "web", "network_mode": "service:web", "volumes_from": ["web"]},
    }
    project.write("compose.yaml", {"services": services})
    project.write("envclone.yaml", ON_CLUSTER)
    problems = project.json("check", code=2)["problems"]
    assert [(each["code"], each["file"]) for each in problems] == [("not-on-kubernetes", "compose.yaml")] * 2
    project.write("envclone.yaml", ON_CLUSTER | {"skip": ["sidecar"]})
    assert "'web' runs without its `ulimits`, `security_opt`" in project.run("check").stderr


def test_a_commit_cannot_choose_the_cluster(project):
    agent(project, "web")
    project.write("envclone.yaml", {"kubernetes": {"context": "production", "load": "touch ran"}})
    project.git("init", "-q")
    project.git("add", ".")
    project.git("commit", "-qm", "first")
    project.write("envclone.yaml", ON_CLUSTER)
    chosen = system_at(project.root, at=project.git("rev-parse", "HEAD")).definition.settings.kubernetes
    assert (chosen.context, chosen.load) == ("dev", None)
