"""Kubeconfigs that kubectl accepts, and lists in pages, against a stand-in for the API server and for a proxy."""

import base64
import json
import os
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import pytest

from envclone.model.errors import CloneError
from envclone.runtimes.kubernetes import login
from envclone.runtimes.kubernetes.cluster import ApiError, Cluster
from envclone.runtimes.kubernetes.locator import Locator, lent
from envclone.runtimes.kubernetes.needs import Needs
from envclone.runtimes.kubernetes.room import room_in

FAR = "http://cluster.invalid"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.calls.append((self.command, self.path, self.headers))
        status, answer = self.server.answer(self.path) if self.command == "GET" else (407, {})
        self.send_response(status)
        self.send_header("Content-Length", str(len(body := json.dumps(answer).encode())))
        self.end_headers()
        self.wfile.write(body)

    do_CONNECT = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.calls, server.answer = [], lambda path: (200, {})
        server.address = f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


@pytest.fixture
def connect(server, tmp_path):
    def connect(user=None, cluster=(), before=()):
        content = {
            "clusters": [{"name": "it", "cluster": {"server": f"http://{server.address}", **dict(cluster)}}],
            "users": [{"name": "me", "user": user or {"token": "t"}}],
            "contexts": [{"name": "dev", "context": {"cluster": "it", "user": "me"}}],
        }
        (path := tmp_path / "config").write_text(json.dumps(content))
        return Cluster(Locator("dev", os.pathsep.join(map(str, [*before, path]))), tmp_path)

    return connect


def try_exec(cluster):
    with pytest.raises(ApiError):
        cluster.socket("/exec", (), "v5.channel.k8s.io")


def test_empty_and_missing_files_of_kubeconfig_are_passed_over(connect, tmp_path):
    (tmp_path / "empty").touch()
    assert connect(before=[tmp_path / "empty", tmp_path / "missing", os.devnull]).call("GET", "/version") == {}


def test_a_token_file_may_end_in_a_newline(connect, server, tmp_path):
    (tmp_path / "token").write_text("hunter2\n")
    connect({"tokenFile": "token"}).call("GET", "/version")
    assert server.calls[0][2]["Authorization"] == "Bearer hunter2"


def test_a_token_that_no_header_can_hold_is_not_quoted(connect):
    with pytest.raises(CloneError, match=r"token .* is damaged") as refusal:
        connect({"token": "hunter2\nmore"})
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize("key", ["as", "as-groups"])
def test_a_context_that_acts_as_another_does_not_get_the_logins_own_rights(connect, key):
    with pytest.raises(CloneError, match=f"has `{key}`"):
        connect({"token": "t", key: "reader"})


def test_a_cluster_on_this_machine_is_not_sought_through_the_proxy(connect, server, monkeypatch):
    for name in ("http_proxy", "https_proxy"):
        monkeypatch.setenv(name, f"http://{server.address}")
    (cluster := connect()).call("GET", "/version")
    try_exec(cluster)
    assert [call[:2] for call in server.calls] == [("GET", "/version"), ("GET", "/exec")]


@pytest.mark.parametrize("scheme", ["http://", ""])
def test_a_keeper_gives_its_callers_proxy_the_login_in_its_url(connect, server, monkeypatch, scheme):
    monkeypatch.setitem(lent, "HTTP_PROXY", f"{scheme}me:p%40ss@{server.address}")
    (cluster := connect(cluster={"server": FAR})).call("GET", "/version")
    try_exec(cluster)
    basic = f"Basic {base64.b64encode(b'me:p@ss').decode()}"
    assert [(path, headers["Proxy-Authorization"]) for _, path, headers in server.calls] == [
        (f"{FAR}/version", basic),
        ("cluster.invalid:80", basic),
    ]


def test_the_kubeconfigs_own_proxy_outranks_no_proxy(connect, server, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    (cluster := connect(cluster={"proxy-url": f"http://{server.address}"})).call("GET", "/version")
    try_exec(cluster)
    assert [path for _, path, _ in server.calls] == [f"http://{server.address}/version", server.address]


@pytest.mark.parametrize("url", ["socks5://me:hunter2@proxy.invalid:1080", "http://proxy.invalid:hunter2"])
def test_a_proxy_that_cannot_carry_a_port_forward_is_refused(connect, url):
    with pytest.raises(CloneError, match="http://HOST:PORT") as refusal:
        connect(cluster={"proxy-url": url})
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize("has_expired", [False, True])
def test_a_list_is_whole_even_if_its_next_page_has_expired(connect, server, has_expired):
    def answer(path):
        query = parse_qs(urlsplit(path).query)
        assert query["labelSelector"] == ["a=b"]
        if "limit" not in query:
            return 200, {"items": [1, 2], "metadata": {}}
        pages = {"": ([1], "x/="), "x/=": (None, "y"), "y": ([2], "")}
        items, more = pages[query.get("continue", [""])[0]]
        return (410, {}) if has_expired and not more else (200, {"items": items, "metadata": {"continue": more}})

    server.answer = answer
    assert connect().every("/pods", labelSelector="a=b") == [1, 2]


def test_a_windows_node_is_no_room(connect, server):
    status = {"conditions": [{"type": "Ready", "status": "True"}], "allocatable": {"pods": 20, "cpu": 9, "memory": 99}}
    nodes = [
        {"metadata": {"name": system, "labels": {"kubernetes.io/os": system}}, "spec": {}, "status": status}
        for system in ("linux", "windows")
    ]
    server.answer = lambda path: (200, {"items": nodes if "/nodes" in path else [], "metadata": {}})
    assert room_in(connect(), Needs(5, 0.1, 1)) == 2


def test_a_login_program_is_asked_again_once_its_token_has_expired(connect, server, monkeypatch):
    monkeypatch.setattr(login, "REFRESH_SECONDS", 0)
    version, status = "client.authentication.k8s.io/v1", {"token": "%s", "expirationTimestamp": "2001-01-01T00:00:00Z"}
    answer = json.dumps({"apiVersion": version, "kind": "ExecCredential", "status": status})
    arguments = ["-S", "-c", f"import os; print({answer!r} % os.getpid())"]
    program = {"apiVersion": version, "command": sys.executable, "args": arguments}
    # With no scheme, which only envclone adds, so the renewal must not put back what is written.
    cluster = connect({"exec": program}, {"proxy-url": server.address})
    cluster.call("GET", "/version")
    cluster.call("GET", "/version")
    try_exec(cluster)
    first, second, tunnel = server.calls
    assert (first[2]["Authorization"] != second[2]["Authorization"], tunnel[0]) == (True, "CONNECT")
