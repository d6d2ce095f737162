"""Trials and searches, with the workload sent from inside."""

import json
import shutil
import subprocess
from contextlib import suppress

import pytest

from tests.examples.command_line import only_trial
from tests.examples.notes import copy_notes
from tests.examples.test_shop_in_docker import CASES
from tests.runtimes.kubernetes.rig import agent, settle
from tests.support.docker import Images
from tests.support.projects import REPOSITORY

pytestmark = [pytest.mark.soak, pytest.mark.timeout(900)]
# It fails unless it was told the right word, or if what it calls fails.
PICKY = """
import os, urllib.request
from http.server import *
class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        try:
            urllib.request.urlopen(os.environ["STOCK_URL"], timeout=2) if self.path != "/" else None
            status = 200 if self.path == "/" or os.environ["WORD"] == "right" else 500
        except OSError:
            status = 502
        self.send_response(status)
        self.end_headers()
ThreadingHTTPServer(("", 8000), Handler).serve_forever()
"""


@pytest.fixture
def shop(project, cluster, images, monkeypatch):
    monkeypatch.setenv("SHOP_BASE_IMAGE", images.python)
    for folder in ("checks", "contracts", "experiments", "services"):
        shutil.copytree(REPOSITORY / folder, project.root / folder)
    return project


@pytest.mark.parametrize("experiment", CASES)
def test_the_shop_gives_the_verdicts_that_it_does_on_docker(shop, experiment):
    _, verdict, measures = CASES[experiment]
    trial = only_trial(shop.root, f"experiments/{experiment}", verdict)
    assert {name: trial["measures"][name] for name in measures} == measures
    assert (trial["runtime"], [text for text in trial["warnings"] if "sent from" in text]) == ("kubernetes", [])


def test_so_does_the_compose_example(project, cluster, images, monkeypatch):
    copy_notes(project, images, monkeypatch)
    settle(project)
    measures = only_trial(project.root, "experiments/partition.yaml", "held")["measures"]
    assert (measures["failed"] > 0, 0 <= measures["recovery"] < 10, measures["backlog"]) == (True, True, 0)


def picky(project, word):
    agent(project, "stock", {"stateless": True})
    run = {"image": Images.python, "command": ["python3", "-c", PICKY], "env": {"WORD": word}}
    agent(project, "web", run, consumes={"stock.api": {"env": "STOCK_URL"}})
    return project.experiment(workload={"target": "web.api", "rate": "20/s", "count": 20, "request": {"path": "/work"}})


def most_at_once(cluster, home, process):
    most = 0
    while process.poll() is None:
        most = max(most, len(cluster.namespaces_of(home)))
        with suppress(subprocess.TimeoutExpired):
            process.wait(0.5)
    return most


def test_compare_spreads_over_as_many_clones_as_the_quota_allows(project, cluster, home, tmp_path):
    experiment = picky(project, "wrong")
    settle(project, quota={"pods": 10})
    candidates = [f"web:WORD={word}" for word in ("a", "b", "right", "c", "d")]
    with (tmp_path / "said").open("w+") as said:
        with project.start(
            "compare", experiment, "--json", "--candidate", *candidates, stdout=said, stderr=None
        ) as process:
            most = most_at_once(cluster, home, process)
        said.seek(0)
        result = json.load(said)
    assert (result["winner"], most) == ("web:WORD=right", 3), result


def test_a_quota_with_no_room_for_one_clone_refuses(project, cluster):
    experiment = picky(project, "wrong")
    settle(project, quota={"pods": 2})
    error = project.json("compare", experiment, "--candidate", "web:WORD=right", code=4)["error"]
    assert "no room for one clone, which asks for 3 pods" in error["message"]


def test_explore_finds_the_edge_that_breaks_it(project, cluster):
    experiment = picky(project, "right")
    settle(project, quota={"pods": 9})
    found = project.json("explore", experiment, "--budget", "90s", code=1)
    assert "web -> stock" in {fault["target"] for failure in found["failures"] for fault in failure["faults"]}
