"""A clone's namespace: its end, other machines, and the namespaces of others."""

import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from envclone.clones.owner import current_user
from tests.runtimes.kubernetes.rig import agent, call_stock, pair
from tests.support.agents import ask
from tests.support.cluster import thing
from tests.support.leaks import eventually, keeper_and_warden, leftovers

pytestmark = pytest.mark.soak
MANAGED = {"app.kubernetes.io/managed-by": "envclone"}


def lose_the_laptop(home):
    keeper, warden = keeper_and_warden(home)
    for pid in (warden, keeper):
        os.kill(pid, signal.SIGKILL)


def on_another_machine(tmp_path, **variables):
    return {"env": os.environ | {"ENVCLONE_HOME": str(tmp_path / "other home"), **variables}}


def test_three_clones_coexist_and_a_fault_stays_in_its_own(project, cluster, home):
    pair(project)
    with ExitStack() as stack, ThreadPoolExecutor() as threads:
        clones = [stack.enter_context(clone) for clone in list(threads.map(lambda _: project.clone(), range(3)))]
        assert len(cluster.namespaces_of(home)) == 3
        assert len({ask(clone.url("stock"), "about")["life"] for clone in clones}) == 3
        with clones[1].fault("kill", "stock"):
            assert [call_stock(clone) for clone in clones] == [200, None, 200]


def test_down_does_not_wait_for_the_namespace(project, cluster, home):
    agent(project, "web")
    name = project.json("up")["name"]
    [namespace] = cluster.namespaces_of(home)
    with cluster.having(thing("v1", "ConfigMap", "stuck", {"namespace": namespace, "finalizers": ["example.test/x"]})):
        project.run("down", name)
        assert (leftovers(home), cluster.namespaces_of(home)) == ([], [])
        assert cluster.kubectl("get", "namespace", namespace, "-o", "jsonpath={.status.phase}") == "Terminating"
        cluster.kubectl(
            "-n", namespace, "patch", "configmap/stuck", "--type=merge", "-p", '{"metadata":{"finalizers":[]}}'
        )
        cluster.kubectl("wait", "--for=delete", f"namespace/{namespace}", "--timeout=120s")


@pytest.mark.timeout(400)
def test_with_every_process_killed_the_cluster_removes_it_after_its_ttl(project, cluster, home):
    agent(project, "web", {"env": {"DATA": "${self.data}"}})
    project.run("up", "--ttl", "20s")
    [namespace] = cluster.namespaces_of(home)
    lose_the_laptop(home)
    time.sleep(10)
    assert cluster.namespaces_of(home) == [namespace], "not before its time"
    cluster.kubectl("wait", "--for=delete", f"namespace/{namespace}", "--timeout=240s")
    assert not any(pod["metadata"]["namespace"] == namespace for pod in cluster.get("pods", "-A"))


@pytest.mark.parametrize("after", [0, 0.3, 2])
def test_a_cli_that_is_killed_during_up_leaves_nothing(project, cluster, home, after):
    pair(project)
    with project.start("up") as process:
        assert eventually(lambda: cluster.namespaces_of(home), 60)
        time.sleep(after)
        process.kill()
    assert eventually(lambda: not leftovers(home), 60)
    assert cluster.namespaces_of(home) == []


def test_another_machine_lists_it_and_its_owner_removes_it_there(project, cluster, home, tmp_path):
    agent(project, "web")
    project.run("up", "--name", "mine")
    elsewhere = on_another_machine(tmp_path)
    [seen] = [clone for clone in project.json("ls", **elsewhere)["clones"] if clone["name"] == "mine"]
    assert (seen["name"], seen["state"], seen["owner"], list(seen["services"])) == (
        "mine",
        "elsewhere",
        current_user(),
        ["web"],
    )
    assert "another machine keeps the clone mine" in project.run("logs", "mine", code=2, **elsewhere).stderr
    assert "another machine keeps" in project.run("exec", "mine", "web", "--", "true", code=125, **elsewhere).stderr
    assert project.json("gc", **elsewhere)["removed"] == []
    project.run("down", "mine", code=4, **on_another_machine(tmp_path, LOGNAME="someone-else"))
    assert project.json("down", "mine", **elsewhere)["removed"] == ["mine"]
    assert eventually(lambda: not leftovers(home), 60), "its keeper ends too"


def test_gc_elsewhere_takes_expired_clones_and_never_a_namespace_of_others(project, cluster, home, tmp_path):
    agent(project, "web")
    project.run("up", "--name", "mine")
    [namespace] = cluster.namespaces_of(home)
    lose_the_laptop(home)
    cluster.kubectl("annotate", "--overwrite", "namespace", namespace, "envclone.expires=1")
    expired = {"annotations": {"envclone.expires": "1"}}
    others = {"staging": MANAGED | {"envclone.clone": "0123456789ab"}, "envclone-0123456789ab": {}}
    with ExitStack() as stack:
        for name, labels in others.items():
            stack.enter_context(cluster.having(thing("v1", "Namespace", name, {"labels": labels, **expired})))
        assert project.json("gc", **on_another_machine(tmp_path))["removed"] == ["mine"]
        assert [each["status"]["phase"] for each in cluster.get("namespace", *others)] == ["Active"] * 2
    assert cluster.namespaces_of(home) == []


def test_a_pod_that_the_cluster_takes_away_is_a_crash(project, cluster, home):
    pair(project)
    name = project.json("up")["name"]
    cluster.kubectl("-n", cluster.namespaces_of(home)[0], "delete", "pod", "-l", "envclone.replica=stock")
    assert eventually(lambda: "stock was deleted from the cluster" in project.run("logs", name).stderr)
