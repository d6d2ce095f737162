"""What is refused, and how."""

import copy
import json

import pytest

from envclone.load.compose import findings
from envclone.load.compose.parsing import parse_documents

REFUSED = {
    "enviroment: []": "'enviroment' is not a key of services.web; did you mean 'environment'?",
    "image: again": "'image' is repeated; it is first on line 3",
    "ports:": "services.web.ports is empty",
    "ports: ['80:http']": "with ports from 1 to 65535, and '80:http' is not",
    "ports: [1-2:1-3]": "two ranges of the same length",
    "user: 1000": "services.web.user must be text; put the value in quotes",
    "tty: maybe": "must be true or false, and 'maybe' is not",
    "healthcheck: {interval: 10}": "must be a duration such as 10s",
    "healthcheck: {test: [curl]}": "must start with one of: CMD, CMD-SHELL, NONE",
    "command: a 'b": "a closing ' is missing",
    "volumes: [$NOWHERE:/a]": "the value of '$NOWHERE:/a' is not",
    "volumes: [data:/a]": "'web' uses 'data', which is not under the top-level `volumes`",
    "networks: [defualt]": "did you mean 'default'?",
    "secrets: [key]": "not under the top-level `secrets`",
    "depends_on: [bd]": "'web' depends on 'bd', which is not a service",
    "depends_on: [db]": "whose profile is not active; activate one of: data",
    "depends_on: [web]": "services wait for each other: web -> web",
    "depends_on: {web2: {condition: healthy}}": "did you mean 'service_healthy'?",
    "depends_on: {web2: {}}": "needs the key 'condition'",
    "container_name: taken\nscale: 2": "cannot share one container_name",
    "scale: 2\ndeploy: {replicas: 3}": "scale and deploy.replicas different values",
    "network_mode: host\nnetworks: [default]": "both network_mode and networks",
    "env_file: absent.env": "absent.env cannot be read",
    "user: ${WHO:?ask the team}": "the variable WHO needs a value, from the environment or .env: ask the team",
    "user: ${WHO": "starts no variable",
    "user: *who": "*who names no earlier anchor",
    "extends: web": "services extend each other without end: web -> web",
    "extends: wbe2": "did you mean 'web2'?",
    "extends: {file: absent.yml, service: a}": "absent.yml cannot be read",
}


@pytest.mark.parametrize(("keys", "expected"), REFUSED.items(), ids=REFUSED.keys())
def test_a_mistake_is_one_message_with_its_line(folder, keys, expected):
    [problem] = folder.with_service(keys, "  db: {image: a, profiles: [data]}\n  web2: {image: a}").problems()
    assert problem.startswith("compose.yaml:4: ")
    assert expected in problem


def test_all_problems_are_collected_in_order(folder):
    folder.write({"a.env": "A=1\nnot a variable"}).with_service("tty: 2\nlinks: [a]\nenv_file: a.env", "  api: {}")
    assert [problem.partition(": ")[0] for problem in folder.problems()] == [
        *("a.env:2", "compose.yaml:4", "compose.yaml:5", "compose.yaml:7")
    ]


def test_no_message_holds_a_secret(folder):
    folder.write({".env": "KEY=hunter2\nhunter2 hunter2\nB=${hunter2\nC='hunter2"}).with_service("""
        ports: [$KEY]
        tty: $KEY
        command: login 'hunter2
        environment: [A: hunter2, B =hunter2]
        user: ${UNSET:?$KEY}
    """)
    problems = folder.problems()
    assert len(problems) == 9
    assert "hunter2" not in str(problems)


def test_files_that_include_each_other(folder):
    folder.write({"compose.yaml": "include: [a.yml]", "a.yml": "include: [compose.yaml]"})
    assert folder.problems() == ["a.yml:1: files include each other without end: compose.yaml -> a.yml -> compose.yaml"]


