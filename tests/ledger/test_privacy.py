"""Who can reach the state folder, and the ports of a clone."""

import ipaddress
import multiprocessing
import os
import shutil
import subprocess
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import pytest

from envclone.ledger.home import Home
from envclone.ledger.journal import Journal
from envclone.model.errors import CloneError
from tests.support.leaks import bound_addresses, leftovers, on_engine, processes_in, sweep

STRANGER = 65534
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another user")


def mode(path):
    return path.stat().st_mode & 0o7777


@pytest.fixture
def public(monkeypatch):
    """A folder that anyone can enter, unlike pytest's, with the state folder to be and the temporary one."""
    (folder := Path(tempfile.mkdtemp(dir="/tmp")).resolve()).chmod(0o755)
    (folder / "tmp").mkdir()
    (folder / "tmp").chmod(0o1777)
    monkeypatch.setenv("TMPDIR", str(folder / "tmp"))
    monkeypatch.setenv("ENVCLONE_HOME", str(home := folder / "missing" / "home"))
    yield folder
    sweep(home)
    assert leftovers(home) == []
    shutil.rmtree(folder)


def reachable(paths):
    """Those that another user can read or write."""
    script = 'for path; do if [ -r "$path" ] || [ -w "$path" ]; then echo "$path"; fi; done'
    stranger = {"user": STRANGER, "group": STRANGER, "extra_groups": [], "cwd": "/"}
    return subprocess.check_output(["/bin/sh", "-c", script, "sh", *paths], text=True, **stranger).splitlines()


def test_state_is_private_by_its_modes(project, home):
    project.service("web")
    with project.clone():
        (folder,) = (home / "clones").iterdir()
        paths = (home, folder, Home(home).ledger, folder / "control")
        assert list(map(mode, paths)) == [0o700, 0o700, 0o600, 0o600]


@as_root
@pytest.mark.soak
@pytest.mark.parametrize(("runtime", "umask"), [("process", 0o000), ("process", 0o022), ("docker", 0o000)])
def test_a_stranger_reaches_no_file_and_every_port_is_on_loopback(
    project, public, runtime, umask, request, monkeypatch
):
    home, api = public / "missing" / "home", None
    if runtime == "docker":
        api = request.getfixturevalue("docker_api")
        monkeypatch.setenv("SHOP_BASE_IMAGE", request.getfixturevalue("images").python)
    project.run("init", "--example")
    for command in (["up", "--name", "c", "--runtime", runtime], ["snapshot", "c", "s"], ["halt", "--hold"]):
        project.run(*command, umask=umask)

    made = [path for path in public.rglob("*") if path != public / "tmp" and not path.is_symlink()]
    assert {"control", "ledger.sqlite3", "clone.json", "stores.json", "hold"} <= {path.name for path in made}
    assert reachable([public / "tmp", *made]) == [str(public / "tmp")]
    assert mode(home.parent) == mode(home) == 0o700

    addresses = bound_addresses(processes_in(home))
    assert len(addresses) > 5
    assert [address for address in addresses if not ipaddress.ip_address(address.ip).is_loopback] == []
    containers = (
        [api.inspect_container(name) for kind, name in on_engine(home, api) if kind == "container"] if api else []
    )
    assert bool(containers) == (runtime == "docker")
    for container in containers:
        assert container["HostConfig"]["NetworkMode"] != "host"
        assert not any((container["NetworkSettings"]["Ports"] or {}).values())
    project.run("down", "c")


@pytest.mark.parametrize(
    "content", [[], ["setup"], ["ledger.sqlite3", "notes.txt"]], ids=["empty", "a cache", "in use"]
)
def test_an_open_state_folder_is_closed(home, content):
    home.mkdir()
    for name in content:
        (home / name).touch()
    home.chmod(0o777)
    assert mode(Home.of_user().path) == 0o700


@pytest.mark.parametrize(("content", "given"), [(["notes.txt"], 0o755), ([], 0o1777)], ids=["with files", "like /tmp"])
def test_an_open_folder_that_has_another_use_is_refused_and_left_alone(home, content, given):
    home.mkdir()
    for name in content:
        (home / name).touch()
    home.chmod(given)
    with pytest.raises(CloneError, match="other users can enter it, and it is not envclone's alone"):
        Home(home).create()
    assert (mode(home), [path.name for path in home.iterdir()]) == (given, content)


@as_root
@pytest.mark.parametrize("theirs", ["", "ledger.sqlite3"], ids=["the folder", "a ledger in it"])
def test_what_is_another_users_is_not_even_read(project, home, theirs):
    Home(home).create()
    home.chmod(0o777)
    os.chown(home / theirs, STRANGER, STRANGER)
    assert "belongs to" in project.json("ls", code=5)["error"]["message"]
    assert mode(home) == 0o777


@pytest.mark.parametrize("given", [0o500, 0o000], ids=["unwritable", "unreadable"])
def test_a_folder_that_its_user_cannot_write_is_one_message(public, given):
    """In a fork that has given up root, for whom modes do not count."""
    (state := Home(public / "own")).create()
    if os.geteuid() == 0:
        for path in (state.path, *state.path.rglob("*")):
            os.chown(path, STRANGER, STRANGER)
    state.path.chmod(given)
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork"), _give_up_root) as fork:
        error = fork.submit(Journal(state, "/project").write, {"id": "1", "experiment": "it.yaml"}, 0.0).exception()
    state.path.chmod(0o700)
    assert f"cannot keep state in {state.path}: Permission denied; set ENVCLONE_HOME" in str(error)


def _give_up_root():
    if os.geteuid() == 0:
        os.setuid(STRANGER)
