"""Eight commands at once in one state folder."""

import json
from contextlib import ExitStack

import pytest

from tests.support.leaks import is_whole, leftovers
from tests.support.notebook import notebook

pytestmark = [pytest.mark.soak, pytest.mark.timeout(300)]


@pytest.fixture(autouse=True)
def book(project):
    notebook(project)
    project.experiment(workload={"target": "book.api", "count": 3, "rate": "5/s"})


def at_once(project, *commands):
    """Each one's exit code and report."""
    with ExitStack() as stack:
        processes = [stack.enter_context(project.start(*command.split(), "--json")) for command in commands]
        outputs = [process.communicate() for process in processes]
    for _, stderr in outputs:
        assert not [sign for sign in ("Traceback", "locked", "ledger") if sign in stderr], stderr
    return [process.returncode for process in processes], [json.loads(stdout) for stdout, _ in outputs]


def names(project):
    return sorted(clone["name"] for clone in project.json("ls")["clones"])


def test_on_a_fresh_state_folder_and_then_on_what_that_left(project, home):
    codes, reports = at_once(project, *["up --name a"] * 2, "up --name b", "up --name c", "trial", "trial", "gc", "ls")
    assert (sorted(codes[:2]), codes[2:4], codes[6:]) == ([0, 2], [0, 0], [0, 0]), reports
    trials = {trial["id"] for report in reports[4:6] for trial in report["trials"]}
    assert (names(project), len(trials), reports[6]["removed"]) == (["a", "b", "c"], 2, [])

    commands = [
        "snapshot a s",
        "snapshot b s",
        "down c",
        "down c",
        "fault add a pause book",
        "fork b --name d",
        "halt",
        "gc",
    ]
    codes, reports = at_once(project, *commands)
    assert (sorted(codes[:2]), codes[4:]) == ([0, 2], [0] * 4), reports
    assert sorted(codes[2:4]) in ([0, 0], [0, 2]), reports
    assert names(project) == ["a", "b", "d"]

    # These race with the removal of their clone, so each may work, find no such clone, or lose it.
    racing = ["snapshot a t", "fault add b kill book", "reset d"]
    codes, reports = at_once(project, *racing, "down --all", "down --all", "halt", "gc", "ls")
    assert (set(codes[:3]) <= {0, 2, 5}, codes[3:]) == (True, [0] * 5), reports
    assert (leftovers(home), is_whole(home)) == ([], True)
    assert {trial["id"] for trial in project.json("journal")["trials"]} == trials
