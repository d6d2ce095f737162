"""Completion, as click works it out and as real shells show it."""

import os
import subprocess
import sys

import pytest
from click.shell_completion import ShellComplete

from envclone.cli.tree import cli
from tests.support.projects import ENVCLONE
from tests.support.tools import require_tool

OFFERS = {
    "commands": ("tri", ["trial"]),
    "services of contracts and of Compose": ("up ", ["db", "stock"]),
    "services after a command that needs more": ("run st", ["stock"]),
    "experiments, in subfolders too": ("trial exp", ["experiments/bugs/b.yaml", "experiments/it.yaml"]),
    "kinds of fault": ("fault add mine la", ["latency"]),
    "a kind's settings": ("fault add mine latency stock j", ["jitter="]),
    "settings of no kind": ("fault add mine nope stock ", []),
    "runtimes": ("up --runtime d", ["docker"]),
    "clones, with no state folder": ("down ", []),
    "snapshots, with no state folder": ("up --from ", []),
    "a missing folder": ("-C nowhere up ", []),
}
# Each asks the shell's own machinery, but for zsh's, which works only in its line editor.
SHELLS = {
    "bash": """
        source "$SCRIPT"; COMP_WORDS=(envclone up st); COMP_CWORD=2
        _envclone_completion envclone; echo "${COMPREPLY[@]}"
    """,
    "fish": 'source "$SCRIPT"; complete --do-complete "envclone up st"',
    "zsh": """
        zmodload zsh/zpty; zpty shell zsh -f -i
        zpty -w shell 'autoload -U compinit; compinit -u -D; source "$SCRIPT"; echo RE""ADY'
        zpty -r shell seen '*READY*'
        zpty -w -n shell $'envclone up st\\t\\C-aecho GOT""=\\n'
        zpty -r shell seen '*GOT=envclone up *\n'; zpty -d shell
        echo ${${seen##*GOT=envclone up }%%[^a-z]*}
    """,
}


@pytest.fixture
def shop(project, monkeypatch):
    project.service("stock")
    project.write("contracts/broken.yaml", "service: [")
    project.write("compose.yaml", "services: {db: {ports: !reset []}, 'two words': {}}")
    project.experiment()
    project.experiment("bugs/b")
    monkeypatch.chdir(project.root)
    return project


def offered(line):
    *words, start = line.split(" ")
    return ShellComplete(cli, {}, "envclone", "_ENVCLONE_COMPLETE").get_completions(words, start)


@pytest.mark.parametrize(("line", "words"), OFFERS.values(), ids=OFFERS)
def test_what_is_offered(shop, home, line, words):
    assert [item.value for item in offered(line)] == words
    assert not home.exists()


def test_another_project_and_other_files(shop, monkeypatch):
    assert [item.type for item in offered("trial ../")] == ["file"]
    (shop.root.parent / "link").symlink_to(shop.root)
    monkeypatch.chdir(shop.root.parent)
    assert [item.value for item in offered("-C link up st")] == ["stock"]


@pytest.mark.soak
def test_clones_their_services_and_snapshots(project, monkeypatch):
    project.service("web")
    monkeypatch.chdir(project.root)
    with project.clone(name="mine") as clone:
        clone.snapshot("seeded")
        found = [[item.value for item in offered(line)] for line in ("down m", "logs mine ", "reset mine --to ")]
    assert found == [["mine"], ["web"], ["seeded"]]


def test_completing_imports_nothing_heavy(shop):
    asked = {"_ENVCLONE_COMPLETE": "bash_complete", "COMP_WORDS": "envclone up st", "COMP_CWORD": "2"}
    command = [sys.executable, "-X", "importtime", *ENVCLONE[1:]]
    done = subprocess.run(command, env=os.environ | asked, capture_output=True, text=True)
    assert done.stdout == "plain,stock\n"
    assert not [name for name in ("pydantic", "networkx", "boto", "rich", "asyncio") if name in done.stderr]


@pytest.mark.parametrize("shell", ["bash", *(pytest.param(name, marks=pytest.mark.soak) for name in ("fish", "zsh"))])
def test_in_a_real_shell(shop, home, tmp_path, shell):
    program, script = require_tool(shell), tmp_path / "script"
    script.write_text(shop.run("completion", shell).stdout)
    variables = os.environ | {"SCRIPT": str(script), "HOME": str(tmp_path), "TERM": "xterm"}
    done = subprocess.run([program, "-c", SHELLS[shell]], env=variables, capture_output=True, text=True, timeout=60)
    assert (done.stdout.strip(), done.stderr, home.exists()) == ("stock", "", False)
