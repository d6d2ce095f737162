"""Which services a change reaches, with real git."""

import pytest

from envclone.api.changes import changed_services
from envclone.api.envers import system_at

COMPOSE = """
services:
  base: {build: base, image: our-base}
  web: {build: {context: web, dockerfile: ../web.Dockerfile}, env_file: web.env}
  db: {image: "postgres:${VERSION}", volumes: ["./init:/init:ro", "/etc/hostname:/host:ro"]}
"""
FILES = {
    "compose.yaml": COMPOSE,
    ".env": "VERSION=15\n",
    "web.env": "MODE=a\n",
    "web.Dockerfile": "FROM our-base\n",
    "base/Dockerfile": "FROM scratch\n",
    "web/app.py": "",
    "init/1.sql": "",
    "lib/shared.py": "",
    "both/one/app.py": "print(1)\n",
    "both/two/app.py": "",
    "alone/app.py": "",
    "seed/a.txt": "",
    "program/Pulumi.yaml": "name: infra\nruntime: python\n",
    "event.json": {"$ref": "part.json"},
    "part.json": {"type": "object"},
}
EVERY = {"base", "web", "db", "one", "two", "alone", "store", "infra"}
CASES = {
    "a file of nobody's": ({"README.md": "x"}, set()),
    "a new, untracked file": ({"alone/né w.py": "x"}, {"alone"}),
    "a shared source root": ({"both/common.py": "x"}, {"one", "two"}),
    "a file that moves to another service": (
        {"both/one/app.py": None, "web/moved.py": "print(1)\n"},
        {"one", "two", "web"},
    ),
    "what a link in the source leads to": ({"lib/shared.py": "x"}, {"alone"}),
    "a Dockerfile outside the context": ({"web.Dockerfile": "FROM our-base\nUSER 1\n"}, {"web"}),
    "an image that another starts from": ({"base/Dockerfile": "FROM scratch\nUSER 1\n"}, {"base", "web"}),
    "a bind mount": ({"init/1.sql": "x"}, {"db"}),
    "an env_file": ({"web.env": "MODE=b\n"}, {"web"}),
    "a variable": ({".env": "VERSION=16\n"}, {"db"}),
    "one Compose entry": ({"compose.yaml": "\n# moved" + COMPOSE.replace(":ro", "")}, {"db"}),
    "a removed Compose service": ({"compose.yaml": COMPOSE.partition("  db:")[0]}, EVERY - {"db"}),
    "a stack's program": ({"program/__main__.py": "x"}, {"infra"}),
    "a seed": ({"seed/a.txt": "x"}, {"store"}),
    "what a schema refers to": ({"part.json": {"type": "array"}}, {"store"}),
    "the project's settings": ({"envclone.yaml": "ttl: 1h\n"}, EVERY),
}


@pytest.fixture
def committed(project):
    for name, content in FILES.items():
        project.write(name, content)
    (project.root / "alone/lib").symlink_to("../lib")
    run = {"command": "true", "runtime": "process"}
    project.contract("alone", source="alone", run=run)
    for name in ("one", "two"):
        project.contract(name, source={"root": "both", "path": f"both/{name}"}, run=run)
    products = {"files": {"aws": "s3:bucket", "seed": "seed"}, "events": {"aws": "sqs:queue", "schema": "event.json"}}
    project.contract("store", provides=products)
    project.contract("infra", stack="program")
    project.git("init", "-q")
    project.git("add", ".")
    project.git("commit", "-qm", "Base")
    return project


@pytest.mark.parametrize(("edits", "expected"), CASES.values(), ids=CASES.keys())
def test_what_a_change_reaches(committed, edits, expected):
    for name, content in edits.items():
        (committed.root / name).unlink() if content is None else committed.write(name, content)
    assert changed_services(system_at(committed.root), committed.root, "HEAD", None) == expected


def test_between_commits_the_working_tree_does_not_count(committed):
    committed.write("alone/app.py", "x")
    committed.git("commit", "-qam", "Change")
    committed.write("seed/a.txt", "x")
    assert changed_services(system_at(committed.root, at="HEAD"), committed.root, "HEAD~", "HEAD") == {"alone"}


def test_a_service_at_a_tag_changes_only_with_its_pin(committed):
    run = {"command": "true", "runtime": "process"}
    committed.git("tag", "v1")
    committed.contract("alone", source={"path": "alone", "ref": "v1"}, run=run)
    committed.git("commit", "-qam", "Pin")
    committed.git("tag", "v2")
    committed.write("alone/app.py", "x")
    assert changed_services(system_at(committed.root), committed.root, "HEAD", None) == set()
    committed.contract("alone", source={"path": "alone", "ref": "v2"}, run=run)
    assert changed_services(system_at(committed.root), committed.root, "HEAD", None) == {"alone"}