def test_a_remote_include_is_not_fetched(folder):
    [problem] = folder.write({"compose.yaml": "include: ['oci://registry.test/app']"}).problems()
    assert "only files on this machine are read" in problem


BOMBS = {
    "aliases": {"compose.yaml": "x-0: &a0 x\n" + "".join(f"x-{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))},
    "nesting": {"compose.yaml": "x-a: " + "[" * 100_000},
    "variables": {"compose.yaml": "services: {}", ".env": "A=xx\n" + "A=$A$A\n" * 60},
    "includes": {
        "compose.yaml": "include: [0.yml]",
        **{f"{n}.yml": f"include: [{n + 1}.yml, {n + 1}.yml]" for n in range(40)},
        "40.yml": "services: {}",
    },
    "ports": {"compose.yaml": f"services: {{a: {{image: a, expose: {['1-65535'] * 9}}}}}"},
}


@pytest.mark.parametrize("files", BOMBS.values(), ids=BOMBS.keys())
def test_what_expands_without_bound_is_refused(folder, files, monkeypatch):
    monkeypatch.setattr(findings, "LIMITS", dict.fromkeys(findings.LIMITS, 5_000) | {"characters": 200_000})
    assert [problem.code for problem in folder.write(files).read()[1]] == ["too-large"]


EVERYTHING = {
    "name": "shop",
    "include": [{"path": ["other.yml"], "env_file": "a.env", "project_directory": "."}],
    "services": {
        "web": {
            "extends": {"file": "other.yml", "service": "db"},
            "build": {"context": ".", "args": ["A"], "secrets": ["key"], "additional_contexts": {"a": "b"}},
            "command": ["a"],
            "env_file": [{"path": "a.env", "required": True}],
            "label_file": ["a.env"],
            "ports": [{"target": 1, "published": "2", "protocol": "tcp"}],
            "expose": [1],
            "volumes": [{"type": "volume", "source": "data", "target": "/a", "volume": {"subpath": "b"}}],
            "tmpfs": ["/t"],
            "networks": {"back": {"aliases": ["a"]}},
            "depends_on": {"db": {"condition": "service_started"}},
            "links": ["db"],
            "extra_hosts": {"a": ["::1"]},
            "secrets": [{"source": "key", "target": "a", "uid": "1"}],
            "devices": [{"source": "/a"}],
            "ulimits": {"a": {"soft": 1, "hard": 1}},
            "gpus": [{"count": 1}],
            "post_start": [{"command": "a"}],
            "deploy": {"replicas": 1, "restart_policy": {"condition": "any"}},
        }
    },
    "networks": {"back": {"external": {"name": "a"}}},
    "volumes": {"data": {"driver_opts": {"o": "bind", "device": "/a"}}},
    "secrets": {"key": {"environment": "HOME"}},
}


def paths_in(value, path=()):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield (*path, key)
        yield from paths_in(value[key], (*path, key))


@pytest.mark.parametrize("wrong", [None, "", "\0", -1.5, [], {}, [[None]], {"a": {}}], ids=repr)
def test_a_wrong_value_anywhere_gives_a_project_or_placed_problems(folder, wrong):
    folder.write(
        {"other.yml": "services: {db: {image: a}}", "a.env": "", "compose.yaml": json.dumps(EVERYTHING)}
    ).load()
    for *parents, last in paths_in(EVERYTHING):
        place = changed = copy.deepcopy(EVERYTHING)
        for key in parents:
            place = place[key]
        place[last] = wrong
        project, problems = folder.write({"compose.yaml": json.dumps(changed)}).read()
        assert bool(project) != bool(problems)
        assert all(problem.line for problem in problems)


def test_an_alias_bomb_is_refused_before_it_is_expanded(tmp_path):
    with pytest.raises(findings.TooLargeError):
        parse_documents(BOMBS["aliases"]["compose.yaml"], "compose.yaml", findings.Findings(tmp_path))
