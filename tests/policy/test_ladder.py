import time

import pytest

from envclone.api.due import due_experiments
from envclone.ledger.home import Home
from tests.policy.rig import GREEN, RED, YELLOW, clear, experiment, planned, refusal, remember, set_policy


def test_each_rung_needs_the_one_below(shop):
    set_policy(shop, ladder=True)
    green, yellow, red = (planned(shop, fault, name=fault["kind"]) for fault in (GREEN, YELLOW, RED))
    clear(green)
    assert "wants a held green experiment with web in its clone" in refusal(yellow)
    remember(green)
    clear(yellow)
    assert "held yellow" in refusal(red)
    remember(yellow)
    clear(red)
    remember(yellow, "refuted")
    assert "the last trial of experiments/latency.yaml was refuted" in refusal(red)


def test_what_earns_no_rung(shop):
    set_policy(shop, ladder=True)
    restart_mail, restart_db = ({"kind": "restart", "target": name} for name in ("mail", "db"))
    remember(planned(shop, name="calm", severity="green"))
    remember(planned(shop, restart_mail, name="unrelated", root=["mail"]))
    remember(planned(shop, restart_db, name="narrow", workload={"target": "db.api"}))
    assert "held green" in refusal(planned(shop, YELLOW))
    remember(planned(shop, GREEN, name="raised", severity="yellow"))
    clear(planned(shop, YELLOW))
    assert "held yellow" in refusal(planned(shop, RED))


def test_a_trial_in_a_fork_neither_earns_a_rung_nor_takes_one_away(shop):
    set_policy(shop, ladder=True)
    green, yellow = (planned(shop, fault, name=fault["kind"]) for fault in (GREEN, YELLOW))
    remember(green, fork_of="mine")
    assert "held green" in refusal(yellow)
    remember(green)
    remember(green, "refuted", fork_of="mine")
    clear(yellow)


def test_a_journal_that_cannot_be_read_refuses(shop, home):
    set_policy(shop, ladder=True)
    remember(planned(shop, GREEN))
    Home(home).ledger.write_text("not a database" * 100)
    assert "policy.ladder could not be checked" in refusal(planned(shop, YELLOW))
    Home(home).ledger.unlink()


def test_what_is_due(shop):
    ages = {"a": (RED, 91), "b": (RED, 89), "c": (YELLOW, 31), "d": (YELLOW, 29), "e": (GREEN, 8), "f": (GREEN, 6)}
    plans = {name: planned(shop, fault, name=name) for name, (fault, _) in ages.items()}
    for name, (_, days) in ages.items():
        remember(plans[name], "refuted" if name == "d" else "held", days)
    remember(plans["e"], "invalid")
    remember(planned(shop, YELLOW, name="g"))
    plans |= {"g": planned(shop, YELLOW | {"delay": "2ms"}, name="g"), "h": planned(shop, name="h")}
    due = due_experiments(shop.root, list(plans.values()), time.time())
    assert [(each.plan.experiment.origin.file[12], each.reason) for each in due] == [
        *(("h", "never"), ("e", "overdue"), ("c", "overdue"), ("g", "changed"), ("a", "overdue"))
    ]


@pytest.mark.soak
def test_one_run_of_what_is_due_climbs_the_ladder(project):
    project.service("web")
    set_policy(project, ladder=True)
    yellow = experiment(project, YELLOW, name="a")
    experiment(project, GREEN, name="b", expect=["failed < 6"])
    assert "policy.ladder" in project.run("trial", yellow, code=4).stderr
    assert [due["severity"] for due in project.json("journal", "--due")["due"]] == ["green", "yellow"]
    trials = project.json("trial", "--due")["trials"]
    assert [(trial["severity"], trial["verdict"]) for trial in trials] == [("green", "held"), ("yellow", "held")]
    assert project.json("trial", "--due") == {"trials": []}
