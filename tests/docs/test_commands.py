"""Every command that a page shows or mentions is one that exists, also where it is not run."""

import re
import shlex
import tomllib

import pytest
import yaml

from tests.docs.pages import PAGES, block_with, blocks_of, none_of, spans_of
from tests.docs.parsing import calls_in, mistake_in, mistakes_in_span
from tests.support.projects import REPOSITORY


def lines_of(block):
    """Of shell, also in a workflow."""
    return [command.text for command in block.commands] + re.findall(r"^ *- run: (.*)", block.text, re.MULTILINE)


LINES = [(block, line) for page in PAGES for block in blocks_of(page) for line in lines_of(block)]
TEXTS = [line for _, line in LINES] + [span for page in PAGES for span in spans_of(page)]


def test_commands_in_blocks_parse():
    calls = [(block, call) for block, line in LINES for call in calls_in(line)]
    assert len(calls) > 100
    none_of(f"{block}: {found}" for block, call in calls if (found := mistake_in(call, is_whole=True)))


def test_commands_in_prose_parse():
    spans = [(page, span) for page in PAGES for span in spans_of(page)]
    none_of(f"{page}: `{span}`: {found}" for page, span in spans for found in mistakes_in_span(span))


@pytest.mark.parametrize(
    ("line", "told"),
    [
        ("envclone tril", "is not a command"),
        ("A=1 envclone -C x trial --sede 1 # one", "No such option"),
        ('eval "$(envclone env mine yours)"', "too many"),
        ("if true; then envclone fault ad mine; fi", "ad"),
        ("envclone fault add mine latency > out", "lacks"),
        ("envclone up --name", "requires"),
    ],
)
def test_a_wrong_command_is_noticed(line, told):
    [call] = calls_in(line)
    assert told in mistake_in(call, is_whole=True)


def test_the_pre_commit_hook_exists_and_takes_those_arguments():
    [hook] = yaml.safe_load(block_with("docs/ci.md", "repos:").text)["repos"][0]["hooks"]
    entries = {
        each["id"]: each["entry"] for each in yaml.safe_load((REPOSITORY / ".pre-commit-hooks.yaml").read_text())
    }
    [call] = calls_in(shlex.join([*entries[hook["id"]].split(), *hook["args"]]))
    assert mistake_in(call, is_whole=True) is None


def test_the_experiments_named_in_an_example_exist():
    named = [
        (folder[1], pattern)
        for block in {block for block, _ in LINES}
        if (folder := re.search(r"(?:cd|cp -r) (examples/[\w-]+)", block.text))
        for pattern in re.findall(r"envclone trial (\S+\.yaml)", block.text)
    ]
    assert named
    assert [(folder, pattern) for folder, pattern in named if not any((REPOSITORY / folder).glob(pattern))] == []


def test_make_targets_exist():
    targets = re.findall(r"^([a-z-]+):", (REPOSITORY / "Makefile").read_text(), re.MULTILINE)
    assert {text.split()[1] for text in TEXTS if text.startswith("make ")} <= set(targets)


def test_extras_exist():
    extras = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    named = (found for text in TEXTS for found in re.findall(r"(?:envclone|install '\.)\[([a-z,]+)\]", text))
    assert {extra for found in named for extra in found.split(",")} <= set(extras)


def test_the_repositorys_files_that_are_named_exist():
    # Other folders, such as `experiments/`, are as likely to be the reader's.
    ours = re.compile(r"(tests/(?!integration)|scripts/|benchmarks/|envclone/|examples/|docs/)[\w/.-]+")
    words = {word for text in TEXTS for word in shlex.split(text.replace("'", " ").replace('"', " "), posix=False)}
    assert sorted(word for word in words if ours.fullmatch(word) and not (REPOSITORY / word).exists()) == []
