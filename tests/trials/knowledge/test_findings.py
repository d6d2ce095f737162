"""How findings open, close and are looked after."""

import sqlite3
import time
from contextlib import closing

import pytest

from envclone import InputError
from envclone.api import annotating
from envclone.api.history import graduate, journal_of, project_findings
from envclone.ledger.journal import Entries
from envclone.trials.knowledge.finding import concerning
from envclone.trials.knowledge.folding import read_findings
from envclone.trials.knowledge.mentions import with_findings
from envclone.trials.result import ExpectationResult, to_record
from tests.ci.branches import outside_ci
from tests.support.past import FILE, plan_of
from tests.trials.knowledge.conftest import EXPERIMENT

DAY = 86400
LOOSER = EXPERIMENT | {"expect": ["errors < 50%", "lost == 0"]}


def only(past, days_on=0):
    with journal_of(past.root).entries() as entries:
        (finding,) = read_findings(entries, time.time() + days_on * DAY)
    return finding


def test_repeats_join_and_a_regression_reopens(past):
    for verdict in ("held", "refuted", "refuted", "invalid", "inconclusive"):
        past.trial(verdict)
    assert (only(past).status, only(past).refuted) == ("open", 2)
    annotating.assign(past.root, FILE, "ana", "Retry", None)
    past.trial("held")
    assert only(past).status == "fixed"
    with pytest.raises(InputError, match="fixed already"):
        annotating.accept(past.root, FILE, "Later", "1d")
    past.trial("refuted")
    finding = only(past)
    assert (finding.status, finding.owner, finding.reopened) == ("open", "ana", 1)
    assert [each.event for each in finding.history] == ["opened", "repeated", "assigned", "fixed", "reopened"]


def test_it_cannot_be_weakened_by_steps(past, project):
    past.trial("refuted")
    project.experiment(**LOOSER)
    past.trial("refuted")
    past.trial("held")
    assert (only(past).status, only(past).remark) == ("open", "`errors < 5%` became `errors < 50%`")
    project.experiment(**EXPERIMENT)
    past.trial("held")
    assert (only(past).status, only(past).remark) == ("fixed", None)


@pytest.mark.parametrize(("caught", "status"), [("lost == 0", "fixed"), ("errors < 5%", "open"), (None, "open")])
def test_an_edited_script_counts_once_it_has_caught_the_same_bug(past, project, caught, status):
    past.trial("refuted", expectations=(ExpectationResult("lost == 0", "refuted", 1, ""),))
    project.write("checks/lost.py", "print(0)")
    if caught:
        past.trial("refuted", expectations=(ExpectationResult(caught, "refuted", 1, ""),))
    past.trial("held")
    assert (only(past).status, only(past).remark) == (status, "checks/lost.py changed" if status == "open" else None)


OTHER_CODE = {
    "it ran with db@v1": {"replaced": {"db": "v1"}, "committed": 200},
    "it ran on the docker runtime, and was refuted on process": {"runtime": "docker"},
    "it ran an older commit than one that was refuted": {"committed": 199},
}


@pytest.mark.parametrize(("remark", "fields"), OTHER_CODE.items(), ids=OTHER_CODE)
def test_other_code_does_not_close_it(past, remark, fields):
    past.trial("refuted", committed=200)
    past.trial("refuted", committed=100)
    past.trial("held", **fields)
    assert (only(past).status, only(past).remark) == ("open", remark)
    past.trial("held", committed=200)
    assert only(past).status == "fixed"


def test_on_the_same_commit_only_the_refuted_seed_closes_it(past, project):
    code = {"committed": 200, "services": {"web": {"commit": "a" * 40, "dirty": False}}}
    past.trial("refuted", seed=0, **code)
    past.trial("held", seed=1, **code)
    assert (only(past).status, only(past).remark.endswith("use --seed 0")) == ("open", True)
    past.trial("held", seed=0, **code)
    assert (only(past).status, "may be flaky" in only(past).remark) == ("fixed", True)
    assert "doubtful-fix" in [each.code for each in graduate(past.root, plan_of(past.root)).warnings]


