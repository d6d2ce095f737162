"""Real builds, by each route that this machine has."""

import io
import os
import pickle
import signal
import subprocess
import sys
import tarfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler

import psutil
import pytest
from docker.errors import APIError

from envclone.ledger.home import Home
from envclone.model.container import Build, Payload
from envclone.model.errors import CloneError, InputError
from envclone.runtimes.docker.builds import by_command, cache
from envclone.runtimes.docker.builds.pruning import prune_builds
from envclone.runtimes.docker.endpoint import config_folder
from envclone.runtimes.docker.images import find_image
from envclone.runtimes.docker.marks import Marks
from envclone.runtimes.docker.supply import supply_images
from tests.runtimes.docker.engine_rig import BUILD_LINE, real_engine, service, serving, supply
from tests.runtimes.docker.registry import AUTH, running_registry
from tests.support.leaks import eventually

CALLER = """
import pickle, signal, sys
from envclone.runtimes.docker.builds import cache
from tests.runtimes.docker.engine_rig import real_engine, supply

signal.signal(signal.SIGINT, signal.default_int_handler)
command, container = pickle.load(sys.stdin.buffer)
cache.find_command = lambda _: command
supply(real_engine(), web=container)
"""


@pytest.fixture
def engine(images, home):
    engine = real_engine()
    yield engine
    for mark in marks_of(engine, home):
        with suppress(APIError):
            engine.api.remove_image(f"envclone-build:{mark.name}")


@pytest.fixture(params=["command", "api"])
def command(request, engine, monkeypatch):
    """The best docker command on the PATH, and then none."""
    found = by_command.find_command(engine) if request.param == "command" else None
    if request.param == "command" and not found:
        pytest.skip("no docker command here can use BuildKit")
    monkeypatch.setattr(cache, "find_command", lambda _: found)
    return found


@pytest.fixture
def folder(tmp_path):
    """A context that no other build has had."""
    return write(tmp_path / "my contéxt", {"unique": os.urandom(8).hex()})


def marks_of(engine, home):
    return list(Marks(Home(home), engine.endpoint).images.glob("*"))


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def copying(folder, **settings):
    return service(build=Build(folder, inline="FROM scratch\nCOPY . /out/", **settings))


def built(told):
    return sorted(name for name, text, _ in told if text == "building")


@contextmanager
def container_of(engine, image):
    container = engine.api.create_container(image.id, ["none"])["Id"]
    try:
        yield container
    finally:
        engine.api.remove_container(container)


def files_in(engine, image):
    with container_of(engine, image) as container:
        archive = io.BytesIO(b"".join(engine.api.get_archive(container, "/out")[0]))
    with tarfile.open(fileobj=archive) as tar:
        found = {entry.name[4:]: tar.extractfile(entry).read().decode() for entry in tar if entry.isfile()}
    return {name: text for name, text in found.items() if name not in ("unique", ".envclone.Dockerfile")}


def test_a_build_and_its_hit(engine, command, images, folder, monkeypatch):
    dockerfile = f"""
        FROM {images.busybox} AS wanted
        ARG WORD HOME
        COPY --chmod=741 . /out/
        RUN --mount=type=cache,target=/cache echo "$WORD $HOME $(stat -c '%a %u' /out/kept)" > /out/made
        FROM wanted
        RUN false
    """
    write(folder.parent, {"Outside": dockerfile, "Outside.dockerignore": "*.log\n.dockerignore"})
    write(folder, {"kept": "1", "a.log": "1", ".dockerignore": "kept"})
    build = Build(folder, "../Outside", args={"WORD": "two words", "HOME": "/h"}, target="wanted", labels={"a": "b"})
    web = service(image="envclone-test/never-tagged", build=build)
    found, told = supply(engine, web=web, twin=web, user=service(image=web.image))
    assert found["web"] == found["twin"] == found["user"]
    assert len(built(told)) == 1
    assert any("RUN --mount" in text for _, text, _ in told)
    assert files_in(engine, found["web"]) == {"kept": "1", "made": "two words /h 741 0\n"}
    assert found["web"].config["Labels"].items() >= {"a": "b", "envclone.build": "true"}.items()
    assert [tag.partition(":")[0] for tag in engine.api.inspect_image(found["web"].id)["RepoTags"]] == [
        "envclone-build"
    ]

    write(folder, {"kept": "1", "a.log": "2"})
    monkeypatch.setattr(cache, "find_command", None)
    assert supply(engine, web=web) == ({"web": found["web"]}, [])


