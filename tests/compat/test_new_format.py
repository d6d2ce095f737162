"""A format takes one folder, here toy_format/, and one line in the registry."""

import json
import subprocess
import sys

import pytest

import envclone
from envclone.api.reading import sound_project
from envclone.compat.registry import FORMATS
from envclone.graph.schemas import Schemas
from envclone.trials.traffic.duties import Duties
from tests.support.projects import REPOSITORY

NAME, PACKAGE = "toy", "tests.compat.toy_format"


@pytest.fixture
def bus(project, monkeypatch):
    monkeypatch.setitem(FORMATS, NAME, PACKAGE)
    project.write("sent.words", "words new paid")
    project.write("read.txt", "words new")
    project.contract("bus", provides={"q": {"aws": "sqs:queue", "schema": "sent.words"}})
    project.contract("all", consumes={"bus.q": {"expects": "sent.words"}})
    project.contract("some", consumes={"bus.q": {"expects": "read.txt"}})
    return project


def test_check_proves_its_edges(bus):
    edges = {edge.consumer: (edge.verdict, edge.witness) for edge in bus.load().check().edges}
    assert edges == {"all": ("compatible", None), "some": ("incompatible", "paid")}


def test_it_is_detected_in_text_and_kept_apart_from_others(bus):
    assert envclone.check_compat("words a", "words a b").verdict == "compatible"
    assert "one format" in envclone.check_compat("words a", {"type": "string"}).reasons[0]
    with pytest.raises(envclone.InputError, match="did you mean 'toy'"):
        envclone.check_compat("words a", "words a", format="toys")


def test_a_trial_says_that_its_traffic_is_not_validated(bus):
    duties = Duties(Schemas(sound_project(bus.root)[0]))
    assert (set(duties.out_of_scope.values()), duties.recorded) == ({"toy on sqs:queue"}, ())


def test_the_command_line_lists_and_compares_it(bus):
    def run(*arguments):
        register = f"from envclone.compat.registry import FORMATS; FORMATS[{NAME!r}] = {PACKAGE!r}"
        command = [sys.executable, "-c", f"{register}; from envclone.cli.main import main; main()", "compat"]
        return subprocess.run([*command, *arguments], cwd=REPOSITORY, capture_output=True, text=True, check=False)

    assert "toy" in run("--help").stdout
    result = json.loads(run(bus.root / "sent.words", bus.root / "read.txt", "--json").stdout)
    assert (result["format"], result["verdict"], result["witness"]) == ("toy", "incompatible", "paid")
