"""A clone writes to copies, and never to the user's files."""

import io
import os
import socket
import sys
import tarfile
from contextlib import chdir
from pathlib import Path

import pytest

from envclone.model.container import Mount
from envclone.runtimes.containers.files import archive, sources
from envclone.runtimes.docker.endpoint import Endpoint
from envclone.runtimes.docker.storage.engine_socket import engine_socket
from tests.runtimes.docker.stage import planned, staged

IDLE = """
    x-idle: &idle
      image: $busybox
      command: [sleep, "600"]
      healthcheck: {test: [CMD, "true"]}
"""
FILE = f"""{IDLE}
    services:
      app:
        <<: *idle
        scale: 2
        volumes: [./app:/app, /app/modules, ./app/src:/home, ./lone.txt:/lone.txt, ./new/data:/data, kept:/kept]
      inner:
        <<: *idle
        user: "4321"
        read_only: true
        volumes:
          - ./app/src:/src
          - ./app/src/main.py:/main.py:ro
          - ./docs:/docs:ro
          - ./docs/drafts:/drafts
          - data:/envclone/data
        secrets: [plain, {{source: plain, target: owned, uid: "4321", gid: "7", mode: 0o400}}]
        configs: [{{source: inline, target: /src/inline.conf}}]
      heir: {{<<: *idle, volumes_from: ["app:ro"], volumes: ["./docs:/docs:ro"]}}
      no-secret: {{<<: *idle, secrets: [absent]}}
      no-source: {{<<: *idle, volumes: [{{type: bind, source: ./nope, target: /x, bind: {{create_host_path: false}}}}]}}
      no-volume: {{<<: *idle, volumes: ["theirs:/x"]}}
    volumes: {{kept: , data: , theirs: {{external: true, name: envclone-test-absent}}}}
    secrets: {{plain: {{file: ./secret.txt}}, absent: {{file: ./absent.txt}}}}
    configs: {{inline: {{content: "a = 1"}}}}
"""


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


def contents(root):
    paths = (path for path in root.rglob("*") if not {".state", "compose.yaml"} & set(path.parts))
    return {path: path.is_file() and path.read_bytes() for path in paths}


@pytest.fixture(scope="module")
def stage(images, tmp_path_factory):
    root = tmp_path_factory.mktemp("my projéct")
    names = ("app/src/main.py", "app/modules/big", "app/run.sh", "docs/a", "docs/drafts/b", "lone.txt", "secret.txt")
    write(root, {name: name for name in names})
    (root / "app/link").symlink_to("src/main.py")
    (root / "app/src").chmod(0o777)
    (root / "docs/drafts").chmod(0o777)
    for path in (root / "app", root / "app/run.sh"):
        path.chmod(0o751)
        os.utime(path, (1e9, 1e9))
    before = contents(root)
    with staged(root, FILE) as stage:
        yield stage
    assert contents(root) == before


@pytest.mark.skipif(sys.platform == "darwin", reason="folders are opened to all users there")
def test_a_copy_keeps_owners_modes_times_and_links(stage):
    owner = (stage.root / "app").stat()
    found = stage.sh("app", "stat -c '%u %g %a %Y' /app /app/run.sh; readlink /app/link")
    assert found.splitlines() == [f"{owner.st_uid} {owner.st_gid} 751 1000000000"] * 2 + ["src/main.py"]


def test_replicas_and_nested_sources_see_each_others_writes(stage):
    stage.sh("app", "echo 1 >> /app/src/main.py; echo 2 >> /lone.txt; echo 3 > /data/x; echo 4 > /kept/x")
    stage.sh("inner", "echo 5 > /src/made; echo 6 > /drafts/made")
    seen = stage.sh("app", "cat /home/main.py /lone.txt /data/x /kept/x /app/src/made", 2)
    assert seen.split() == ["app/src/main.py1", "lone.txt2", "3", "4", "5"]
    assert stage.sh("inner", "cat /main.py") == "app/src/main.py1"
    assert stage.sh("heir", "cat /kept/x /docs/drafts/made").split() == ["4", "6"]
    assert "Read-only" in stage.sh("heir", "touch /kept/y")


def test_a_volume_inside_a_copy_hides_the_users_files(stage):
    assert stage.sh("app", "touch /app/modules/own; ls /app/modules") == "own"


def test_what_nobody_writes_stays_a_bind(stage):
    mounts = {mount["Destination"]: mount for mount in stage.inspect("heir")["Mounts"]}
    assert (mounts["/docs"]["Type"], mounts["/docs"]["RW"]) == ("bind", False)


def test_every_volume_has_the_clones_labels(stage):
    volumes = [mount["Name"] for mount in stage.inspect("app")["Mounts"] if mount["Type"] == "volume"]
    assert len(volumes) >= 4
    assert all(
        stage.engine.api.inspect_volume(name)["Labels"].items() >= stage.owner.labels.items() for name in volumes
    )


def test_secrets_and_configs_reach_a_read_only_container(stage):
    found = stage.sh("inner", "cd /run/secrets; stat -c '%u %g %a' owned; cat owned plain /src/inline.conf")
    assert found.splitlines() == ["4321 7 400", "secret.txtsecret.txta = 1"]


def test_any_user_may_write_in_the_data_folder(stage):
    assert stage.sh("inner", "touch /envclone/data/x && echo done") == "done"


def test_what_is_missing_is_named(stage):
    absent = stage.root / "absent.txt"
    assert stage.outcome("no-secret") == f"needs the file {absent} for the secret 'absent', but it does not exist"
    assert stage.outcome("no-source") == f"mounts {stage.root / 'nope'}, which does not exist"
    assert stage.outcome("no-volume") == "mounts the external volume 'envclone-test-absent', which does not exist"