def test_a_branch_from_before_the_bug_closes_it_only_once_rebased(past, project, monkeypatch):
    def at(second, *arguments):
        monkeypatch.setenv("GIT_COMMITTER_DATE", f"2020-01-01T00:00:0{second}Z")
        project.git(*arguments)

    project.git("init", "--initial-branch=main")
    for second, message in enumerate(("Sound", "The bug")):
        at(second, "commit", "--allow-empty", "-m", message)
    past.trial("refuted")
    project.git("switch", "-c", "other", "HEAD~")
    at(2, "commit", "--allow-empty", "-m", "Unrelated")
    past.trial("held")
    assert (only(past).status, "its branch lacks commits" in only(past).remark) == ("open", True)
    at(3, "rebase", "main")
    past.trial("held")
    assert only(past).status == "fixed"


def test_a_deleted_file_stays_open_and_a_renamed_one_can_close(past, project):
    past.trial("refuted")
    (project.root / FILE).rename(project.root / "experiments/new.yaml")
    assert f"open    {FILE} (gone)" in project.run("findings").stdout
    past.trial("held", "experiments/new.yaml")
    assert only(past).status == "fixed"


def test_an_acceptance_runs_out(past):
    past.trial("refuted")
    assert only(past).is_neglected
    annotating.assign(past.root, FILE, "ana", "Retry", "3d")
    assert [only(past, days).is_neglected for days in (2, 4)] == [False, True]
    annotating.accept(past.root, only(past).id.lower(), "Rare", "10d")
    past.trial("refuted")
    assert (only(past, 9).status, only(past, 9).is_neglected) == ("accepted", False)
    assert (only(past, 11).status, only(past, 11).is_overdue) == ("open", True)
    for verdict in ("held", "refuted"):
        past.trial(verdict)
    assert only(past).status == "open"


def test_an_acceptance_counts_though_the_other_clock_ran_ahead(past):
    past.trial("refuted", at=time.time() + 600)
    assert annotating.accept(past.root, FILE, "Rare", "2999-01-01").status == "accepted"


@pytest.mark.parametrize(
    ("given", "reason", "until", "message"),
    [
        ("F-0", "Rare", "1d", "is not a finding; .*F-"),
        (FILE, " ", "1d", "--reason is empty"),
        (FILE, "x" * 10_001, "1d", "the limit is 10,000"),
        (FILE, "Rare", "2020-01-01", "in the past"),
        (FILE, "Rare", "2031-02-30", "is not a time"),
        (FILE, "Rare", "forever", "is not a time"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_acceptance_changes_nothing(past, given, reason, until, message):
    past.trial("refuted")
    with pytest.raises(InputError, match=message):
        annotating.accept(past.root, given, reason, until)
    assert [each.event for each in only(past).history] == ["opened"]


def test_it_is_shown_where_constellations_overlap(past):
    past.trial("refuted", services={"web": {}, "db@v1": {}})
    near, far = (past.trial("held", "other.yaml", services={name: {}}) for name in ("db", "mail"))
    assert [len(concerning(project_findings(past.root), each)) for each in (near, far)] == [1, 0]


def test_many_trials_cost_no_more_records(past, monkeypatch):
    record = to_record(past.trial("refuted"))
    with journal_of(past.root).entries(write=True) as entries:
        for number in range(1000):
            entries.put(record | {"id": str(number), "verdict": ("held", "refuted")[number % 2]}, 2e9 + number, None)
    read, get = [], Entries.get
    monkeypatch.setattr(Entries, "get", lambda self, trial: read.append(trial) or get(self, trial))
    assert (only(past).reopened, len(read)) == (500, 1)


def test_ci_fails_on_a_neglected_finding_and_on_a_damaged_journal(past, project, home):
    result = past.trial("refuted")
    (project.root / FILE).unlink()
    ci = ("ci", "--all", "--fail-on-findings", "--summary", "out.md")
    assert project.json(*ci, code=1, env=outside_ci())["error"]["code"] == "neglected-finding"
    annotating.assign(past.root, FILE, "@ana", "Retry | <b>", "1d")
    assert project.json(*ci, env=outside_ci())["findings"][0]["owner"] == "@ana"
    assert (
        "| open | ` experiments/it.yaml ` | ` @ana ` | ` Retry \\u007c <b> ` |" in (project.root / "out.md").read_text()
    )
    with closing(sqlite3.connect(home / "ledger.sqlite3")) as database, database:
        database.execute("UPDATE annotations SET record = '{'")
    assert "damaged" in project.run(*ci, code=5, env=outside_ci()).stderr
    assert "findings are not known" in with_findings(result, journal_of(past.root), 0).warnings[0]