def test_builds_on_builds_and_additional_contexts(engine, command, images, folder):
    base = replace(copying(write(folder / "base", {"a": "1", "unique": str(folder)})), image="envclone-test/base")
    dockerfile = """
        ARG BASE
        FROM $BASE
        COPY --from=sibling /out/a /out/b
        COPY --from=files . /out/
        COPY --from=tools /bin/sh /sh
    """
    files = write(folder / "files", {"c": "1", "d": "1", ".dockerignore": "d\n.*", "unique": str(folder)})
    contexts = {"sibling": "service:base", "files": files, "tools": f"docker-image://{images.busybox}"}
    app = write(folder / "app", {"Dockerfile": dockerfile})
    top = service(build=Build(app, args={"BASE": "envclone-test/base:latest"}, contexts=contexts))
    assert files_in(engine, supply(engine, top=top, base=base)[0]["top"]) == {"a": "1", "b": "1", "c": "1"}
    assert built(supply(engine, top=top, base=base)[1]) == []
    write(folder, {"base/a": "22", "files/c": "33"})
    assert files_in(engine, supply(engine, top=top, base=base)[0]["top"]) == {"a": "22", "b": "22", "c": "33"}
    assert find_image(engine, base.image) is None


def test_a_private_base_is_fetched_with_the_users_login(engine, command, folder, monkeypatch):
    with running_registry(engine.api.version()["Arch"]) as registry:
        name = f"{registry.address}/private/base"
        (folder / "cli-plugins").symlink_to(config_folder(os.environ) / "cli-plugins")
        write(folder, {"config.json": f'{{"auths": {{"{registry.address}": {{"auth": "{AUTH}"}}}}}}'})
        monkeypatch.setenv("DOCKER_HOST", engine.endpoint.host)
        monkeypatch.setenv("DOCKER_CONFIG", str(folder))
        web = service(build=Build(write(folder / "app", {"Dockerfile": f"FROM {name}\nCOPY . /"})))
        try:
            assert supply(engine, web=web)[0]["web"].config["Labels"]["edition"] == registry.edition
            assert built(supply(engine, web=web)[1]) == []
        finally:
            with suppress(APIError):
                engine.api.remove_image(name)


def test_a_failure_shows_its_output_but_no_values(engine, command, images, folder):
    dockerfile = f"FROM {images.busybox}\nARG TOKEN\nRUN seq 100; echo using $TOKEN; exit 3"
    told = []
    web = service(build=Build(folder, inline=dockerfile, args={"TOKEN": "hunter2"}))
    with pytest.raises(
        CloneError, match=r"(?s)web: the build failed.*100\n.*using \$\{TOKEN\}.*exit code: 3"
    ) as raised:
        supply_images(engine, {"web": web}, lambda *news: told.append(news))
    assert raised.value.problems[0].location == BUILD_LINE
    assert len(str(raised.value).splitlines()) <= 21
    assert "hunter2" not in f"{raised.value} {told}"


def test_secrets_and_ssh(engine, command, images, folder):
    file = write(folder.parent, {'a,"b': "from-a-file"}) / 'a,"b'
    subprocess.run(
        ["ssh-keygen", "-q", "-t", "rsa", "-b", "2048", "-m", "PEM", "-N", "", "-f", folder / "key"], check=True
    )
    secrets = (Payload("one", "one", file=file), Payload("two", "two", text="from-a-variable"))
    mounts = "--mount=type=secret,id=one --mount=type=secret,id=two --mount=type=ssh"
    script = "test -S $SSH_AUTH_SOCK && cat /run/secrets/one /run/secrets/two && false"
    build = Build(folder, inline=f"FROM {images.busybox}\nRUN {mounts} {script}", secrets=secrets)
    expected = "<secret one><secret two>" if command else "`secrets` and `ssh` needs buildx"
    with pytest.raises(CloneError, match=expected):
        supply(engine, web=service(build=replace(build, ssh=(f"default={folder / 'key'}",))))


