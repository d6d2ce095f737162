"""What `envclone graduate` lets through."""

import pytest

from envclone.api import annotating
from envclone.api.history import graduate
from tests.support.past import FILE, plan_of
from tests.trials.knowledge.conftest import EXPERIMENT

HELD = ("held", {})
CASES = {
    "no trial": ([], 3, "it needs 3 more"),
    "two are too few": ([HELD, HELD], 3, "it needs 1 more held trial "),
    "three in a row": ([HELD] * 3, 0, ""),
    "three after a fix": ([("refuted", {}), *[HELD] * 3], 0, ""),
    "refuted since": ([*[HELD] * 3, ("refuted", {})], 1, "was refuted"),
    "no verdict in between": ([HELD, HELD, ("inconclusive", {}), HELD], 3, "was inconclusive"),
    "killed in between": ([HELD, ("invalid", {"runner": ""}), HELD, HELD], 3, "was invalid"),
    "a seed twice": ([("held", {"seed": 7}), HELD, ("held", {"seed": 7})], 3, "the same seed"),
    "another version of a service": ([HELD, HELD, ("held", {"replaced": {"db": "v1"}})], 3, "ran with db@v1"),
    "a finding that is still open": ([("refuted", {"runtime": "docker"}), *[HELD] * 3], 1, "is open, although"),
}


def decide(project, file=FILE):
    found = graduate(project.root, plan_of(project.root, file))
    return found.exit_code, " ".join(problem.message for problem in found.problems)


@pytest.mark.parametrize(("trials", "code", "why"), CASES.values(), ids=CASES)
def test_graduation(past, project, trials, code, why):
    for verdict, fields in trials:
        past.trial(verdict, **fields)
    found = decide(project)
    assert (found[0], why in found[1]) == (code, True), found


def test_a_new_name_is_no_change_but_a_new_script_is(past, project):
    for _ in range(3):
        past.trial("held")
    assert decide(project, project.experiment("renamed", **EXPERIMENT)) == (0, "")
    project.write("checks/lost.py", "print(0)")
    assert "has changed since" in decide(project)[1]


def test_a_new_name_and_a_looser_limit_do_not_shed_a_finding(past, project):
    past.trial("refuted")
    looser = project.experiment("looser", **EXPERIMENT | {"expect": ["errors < 50%"]})
    for _ in range(3):
        past.trial("held", looser)
    assert decide(project, looser) == (0, "")
    (project.root / FILE).unlink()
    assert decide(project, looser)[0] == 1


def test_a_named_runtime_counts_only_its_own_trials(past, project):
    for _ in range(3):
        past.trial("held", runtime="docker")
    assert decide(project) == (0, "")
    assert "ran on the docker runtime" in project.run("graduate", FILE, "--runtime", "process", code=3).stdout


def test_trials_of_an_older_commit_are_a_warning_and_of_a_newer_one_do_not_count(past, project):
    project.git("init")
    project.git("commit", "--allow-empty", "-m", "Now")
    for _ in range(3):
        past.trial("held", commit="a" * 40, committed=200)
    found = graduate(project.root, plan_of(project.root))
    assert (found.exit_code, [each.code for each in found.warnings]) == (0, ["other-commit"])
    past.trial("held", commit="b" * 40, committed=2**33)
    assert "ran a newer commit" in decide(project)[1]


def test_it_needs_a_fault(past, project):
    project.experiment(**EXPERIMENT | {"faults": []})
    for _ in range(3):
        past.trial("held")
    assert decide(project) == (3, "it has no fault, so it says nothing about failure")


def test_the_command_warns_of_other_findings_and_fails_closed(past, project, home):
    past.trial("refuted", "experiments/other.yaml", hypothesis="Another belief.")
    past.trial("refuted", runtime="docker")
    annotating.accept(project.root, FILE, "Only on Docker", "1d")
    for _ in range(3):
        past.trial("held")
    report = project.json("graduate", FILE)
    assert (report["graduated"], len(report["trials"]), len(report["warnings"])) == (True, 3, 2)
    (home / "ledger.sqlite3").write_bytes(b"not a database" * 100)
    assert "cannot be used" in project.run("graduate", FILE, code=5).stderr
    (home / "ledger.sqlite3").unlink()
