"""The keys that each command really prints with --json, on a small project."""

import json
import os
import re
import subprocess
import sys
import tempfile
from contextlib import chdir, redirect_stderr, redirect_stdout
from io import StringIO
from pathlib import Path
from unittest import mock

import httpx

from envclone.cli import approving
from envclone.cli.endings import exit_code_of
from envclone.cli.tree import cli
from scripts.reference.command_tree import every_command
from tests.support.projects import REPOSITORY, ProjectFolder

OPAQUE = re.compile(r".*\.(measures|refs)$|.*trials\[\]\.failures$")
"""Their keys vary, or are listed elsewhere."""
BY_CHANCE = re.compile(r"explore \.(unconfirmed\[|unexplored\[|failures\[\]\.faults\[\]\.(?!kind|target))")
"""What a search prints depends on which of its trials ends first."""
TYPES = {bool: "boolean", int: "number", float: "number", str: "text", list: "list", dict: "object"}
CALL = [sys.executable, "-S", "-c", "import urllib.request as r; r.urlopen('${web.api.url}/call')"]


class Terminal:
    """It runs commands in this process, so that their imports are paid once."""

    def __init__(self):
        self.facts = set()

    def run(self, *words, codes=(0,)):
        with redirect_stdout(StringIO()) as out, redirect_stderr(StringIO()) as err:
            code = exit_code_of(cli, [*words, "--json"], lambda: None)
        assert code in codes, out.getvalue() + err.getvalue()
        names = [name for name, _ in every_command() if name.split() == list(words[: len(name.split())])]
        modes = [word for word in words if word in ("--observed", "--due") and words[0] != "findings"]
        name = "any failure" if code == 2 else " ".join([names[-1], *modes])
        report = json.loads(out.getvalue())
        self.facts |= {(f"{name} {path}", kind) for path, kind in _keys(report)}
        return report


def _keys(value, path=""):
    if isinstance(value, list):
        for each in value:
            yield from _keys(each, f"{path}[]")
    elif isinstance(value, dict) and not OPAQUE.match(path):
        for key, each in value.items():
            inner = f"{path}.{key}"
            yield inner, "key"
            if each is not None and key != "crashed":  # That is null if a keeper is slow to answer.
                yield inner, TYPES[type(each)]
            yield from _keys(each, inner)


def facts(story):
    """From one process of its own, since commands change signals' handlers and the working folder."""
    with tempfile.TemporaryDirectory() as scratch:
        plain = {name: value for name, value in os.environ.items() if not name.startswith(("GITHUB_", "GITLAB_", "CI"))}
        command = [sys.executable, "-m", __name__, story.__name__, scratch]
        variables = plain | {"ENVCLONE_HOME": f"{scratch}/home"}
        done = subprocess.run(
            command, cwd=REPOSITORY, env=variables, input="", stdout=subprocess.PIPE, text=True, check=True
        )
    return set(map(tuple, json.loads(done.stdout)))


def _tell(story, scratch):
    project, terminal = ProjectFolder(Path(scratch).resolve() / "shop"), Terminal()
    os.chdir(project.root)
    _write(project)
    try:
        story(project, terminal.run)
    finally:
        terminal.run("down", "--all")
    print(json.dumps([fact for fact in terminal.facts if not BY_CHANCE.match(fact[0])]))


def _write(project):
    project.service("stock", owner="stores")
    project.service("web", calls="stock")
    project.experiment("holds", workload={"command": CALL}, expect=["exit == 0"], root="web")
    project.experiment("fails", workload={"command": "false"}, expect=["exit == 0"], root="stock", owner="ana")
    project.git("init", "--initial-branch=main")
    _commit(project, "Begin")


def _commit(project, message):
    project.git("add", ".")
    project.git("commit", "--allow-empty", "-m", message)


def everyday(project, run):
    run("up", "nothing", codes=[2])
    for command in (
        "config",
        "graph",
        "doctor",
        "gc",
        "fault kinds",
        "hook install",
        "hook uninstall",
        "journal --due",
    ):
        run(*command.split(), codes=[0, 5])
    project.write("a.json", {"type": "number"})
    project.write("b.json", {"type": "integer"})
    run("compat", "a.json", "b.json", codes=[1])
    project.write("production.yaml", {"services": {"web": {"image": "web"}, "other": {"image": "other"}}})
    run("drift", "--against", "production.yaml", codes=[1])
    _with_clones(project, run)
    project.service("stock", owner="stores", provides={"api": {"protocol": "http", "ready": "/", "port": 81}})
    run("check", "--against", "HEAD", "--require-proof", codes=[3])
    with chdir(ProjectFolder(project.root.with_name("empty")).root):
        run("init")


def _with_clones(project, run):
    url = run("up", "--name", "mine")["services"]["web"]["endpoints"]["api"]
    httpx.get(f"{url}/call", trust_env=False, verify=False)
    run("fault", "add", "mine", "latency", "web -> stock", "delay=1ms")
    for command in ("fault ls mine", "ls", "env mine", "logs mine", "graph --observed mine", "fault rm mine"):
        run(*command.split())
    for command in ("snapshot mine seeded", "snapshots", "snapshots rm seeded", "fork mine", "reset mine"):
        run(*command.split())
    run("fault", "add", "mine", "latency", "web -> stock", "delay=1ms")
    run("halt", "--hold")
    run("halt", "--release")
    run("down", "--all")


def trying(project, run):
    faults = [{"kind": "latency", "target": "web -> stock", "delay": "1ms"}]
    project.experiment("slow", workload={"command": CALL}, expect=["exit == 0"], root="web", faults=faults)
    run("trial", "experiments/slow.yaml", "experiments/fails.yaml", codes=[1])
    run("journal", "note", "As feared")
    finding = run("findings")["findings"][0]["id"]
    run("findings", "assign", finding, "--owner", "ana", "--change", "Mend it", "--due", "2d")
    run("findings", "accept", finding, "--reason", "Later", "--until", "2d")
    for command in (
        f"findings show {finding}",
        "findings",
        "journal",
        "report",
        "journal export j",
        "journal import j",
    ):
        run(*command.split())
    run("graduate", "experiments/slow.yaml", codes=[1, 3])
    project.experiment("red", workload={"command": CALL}, expect=["exit == 0"], root="web", severity="red")
    with mock.patch.multiple(approving, at_terminal=lambda: True, ask=lambda question: "yes"):
        run("approve", "experiments/red.yaml")
    (project.root / "experiments/red.yaml").unlink()
    _commit(project, "Try")
    _searching(project, run)


def _searching(project, run):
    run("run", "stock", "--each", "echo a", "--each", "echo b", "--question", "Which?")
    run("compare", "experiments/fails.yaml", "--candidate", "stock:A=1", codes=[1])
    # With one service, the search soon comes to its end.
    project.experiment("one", workload={"target": "stock", "count": 4, "rate": "10/s", "timeout": "1s"})
    run("explore", "experiments/one.yaml", "--seed", "1", "--output", "../found", codes=[1])
    project.git("checkout", "-b", "change")
    project.write("stock/notes.txt", "changed")
    _commit(project, "Change stock\n\nenvclone: create stock\nenvclone: trial experiments/fails.yaml")
    run("commit", codes=[1])
    run("audit", "--experiment", "experiments/fails.yaml", "--output", "../found", codes=[0, 1, 3])
    (project.root / "experiments/one.yaml").unlink()
    run("ci", "--base", "main", codes=[1])


if __name__ == "__main__":
    _tell(globals()[sys.argv[1]], sys.argv[2])