def processes_with(word):
    return [process for process in psutil.process_iter(["cmdline"]) if word in " ".join(process.info["cmdline"] or ())]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_build_ends_with_its_caller(engine, command, images, folder, home, number):
    if sys.platform != "linux" or "Desktop" in engine.api.info()["OperatingSystem"]:
        pytest.skip("the build's processes cannot be seen from here")
    seconds = str(10**8 + int.from_bytes(os.urandom(3)))
    build = Build(folder, inline=f"FROM {images.busybox}\nRUN sleep {seconds}", args={"TOKEN": f"hidden-{seconds}"})
    with subprocess.Popen([sys.executable, "-c", CALLER], stdin=subprocess.PIPE, stderr=subprocess.DEVNULL) as caller:
        pickle.dump((command, service(build=build)), caller.stdin)
        caller.stdin.close()
        was_building, exposed = (
            eventually(lambda: processes_with(f"sleep {seconds}"), 90),
            processes_with(f"hidden-{seconds}"),
        )
        caller.send_signal(number)
    assert was_building
    assert not exposed
    assert eventually(lambda: not processes_with(f"sleep {seconds}") and not processes_with(str(folder)))


def test_ten_callers_build_once(engine, folder):
    with ThreadPoolExecutor(10) as pool:
        results = list(pool.map(lambda _: supply(engine, web=copying(folder)), range(10)))
    assert len({found["web"].id for found, _ in results}) == 1
    assert [name for _, told in results for name in built(told)] == ["web"]


def test_every_input_is_in_the_key(engine, images, folder, home, monkeypatch):
    tag = f"envclone-test/moving-{os.urandom(4).hex()}"

    def pretend(_cache, _recipe, _built, draft, *_):
        engine.api.tag(images.busybox, draft)
        return find_image(engine, draft)

    monkeypatch.setattr(cache.BuildCache, "_build", pretend)
    build = Build(folder, inline=f"FROM {tag} AS a")
    changes = [{}, {"args": {"A": "1"}}, {"args": {"A": "2"}}, {"target": "a"}, {"labels": {"a": "b"}}, {"inline": ""}]
    engine.api.tag(images.busybox, tag)
    try:
        for change in changes:
            supply(engine, web=service(build=replace(build, **change)))
        supply(engine, web=service(build=build, platform=f"linux/{engine.api.version()['Arch']}"))
        engine.api.tag(images.redis, tag)
        supply(engine, web=service(build=build))
    finally:
        engine.api.remove_image(tag)
    assert len(marks_of(engine, home)) == len(changes) + 2


def backdated(folder, files):
    for name in files:
        os.utime(write(folder, {name: files[name]}) / name, (10**9, 10**9))


def test_edits_that_keep_size_and_time_are_built(engine, command, folder):
    web = service(build=Build(folder / "app", contexts={"more": folder / "more"}))
    for a, b, name in ("11x", "21x", "22y"):
        dockerfile = f"FROM scratch\nCOPY a /out/{name}\nCOPY --from=more b /out/"
        backdated(folder, {"app/a": a, "more/b": b, "app/Dockerfile": dockerfile})
        assert files_in(engine, supply(engine, web=web)[0]["web"]) == {name: a, "b": b}


def test_an_edit_that_is_undone_during_the_build_spoils_no_key(engine, command, folder, monkeypatch):
    def disturbed(*arguments):
        backdated(folder, {"a": "during"})
        run(*arguments)
        backdated(folder, {"a": "before"})

    builder = "build_by_command" if command else "build_by_engine"
    run = getattr(cache, builder)
    backdated(folder, {"a": "before"})
    monkeypatch.setattr(cache, builder, disturbed)
    assert files_in(engine, supply(engine, web=copying(folder))[0]["web"]) == {"a": "during"}
    monkeypatch.setattr(cache, builder, run)
    assert files_in(engine, supply(engine, web=copying(folder))[0]["web"]) == {"a": "before"}


