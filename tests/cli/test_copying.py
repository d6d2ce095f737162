"""The commands that copy state, and `run --each`."""

import shlex
import signal
import subprocess
import sys

import pytest

from tests.support.leaks import eventually, is_alive
from tests.support.notebook import note, notebook, page, write
from tests.support.projects import ENVCLONE

CALL = """
    import json, os, sys, urllib.request
    def call(path):
        return json.load(urllib.request.urlopen(os.environ["ENVCLONE_BOOK_API_URL"] + path))
    found = call("/")
    call("/write/" + sys.argv[1])
    print(json.dumps({"found": found["note"], "asked": sys.stdin.read(), "says": sys.argv[1], "key": found["key"]}))
"""


def calling(word):
    return shlex.join([sys.executable, "-S", "call.py", word])


@pytest.fixture
def mine(project):
    notebook(project)
    project.write("call.py", CALL)
    clone = project.json("up", "--name", "mine")
    write(clone, "seeded")
    return clone


def test_snapshot_fork_and_reset(project, mine):
    assert "Memory is not copied" in project.run("snapshot", "mine", "seeded").stdout
    assert "already has a snapshot" in project.run("snapshot", "mine", "seeded", code=2).stderr
    (listed,) = project.json("snapshots")["snapshots"]
    assert (listed["name"], listed["clone"], listed["services"]) == ("seeded", "mine", ["book"])
    write(mine, "later")
    for name, message in (("mine", "already has a clone"), ("two words", "cannot name a clone")):
        refusal = project.run("fork", "mine", "--name", name, code=2).stderr
        assert message in refusal
        assert "paused" not in refusal
    assert note(project.json("fork", "mine")) == "later"
    assert note(project.json("up", "--from", "seeded")) == "seeded"
    assert "seeded" in project.run("reset", "mine", "--to", "seded", code=2).stderr
    assert note(mine) == "later"
    assert project.json("reset", "mine", "--to", "seeded")["services"] == mine["services"]
    assert note(mine) == "seeded"
    project.run("snapshots", "rm", "seeded", "unknown", code=2)
    assert project.json("snapshots", "rm", "seeded") == {"removed": ["seeded"]}


@pytest.mark.soak
def test_each_command_gets_the_question_and_a_fork_of_its_own_within_the_quota(project, mine):
    project.write("envclone.yaml", {"policy": {"limits": {"clones": 2}}})
    each = [word for said in ("yes", "no", "yes") for word in ("--each", calling(said))]
    with project.write("question", "Well?\n").open() as question:
        report = project.json("run", "--fork", "mine", *each, stdin=question)
    assert report["disagreements"] == [
        {"at": "$.says", "sides": [{"commands": [1, 3], "said": '"yes"'}, {"commands": [2], "said": '"no"'}]}
    ]
    assert not report["agree"]
    assert all('"found": "seeded", "asked": "Well?\\n"' in answer["answer"] for answer in report["answers"])
    assert page(mine)["key"] not in str(report)
    assert note(mine) == "seeded"
    assert [clone["name"] for clone in project.json("ls")["clones"]] == ["mine"]


@pytest.mark.soak
def test_a_command_that_fails_is_not_compared_and_gives_its_code(project):
    notebook(project)
    each = ["--each", "cat", "--each", "echo why >&2; exit 7", "--each", 'echo "$ENVCLONE_QUESTION"']
    shown = project.run("run", *each, "--question", "$(it) 'stays' text", code=7).stdout
    assert shown.count("    $(it) 'stays' text\n") == 2
    assert "    ! why\n" in shown
    assert shown.endswith("[1] [3] agree.\n[2] failed, so it is not compared.\n")


