"""The cluster of scripts/cluster.sh, as a user would have it: on loopback, and with only the documented role."""

import base64
import ctypes
import json
import socket
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
import yaml

from envclone.ledger.home import Home
from envclone.runtimes.containers.owner import HOME_LABEL, home_id
from tests.support.docker import do_without
from tests.support.leaks import sweep
from tests.support.projects import REPOSITORY

SCRIPT = str(REPOSITORY / "scripts/cluster.sh")
CONTEXT = "mine"
SETTINGS = {"context": CONTEXT, "load": [SCRIPT, "load"]}
API_PORT, CLONE_NEWNET = 6443, 0x40000000


def pipe(source, sink, is_flowing):
    with suppress(OSError):
        while data := source.recv(1 << 16):
            is_flowing()
            sink.sendall(data)
    for sock in (source, sink):
        with suppress(OSError):
            sock.shutdown(socket.SHUT_RDWR)


def join(one, other, is_flowing=lambda: None):
    """Until either ends. `is_flowing` may hold each piece back."""
    for sock in (one, other):
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    back = threading.Thread(target=pipe, args=(other, one, is_flowing), daemon=True)
    back.start()
    pipe(one, other, is_flowing)
    back.join()


@contextmanager
def serving(listener, handle):
    """Gives the port, and the connections that are open."""
    connections = set()

    def one(accepted):
        connections.add(accepted)
        with accepted, suppress(OSError):
            handle(accepted)
        connections.discard(accepted)

    def accept():
        with suppress(OSError):
            while True:
                threading.Thread(target=one, args=(listener.accept()[0],), daemon=True).start()

    threading.Thread(target=accept, daemon=True).start()
    with listener:
        try:
            yield listener.getsockname()[1], connections
        finally:
            listener.shutdown(socket.SHUT_RDWR)


class TestCluster:
    __test__ = False

    def __init__(self, folder):
        self.folder, self.is_flowing = folder, threading.Event()
        self.is_flowing.set()
        admin = yaml.safe_load(self.kubectl("config", "view", "--raw"))
        self.authority = admin["clusters"][0]["cluster"]["certificate-authority-data"]
        self.authority_text = base64.b64decode(self.authority).decode()
        pid = Path(self.run("printenv", "KUBECONFIG").strip()).with_name("pid").read_text().split()[0]
        self._inside = ThreadPoolExecutor(1, initializer=self._enter, initargs=(pid,))
        self.apply(yaml.safe_load((REPOSITORY / "docs/kubernetes-role.yaml").read_text()))
        subject = {"kind": "ServiceAccount", "name": "developer", "namespace": "default"}
        role = {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "envclone"}
        self.apply(thing("v1", "ServiceAccount", "developer"))
        self.apply(thing(f"{role['apiGroup']}/v1", "ClusterRoleBinding", "developer", roleRef=role, subjects=[subject]))
        self.token = self.kubectl("create", "token", "developer", "--duration", "4h").strip()

    @staticmethod
    def _enter(pid):
        with Path(f"/proc/{pid}/ns/net").open() as namespace:
            assert ctypes.CDLL(None).setns(namespace.fileno(), CLONE_NEWNET) == 0

    def inside(self, function, *arguments):
        """A socket that it makes is on the node's network."""
        return self._inside.submit(function, *arguments).result()

    def connect(self):
        return self.inside(socket.create_connection, ("127.0.0.1", API_PORT))

    def relay(self, accepted):
        with self.connect() as server:
            join(accepted, server, self.is_flowing.wait)

    def kubeconfig(self, name, server, user=None):
        """Its current context leads nowhere."""
        reachable = {"server": server, "certificate-authority-data": self.authority}
        content = {
            "current-context": "production",
            "clusters": [
                {"name": CONTEXT, "cluster": reachable},
                {"name": "production", "cluster": {"server": "https://production.invalid"}},
            ],
            "users": [{"name": "me", "user": user or {"token": self.token}}],
            "contexts": [
                {"name": each, "context": {"cluster": each, "user": "me"}} for each in (CONTEXT, "production")
            ],
        }
        (path := self.folder / name).write_text(yaml.safe_dump(content))
        return str(path)

    def run(self, *command, given=None):
        done = subprocess.run([SCRIPT, "run", *command], input=given, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def kubectl(self, *arguments, given=None):
        """As its administrator."""
        return self.run("kubectl", *arguments, given=given)

    def get(self, *arguments):
        return json.loads(self.kubectl("get", *arguments, "-o", "json"))["items"]

    def apply(self, content):
        self.kubectl("apply", "-f", "-", given=json.dumps(content))

    @contextmanager
    def having(self, content):
        self.apply(content)
        try:
            yield
        finally:
            self.kubectl("delete", "--wait=false", "--ignore-not-found", "-f", "-", given=json.dumps(content))

    def namespaces_of(self, home):
        """Those that have not been deleted."""
        found = self.get("namespaces", "-l", f"{HOME_LABEL}={home_id(Home(home))}")
        return [each["metadata"]["name"] for each in found if "deletionTimestamp" not in each["metadata"]]


def thing(version, kind, name, metadata=(), **content):
    return {"apiVersion": version, "kind": kind, "metadata": {"name": name, **dict(metadata)}, **content}


@pytest.fixture(scope="session")
def started_cluster():
    """One that is already running is left so. With several workers, start it first."""
    was_running = subprocess.run([SCRIPT, "run", "true"], capture_output=True).returncode == 0
    if not was_running and (done := subprocess.run([SCRIPT, "up"], capture_output=True, text=True)).returncode:
        do_without(f"the test cluster could not be started: {done.stderr.strip()[-300:]}")
    yield
    if not was_running:
        subprocess.run([SCRIPT, "down"], check=True)


@pytest.fixture(scope="session")
def running_cluster(tmp_path_factory, images, started_cluster):
    cluster = TestCluster(tmp_path_factory.mktemp("cluster"))
    with serving(socket.create_server(("127.0.0.1", 0)), cluster.relay) as (port, connections):
        cluster.server, cluster.connections = f"https://127.0.0.1:{port}", connections
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("KUBECONFIG", cluster.kubeconfig("config", cluster.server))
            yield cluster


@pytest.fixture
def cluster(running_cluster, project, home):
    """The project is set to use it, and the test must leave no namespace."""
    project.write("envclone.yaml", {"runtime": "kubernetes", "kubernetes": SETTINGS})
    yield running_cluster
    sweep(home)
    left = running_cluster.namespaces_of(home)
    if left:
        running_cluster.kubectl("delete", "namespace", "--wait=false", *left)
    assert left == []
