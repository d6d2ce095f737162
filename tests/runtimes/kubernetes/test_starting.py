"""Images, and pods that do not start."""

import os
import socket
import subprocess
import time
from contextlib import contextmanager

import pytest

from tests.runtimes.kubernetes.rig import agent, settle
from tests.support.agents import ask, compose_agent
from tests.support.cluster import SCRIPT, join, serving, thing
from tests.support.leaks import eventually

pytestmark = pytest.mark.soak


def failure(project):
    """With a day to become ready, only an explanation can end it."""
    for name in ("web",) if (project.root / "compose.yaml").exists() else ():
        project.contract(name, run={"ready_within": "24h"})
    return project.json("up", code=5)["error"]["message"]


def test_a_pod_that_cannot_be_scheduled_is_explained(project, cluster, images):
    project.write("compose.yaml", {"services": {"web": compose_agent(images, mem_limit="4000g")}})
    assert "web cannot be scheduled: 0/1 nodes are available: 1 Insufficient memory;" in failure(project)


def test_so_is_one_that_its_volumes_tie_to_a_full_node(project, cluster, images):
    project.write("compose.yaml", {"services": {"web": compose_agent(images, mem_limit="4000g", volumes=["/data"])}})
    assert "it must be on the node that holds its volumes" in failure(project)


def test_an_image_that_cannot_be_pulled_is_explained(project, cluster):
    project.write("compose.yaml", {"services": {"web": {"image": "registry.invalid/web:1"}}})
    assert "web has an image that the cluster cannot pull, registry.invalid/web:1: " in failure(project)


def test_so_is_the_hubs(project, cluster, monkeypatch):
    agent(project, "web")
    monkeypatch.setenv("ENVCLONE_HUB_IMAGE", "registry.invalid/python")
    assert "the hub (ENVCLONE_HUB_IMAGE) has an image that the cluster cannot pull" in failure(project)


def test_a_command_that_is_not_there_is_explained(project, cluster):
    agent(project, "web", {"command": ["no-such-program"]})
    assert 'web could not start: exec: "no-such-program": executable file not found' in failure(project)


def test_a_storage_class_that_is_not_there_is_explained(project, cluster):
    agent(project, "web", {"env": {"DATA": "${self.data}"}})
    settle(project, storage_class="nope")
    assert 'gets no disk: storageclass.storage.k8s.io "nope" not found; see kubernetes.storage_class' in failure(
        project
    )


def test_a_load_command_that_fails_or_does_nothing_is_explained(project, cluster, images):
    project.write("web/Dockerfile", f"FROM {images.busybox}\nLABEL edition={os.urandom(4).hex()}")
    project.write("compose.yaml", {"services": {"web": {"build": "web"}}})
    settle(project, load="echo no such cluster; false")
    assert failure(project).endswith("kubernetes.load exited with code 1\n  no such cluster")
    settle(project, load=["true"])
    assert "whether kubernetes.load reaches every node" in failure(project)


@contextmanager
def registry(cluster, folder):
    """At the same loopback port for the engine and for the node."""
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = taken.getsockname()
    settings = folder / "registry.yaml"
    settings.write_text(f"{{version: 0.1, storage: {{inmemory: {{}}}}, http: {{addr: '127.0.0.1:{address[1]}'}}}}")
    program = cluster.run("sh", "-c", "command -v docker-registry").strip()

    def relay(accepted):
        with socket.create_connection(address) as server:
            join(accepted, server)

    def listens():
        with socket.socket() as probe:
            return probe.connect_ex(address) == 0

    with subprocess.Popen([program, "serve", settings], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            assert eventually(listens)
            with serving(cluster.inside(socket.create_server, address), relay):
                yield f"127.0.0.1:{address[1]}/team/clones"
        finally:
            server.kill()


def test_a_built_image_comes_through_a_registry(project, cluster, images, docker_api, tmp_path):
    subprocess.run(["docker", "save", "-o", tmp_path / "hub.tar", images.python], check=True)
    subprocess.run([SCRIPT, "load", tmp_path / "hub.tar"], check=True, capture_output=True)
    edition = str(time.time())
    project.write("web/Dockerfile", f"FROM {images.python}\nENV EDITION={edition}")
    web = {key: value for key, value in compose_agent(images).items() if key != "image"}
    project.write("compose.yaml", {"services": {"web": web | {"build": "web"}}})
    project.write("login.json", {"auths": {}})
    with registry(cluster, tmp_path) as repository:
        settle(project, load=None, registry=repository, pull_secret="login.json")
        with project.clone() as clone:
            assert ask(clone.url("web"), "about")["env"]["EDITION"] == edition
    assert docker_api.images(repository) == [], "the engine keeps no name of ours"


def test_it_runs_under_the_baseline_pod_security_standard_with_claims(project, cluster, home):
    agent(project, "web", {"env": {"DATA": "${self.data}"}})
    default = {"annotations": {"storageclass.kubernetes.io/is-default-class": "true"}}
    storage = thing("storage.k8s.io/v1", "StorageClass", "disks", default, provisioner="kubernetes.io/host-path")
    with cluster.having(storage), project.clone() as clone:
        [namespace] = cluster.namespaces_of(home)
        ask(clone.url("web"), "write", path="/envclone/data/note", text="kept")
        standard = "pod-security.kubernetes.io/enforce=baseline"
        # It fails if a pod that is there would not have been admitted.
        cluster.kubectl("label", "--warnings-as-errors", "namespace", namespace, standard)
        with clone.fault("kill", "web"):
            pass
        assert ask(clone.url("web"), "read", path="/envclone/data/note") == {"text": "kept"}
        assert [claim["status"]["phase"] for claim in cluster.get("pvc", "-n", namespace)] == ["Bound"]
