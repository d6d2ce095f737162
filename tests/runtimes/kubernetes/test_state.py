"""Files, users, snapshots and forks."""

import json

import pytest

from tests.examples.notes import add_note, copy_notes, stored_notes
from tests.runtimes.kubernetes.rig import agent
from tests.support.agents import ask, compose_agent
from tests.support.cluster import CONTEXT, SETTINGS
from tests.support.leaks import eventually

pytestmark = pytest.mark.soak
NOTE = "/envclone/data/note"


def test_mounts_secrets_users_and_what_the_image_holds(project, cluster, images, home):
    project.write("web/Dockerfile", f"""
        FROM {images.python}
        RUN echo app:x:1234:4321::/:/bin/sh >> /etc/passwd && mkdir /held && echo old > /held/a && chown -R 1234 /held
    """)  # fmt: skip
    project.write("conf/one.txt", "one").chmod(0o600)
    project.write("code/two é.txt", "two")
    project.write("key.txt", "hunter2-secret")
    web = {key: value for key, value in compose_agent(images).items() if key != "image"}
    volumes = ["./conf/one.txt:/etc/one.txt:ro", "./code:/code:ro", "held:/held"]
    web |= {"build": "web", "user": "app", "volumes": volumes, "secrets": ["key"], "tmpfs": ["/scratch"]}
    web["environment"] = {"PASSWORD": "hunter2-secret", "ODD": "$$(HOME) $$$$"}
    project.write(
        "compose.yaml", {"services": {"web": web}, "volumes": {"held": {}}, "secrets": {"key": {"file": "key.txt"}}}
    )
    with project.clone() as clone:
        url, paths = clone.url("web"), ("/etc/one.txt", "/code/two é.txt", "/run/secrets/key", "/held/a")
        assert [ask(url, "read", path=path)["text"] for path in paths] == ["one", "two", "hunter2-secret", "old\n"]
        assert [
            "written" in ask(url, "write", path=f"{to}/new", text="x") for to in ("/held", "/scratch", "/code")
        ] == [True, True, False]
        assert ask(url, "about")["env"]["ODD"] == "$(HOME) $$"
        assert project.run("exec", clone.name, "web", "--", "sh", "-c", "id -u; id -g").stdout == "1234\n4321\n"
        assert "hunter2" not in json.dumps(cluster.get("pods,configmaps", "-n", cluster.namespaces_of(home)[0]))


def test_snapshot_reset_and_a_fork_on_the_context_of_its_original(project, cluster):
    agent(project, "web", {"env": {"DATA": "${self.data}"}})
    project.write("envclone.yaml", {"kubernetes": {"load": SETTINGS["load"]}})
    web = project.json("up", "--name", "a", "--runtime", "kubernetes", "--context", CONTEXT)["services"]["web"][
        "endpoints"
    ]["api"]
    ask(web, "write", path=NOTE, text="first")
    project.run(
        "exec", "a", "web", "--", "sh", "-c", "head -c 20000000 /dev/urandom > $DATA/big; cd $DATA; md5sum big > sum"
    )
    project.run("snapshot", "a", "seeded")
    ask(web, "write", path=NOTE, text="second")
    fork = project.json("fork", "a", "--name", "b")["services"]["web"]["endpoints"]["api"]
    project.run("reset", "a", "--to", "seeded")
    assert [ask(each, "read", path=NOTE)["text"] for each in (web, fork)] == ["first", "second"]
    project.run("exec", "b", "web", "--", "sh", "-c", "cd $DATA; md5sum -c sum")
    project.run("reset", "a")
    assert ask(web, "read", path=NOTE) == {"error": "FileNotFoundError"}


def test_a_fork_of_the_compose_example_has_postgresqls_rows(project, cluster, images, monkeypatch):
    def store(clone, text):
        add_note(clone.url("nginx.80"), text)
        assert eventually(lambda: text in stored_notes(clone.url("nginx.80")))

    with copy_notes(project, images, monkeypatch).clone(runtime="kubernetes") as original:
        store(original, "seeded")
        with original.fork() as fork:
            store(fork, "in the fork")
            assert stored_notes(fork.url("nginx.80")) == ["seeded", "in the fork"]
        assert stored_notes(original.url("nginx.80")) == ["seeded"]


def test_cpu_is_limited_and_a_secret_rotated(project, cluster):
    agent(project, "web", {"secrets": ["KEY"]})
    with project.clone() as clone:
        with clone.fault("cpu", "web", share="1%") as fault:
            assert eventually(lambda: ask(clone.url("web"), "about") and fault.fired)
        before = ask(clone.url("web"), "about")["env"]["KEY"]
        with clone.fault("rotate", "web"):
            assert ask(clone.url("web"), "about")["env"]["KEY"] != before
