import base64
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from envclone import InputError
from envclone.api.envers import system_at
from tests.support.envers import commit, contents, versioned
from tests.support.projects import ProjectFolder

TOKEN = "t0ken-that-is-secret"


@pytest.fixture
def other(tmp_path):
    repository = ProjectFolder(tmp_path / "their repo")
    versioned(repository, "db", "one")
    versioned(repository, "stock", "one", consumes={"db.api": {"env": "NEXT_URL"}})
    commit(repository, tag="v1")
    return repository


def version(system, service):
    return (system.definition.root_of(service) / system.contracts[service].source.path / "version").read_text()


class Guarded(SimpleHTTPRequestHandler):
    def do_GET(self):
        if self.headers["Authorization"] == "Basic " + base64.b64encode(f"me:{TOKEN}".encode()).decode():
            return super().do_GET()
        self.send_response(401)
        self.send_header("WWW-Authenticate", 'Basic realm="git"')
        return self.end_headers()

    def log_message(self, *arguments):
        pass


def test_a_repository_brings_its_contracts_and_follows_its_branch(project, other):
    project.contract("stock", source={"git": "../their repo"}, run={"env": {"OURS": "yes"}})
    project.contract("orders", consumes={"stock.api": {"ref": "v1"}})
    other.write("stock/version", "two")
    newest = commit(other)
    other.write("stock/version", "not committed")
    before = contents(other.root)
    with pytest.raises(InputError, match="stock@v1 is at a tag"):
        system_at(project.root)
    system = system_at(project.root, with_={"db": "v1"})
    assert {name: version(system, name) for name in system.definition.envers} == {
        "stock": "two",
        "stock@v1": "one",
        "db": "one",
    }
    assert system.definition.envers["stock"].commit == newest
    assert system.contracts["stock"].run.env == {"OURS": "yes"}
    assert contents(other.root) == before


def test_code_with_no_contract_is_described_here_and_works_offline(project, other):
    project.write("ours.json", {"type": "object"})
    source = {"git": str(other.root), "ref": "main", "path": "stock"}
    project.contract("renamed", source=source)
    with pytest.raises(InputError, match="has no contract for 'renamed' at main"):
        system_at(project.root)
    provides = {"news": {"aws": "sns:topic", "schema": "ours.json"}}
    project.contract("renamed", source=source, run={"command": "true"}, provides=provides)
    assert project.load().check().warnings == ()
    shutil.rmtree(other.root)
    assert version(system_at(project.root), "renamed") == "one"
    assert [warning.code for warning in project.load().check().warnings] == ["stale-repository"]


def test_credentials_are_used_and_never_kept_or_shown(project, other, home, monkeypatch):
    other.git("update-server-info")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", "/dev/null")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Guarded, directory=other.root / ".git")) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        place = f"127.0.0.1:{server.server_port}/"
        for credentials in ("", f"me:wrong-{TOKEN}@", f"{TOKEN}@"):
            project.contract("db", source={"git": f"http://{credentials}{place}", "ref": "v1"})
            with pytest.raises(InputError, match="cannot be fetched") as raised:
                system_at(project.root)
            assert TOKEN not in str(raised.value)
        monkeypatch.setenv("TOKEN", TOKEN)
        project.contract("db", source={"git": f"http://me:${{env.TOKEN}}@{place}", "ref": "v1"})
        definition = system_at(project.root).definition
        server.shutdown()
    assert definition.envers["db"].repository == f"http://{place}"
    assert TOKEN not in repr(definition)
    assert not any(TOKEN.encode() in content for content, _ in contents(home).values())
    assert system_at(project.root).definition.warnings == ()


@pytest.mark.parametrize("address", ["ext::true", "--upload-pack=true", "ftp://git.invalid/x", "fd::7", ""])
def test_other_transports_are_refused(project, address):
    project.contract("stock", source={"git": address})
    with pytest.raises(InputError, match=r"stock.yaml:2: .* is not a repository"):
        system_at(project.root)


def test_a_compose_file_there_is_used_only_if_the_service_is_not_described_here(project, other):
    other.write(
        "compose.yaml", {"services": {"web": {"build": "stock", "depends_on": ["cache"]}, "cache": {"image": "c"}}}
    )
    commit(other)
    project.contract("web", source={"git": "../their repo"})
    project.contract("orders", consumes=["web.9000"])
    system = system_at(project.root)
    assert (set(system.contracts), system.runtime) == ({"web", "cache", "orders"}, "docker")
    project.contract("web", source={"git": "../their repo"}, run={"command": "true"}, provides={"9000": {}})
    system = system_at(project.root)
    assert (set(system.contracts), system.runtime) == ({"web", "orders"}, "process")
    commit(project)
    assert project.load().check(against="HEAD").warnings == ()