def test_the_base_of_a_stage_chosen_by_platform_is_in_the_key(engine, command, images, folder):
    tag = f"envclone-test/moving-{os.urandom(4).hex()}"
    stages = f"FROM {tag} AS base-{engine.api.version()['Arch']}\nFROM envclone-test/absent AS base-other"
    web = service(build=Build(folder, inline=f"{stages}\nFROM base-${{TARGETARCH}}"))
    try:
        for base in (images.busybox, images.redis):
            engine.api.tag(base, tag)
            layers = engine.api.inspect_image(supply(engine, web=web)[0]["web"].id)["RootFS"]
            assert layers == engine.api.inspect_image(base)["RootFS"]
        assert built(supply(engine, web=web)[1]) == []
    finally:
        engine.api.remove_image(tag)


def test_contexts_at_a_url(engine, folder, tmp_path):
    def commit(text):
        write(folder, {"sub/a": text, "sub/unique": str(folder), "sub/Dockerfile": "FROM scratch\nCOPY a /out/"})
        for words in (["add", "."], ["commit", "-qm", "m"], ["update-server-info"]):
            git(*words)

    def git(*words):
        subprocess.run(["git", "-c", "user.name=a", "-c", "user.email=a@a.test", *words], cwd=folder, check=True)

    git("init", "-q", "-b", "main")
    commit("first")
    (tmp_path / "app.git").symlink_to(folder / ".git")
    with tarfile.open(tmp_path / "app.tar.gz", "w:gz") as tar:
        tar.add(folder / "sub", ".")
    with serving(partial(SimpleHTTPRequestHandler, directory=tmp_path)) as address:
        web = service(build=Build(f"http://me:hunter2@{address}/app.git#main:sub"))
        found, told = supply(engine, web=web, packed=service(build=Build(f"http://{address}/app.tar.gz")))
        assert files_in(engine, found["web"]) == files_in(engine, found["packed"]) == {"a": "first"}
        assert "hunter2" not in str(told)
        assert built(supply(engine, web=web)[1]) == []
        commit("second")
        assert files_in(engine, supply(engine, web=web)[0]["web"]) == {"a": "second"}
        with pytest.raises(CloneError, match=f"context http://{address}/app.git#mian: it has no branch or tag 'mian'"):
            supply(engine, web=service(build=Build(f"http://me:hunter2@{address}/app.git#mian")))


def test_a_build_stands_in_for_a_pull_that_fails(engine, folder):
    with running_registry("none") as registry:
        web = replace(copying(folder), image=f"{registry.address}/app:absent", pull_policy="always")
        assert built(supply(engine, web=web)[1]) == ["web"]


def test_all_mistakes_are_reported_before_any_work(engine, folder):
    with pytest.raises(InputError) as raised:
        supply(
            engine,
            a=service(build=Build(folder / "absent")),
            b=service(build=Build(folder)),
            c=service(build=Build(folder, inline="FROM x", contexts={"x": "service:z"})),
            d=service(image="d", build=Build(folder, inline="FROM e")),
            e=service(image="e", build=Build(folder, inline="FROM d")),
        )
    assert [problem.message for problem in raised.value.problems] == [
        f"a: the build context, {folder / 'absent'}, is not a folder",
        f"b: cannot read {folder / 'Dockerfile'}: No such file or directory",
        "c: the additional context 'x' is the service 'z', which this clone does not build; choose from: a, b, c, d, e",
        "these builds start from each other: d -> e -> d",
    ]
    assert {problem.location for problem in raised.value.problems} == {BUILD_LINE}


def test_only_old_and_idle_builds_are_pruned(engine, folder, home):
    services = {name: copying(folder, labels={"name": name}) for name in ("idle", "busy", "recent")}
    found, _ = supply(engine, **services)
    for mark in marks_of(engine, home):
        os.utime(mark, (0, mark.stat().st_mtime - 15 * 86400))
    supply(engine, recent=services["recent"])
    with container_of(engine, found["busy"]):
        prune_builds(engine, Home(home))
    assert [name for name, image in found.items() if find_image(engine, image.id)] == ["busy", "recent"]
    assert len(marks_of(engine, home)) == 2
