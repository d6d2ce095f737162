"""What the docs show is what the product accepts."""

import re

import pytest

import envclone
from envclone.cli.main import cli
from envclone.load.validation import read_model
from envclone.model.contract import Contract
from envclone.model.experiment import Experiment
from envclone.model.settings import Settings
from tests.support.projects import REPOSITORY

PAGES = [REPOSITORY / "README.md", *sorted(REPOSITORY.glob("docs/*.md"))]
FIRST_KEYS = {"service": Contract, "hypothesis": Experiment, "name": Settings}


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


WHOLE_FILES = [
    pytest.param(FIRST_KEYS[key[1]], block, id=f"{page.stem}-{key[1]}")
    for page in PAGES
    for block in blocks(page, "yaml")
    if (key := re.search(r"^(\w+):", block, re.MULTILINE)) and key[1] in FIRST_KEYS
]


@pytest.mark.parametrize(("model", "text"), WHOLE_FILES)
def test_each_file_shown_is_valid(project, model, text):
    assert read_model(model, project.write("shown.yaml", text), "shown.yaml")[1] == []


def test_the_python_example_runs_on_the_shop(monkeypatch):
    monkeypatch.chdir(REPOSITORY)
    names = {}
    exec(blocks(REPOSITORY / "docs/python.md", "python")[0], names)
    assert names["reply"].json()["state"] == "accepted"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall("^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_every_command_and_export_is_documented():
    commands, api = ((REPOSITORY / f"docs/{name}.md").read_text() for name in ("commands", "python"))
    assert [name for name in cli.commands if f"| `{name}" not in commands] == []
    assert [name for name in envclone.__all__ if f"`{getattr(envclone, name).__name__}" not in api] == []