@pytest.mark.soak
def test_a_clone_that_ends_or_does_not_come_up_costs_only_its_own_answer(project):
    notebook(project)
    project.write("envclone.yaml", {"policy": {"limits": {"clones": 1}}})
    down = f'{shlex.join(ENVCLONE)} down "$ENVCLONE_CLONE"'
    each = ["--each", down, "--each", "rm book/notebook.py; echo costly", "--each", "echo never"]
    ended, given, unborn = project.json("run", *each, "--question", "Well?", code=125)["answers"]
    assert (ended["exit"], ended["stderr"]) == (125, "its clone ended before it had answered")
    assert (given["exit"], given["answer"]) == (0, "costly")
    assert unborn["stderr"].startswith("its clone did not come up")


@pytest.mark.soak
def test_run_and_trial_leave_the_original_as_it_was(project, mine):
    assert '"found": "seeded"' in project.run("run", "--fork", "mine", "--", *shlex.split(calling("run"))).stdout
    project.experiment(workload={"target": "book.api", "request": {"path": "/write/trial"}, "count": 2, "rate": "5/s"})
    assert "of mine, so it counts for no finding" in project.run("trial", "--fork", "mine").stdout
    assert page(mine)["memory"] == [note(mine)] == ["seeded"]


@pytest.mark.parametrize(
    "ending", [pytest.param(signal.SIGINT, marks=pytest.mark.soak), signal.SIGKILL], ids=lambda ending: ending.name
)
def test_forks_and_their_state_end_with_their_caller(project, mine, home, ending):
    command = "echo $$ > pid.tmp; mv pid.tmp pid; exec sleep 600"
    with project.start("run", "--fork", "mine", "--each", command, stdin=subprocess.PIPE) as caller:
        assert eventually((project.root / "pid").exists)
        caller.send_signal(ending)
        assert caller.wait() in (130, -signal.SIGKILL)
    assert eventually(lambda: len([*home.glob("clones/*"), *home.glob("scratch/*")]) == 1)
    assert not is_alive(int((project.root / "pid").read_text()))
    assert note(mine) == "seeded"


@pytest.mark.soak
def test_an_interrupted_reset_says_what_it_may_have_left(project):
    begun, hold = project.root / "begun", project.root / "hold"
    script = 'touch "$1"; while [ -e "$2" ]; do sleep 0.05; done'
    notebook(project)
    project.contract(
        "seed", source="book", run={"command": ["sh", "-c", script, "sh", str(begun), str(hold)], "job": True}
    )
    project.run("up", "--name", "mine")
    begun.rename(hold)
    with project.start("reset", "mine") as reset:
        assert eventually(begun.exists)
        reset.send_signal(signal.SIGINT)
        assert "mine may be half reset" in reset.communicate()[1]
    hold.unlink()
    project.run("reset", "mine")


@pytest.mark.soak
def test_the_clone_of_a_trial_is_not_paused_or_reset(project):
    notebook(project)
    project.experiment(workload={"command": 'echo "$ENVCLONE_CLONE" > n; mv n name; sleep 600'}, expect=["exit == 0"])
    with project.start("trial") as trial:
        try:
            assert eventually((project.root / "name").exists)
            name = (project.root / "name").read_text().strip()
            for words in (("snapshot", name, "seeded"), ("fork", name), ("reset", name)):
                assert "belongs to a trial" in project.run(*words, code=2).stderr
        finally:
            trial.terminate()


MISUSE = {
    "--each takes the place": (125, "run", "--each", "true", "--", "true"),
    "--question goes only with --each": (125, "run", "--question", "Well?", "--", "true"),
    "--each needs a command": (125, "run", "--each", " "),
    "not be independent": (125, "run", "--each", "true", "--live"),
    "no clone here is named 'mine'": (2, "trial", "--fork", "mine"),
    "--due cannot go with --fork": (2, "trial", "--fork", "mine", "--due"),
    "no snapshot here is named ''": (2, "up", "--from", ""),
}


@pytest.mark.parametrize("message", MISUSE)
def test_misuse_is_explained(project, message):
    notebook(project)
    code, *words = MISUSE[message]
    assert message in project.run(*words, code=code).stderr