def test_a_remote_engine_gets_copies_of_everything_and_pinned_hostnames(images, tmp_path):
    write(tmp_path, {"conf/a": "a", "lone": "b"})
    text = f"""{IDLE}
    services:
      one: {{<<: *idle, volumes: ["./conf:/etc/conf:ro", "./lone:/lone:ro"], configs: [inline]}}
      two:
        image: $busybox
        hostname: other
        command: [httpd, -f, -p, "80"]
        expose: [80]
        configs: [{{source: inline, target: /who}}]
    configs: {{inline: {{content: c}}}}
    """
    with staged(tmp_path, text, is_remote=True) as stage:
        assert stage.sh("one", "cat /etc/conf/a /lone /inline") == "abc"
        assert not [mount for mount in stage.inspect("one")["Mounts"] if str(tmp_path) in mount["Source"]]
        assert stage.outcome("two") == "ready"
        assert stage.sh("one", "wget -qO- http://other/who; wget -qO- http://two/who") == "cc"
        assert stage.do(stage.hub.calls())["one", "two.80"] == 2


def test_live_keeps_binds(images, tmp_path):
    with staged(tmp_path, f'{IDLE}    services: {{one: {{<<: *idle, volumes: [".:/app"]}}}}', live=True) as stage:
        stage.sh("one", "echo edited > /app/file")
        assert (tmp_path / "file").read_text() == "edited\n"


def test_the_engine_reads_what_the_user_may_not(stage, tmp_path, monkeypatch):
    def forbidden(*_, **__):
        yield b""
        raise archive.UnreadableError("db", PermissionError(13, "Permission denied"))

    write(tmp_path, {"table": "rows"})
    monkeypatch.setattr(archive, "tree", forbidden)
    copier, api = stage.site._storage._copier, stage.engine.api
    stored = copier.copy(sources.Copy(tmp_path, False, (), (), True, True), tmp_path, None, stage.images["app"])
    with copier.volumes.porter([copier.mount(stored, Path(), "/x", True)], stage.images["app"]) as reader:
        content = b"".join(api.get_archive(reader, "/x/table")[0])
    with tarfile.open(fileobj=io.BytesIO(content)) as tar:
        assert tar.extractfile("table").read() == b"rows"


def test_an_archive_leaves_out_sockets_and_the_state_folder(tmp_path):
    write(tmp_path, {"é" * 120: "x" * 600_000, "state/secret": "", "modules/big": ""})
    with socket.socket(socket.AF_UNIX) as listener, chdir(tmp_path):
        listener.bind("socket")
    chunks = list(archive.finished(archive.tree(tmp_path, "top", [tmp_path / "modules"], tmp_path / "state")))
    with tarfile.open(fileobj=io.BytesIO(b"".join(chunks))) as tar:
        assert {entry.name: entry.size for entry in tar} == {"top": 0, "top/modules": 0, f"top/{'é' * 120}": 600_000}
    assert len(chunks) > 1


def test_on_macos_any_user_may_write_in_a_copied_folder(tmp_path, monkeypatch):
    (tmp_path / "my.cnf").touch(0o600)
    monkeypatch.setattr("sys.platform", "darwin")
    content = b"".join(archive.finished(archive.tree(tmp_path, "top", [], tmp_path / "state")))
    with tarfile.open(fileobj=io.BytesIO(content)) as tar:
        assert {entry.name: entry.mode for entry in tar} == {"top": 0o777, "top/my.cnf": 0o600}


COPIES = {
    "read-only sources are not copied": (["./a:/a:ro"], []),
    "the outermost source is copied once": (["./a:/a", "./a/b:/b", "./a/b/c:/c:ro"], ["a"]),
    "a part of a read-only source is copied alone": (["./a:/a:ro", "./a/b:/b"], ["a/b"]),
    "unless the part would have to be created in it": (["./a:/a:ro", "./a/new:/b"], ["a"]),
    "relabelling would change the files": (["./a:/a:ro,z"], ["a"]),
    "system trees are never copied": (["/:/host", "/proc:/p", "/dev/null:/n", "/var/run/absent:/r"], []),
}


@pytest.mark.parametrize(("volumes", "roots"), COPIES.values(), ids=COPIES.keys())
def test_what_is_copied(tmp_path, volumes, roots):
    (tmp_path / "a/b/c").mkdir(parents=True)
    _, containers = planned(tmp_path, f"services: {{one: {{image: x, volumes: {volumes}}}}}")
    copies = sources.plan_copies(containers, tmp_path, is_local=True)
    assert [copy.root for copy in copies] == [tmp_path / root for root in roots]


def test_a_folder_is_left_out_only_if_no_container_sees_it(tmp_path):
    text = """
        services:
          one: {image: x, volumes: [".:/app", "/app/modules", "/app/cache"]}
          two: {image: x, volumes: [".:/srv", "/srv/modules"]}
    """
    (copy,) = sources.plan_copies(planned(tmp_path, text)[1], tmp_path, is_local=True)
    assert copy.hidden == (tmp_path / "modules",)


SOCKETS = {
    "a rootless engine's own": ("unix:///run/user/1000/docker.sock", "/run/user/1000/docker.sock"),
    "the one inside Docker Desktop": ("unix:///home/a/.docker/desktop/docker.sock", "/var/run/docker.sock"),
    "the usual one on another machine": ("ssh://a@b.invalid", "/var/run/docker.sock"),
}


@pytest.mark.parametrize(("host", "expected"), SOCKETS.values(), ids=SOCKETS.keys())
def test_the_engines_socket_is_the_one_in_use(host, expected, monkeypatch):
    monkeypatch.setattr("sys.platform", "linux")
    assert engine_socket(Mount("bind", "/var/run/docker.sock", "/s"), Endpoint(host)) == expected
