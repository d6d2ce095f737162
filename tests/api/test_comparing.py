"""Comparisons on real processes. A candidate sets what its probes print, so that no timing decides a test."""

import difflib
import os
import signal

import pytest

from envclone.api.comparing import compare
from envclone.api.comparing.saving import saved_trials
from envclone.ledger.halts import HaltedError
from envclone.ledger.home import Home
from envclone.model.errors import InputError
from envclone.trials.comparing.entrants import Outcome
from envclone.trials.comparing.fitness import parse_fitness
from tests.policy.rig import CODE, YELLOW, at_terminal, planned, set_policy
from tests.support.leaks import eventually, leftovers

FILE = "experiments/it.yaml"
GOOD, BUGGY = "web:COST=1", "web:BUGS=1"


@pytest.fixture
def web(project):
    project.service("web")
    project.write("web/costs.txt", "5\n")
    project.write("checks/defaults.py", "BUGS = 0\n")
    project.write(
        "checks/ask.py",
        """
        import defaults, json, os, sys
        from http.client import HTTPConnection
        web = HTTPConnection("127.0.0.1", int(os.environ["ENVCLONE_WEB_API_PORT"]))
        web.request("GET", "/about")
        about = json.load(web.getresponse())
        print(({"COST": open(about["cwd"] + "/costs.txt").read(), "BUGS": defaults.BUGS} | about["env"])[sys.argv[1]])
        """,
    )
    project.experiment(
        workload={"target": "web.api", "count": 1, "request": {"path": "/"}},
        probes={name.lower(): {"command": f"python -S checks/ask.py {name}"} for name in ("COST", "BUGS")},
        expect=["failed == 0", "bugs == 0"],
    )
    return project


def patch(path, before, after):
    return "".join(difflib.unified_diff([before], [after], f"a/{path}", f"b/{path}"))


def verdicts(result):
    return [(each["name"], each["verdict"]) for each in result["candidates"]]


def until_screened(project, *candidates, **options):
    """Cancels when the first round is over, so that exactly its trials are saved."""
    told = []
    return compare(
        project.root,
        project.root / FILE,
        candidates,
        progress=lambda *event: told.append(event),
        cancelled=lambda: any(subject == "screening 1" and done for subject, _, done in told),
        **{"fitness": "min cost", **options},
    )


def test_the_best_wins_and_all_are_listed_as_typed(web, home):
    web.write("stale.patch", patch("web/costs.txt", "77\n", "1\n"))
    web.write("cheat.patch", patch("checks/defaults.py", "BUGS = 0\n", "BUGS = -1\n"))
    candidates = ("stale.patch", BUGGY, "cheat.patch", GOOD)
    result = web.json("compare", FILE, "--candidate", *candidates, "--fitness", "min cost", "--rounds", "8")
    assert (result["winner"], result["complete"]) == (GOOD, True)
    assert verdicts(result)[:3] == [(GOOD, "held"), ("unchanged", "held"), (BUGGY, "refuted")]
    assert dict(verdicts(result)[3:]) == {"stale.patch": "invalid", "cheat.patch": "refused"}
    assert [each["trials"] for each in result["candidates"]] == [10, 10, 2, 0, 0]
    assert [each["measures"].get("cost") for each in result["candidates"]] == [1, 5, 5, None, None]
    assert result["leads"] == [{"over": "unchanged", "wins": 8, "losses": 0, "p": 2 / 256}]
    assert [*leftovers(home), *home.glob("comparisons/*"), *web.json("findings")["findings"]] == []


@pytest.mark.soak
def test_without_a_fitness_those_that_hold_are_tied(web):
    shown = web.run("compare", FILE, "--candidate", GOOD, "--seed", "4", code=3).stdout
    assert shown.startswith(f"NO WINNER  {FILE}\n  unchanged and {GOOD} held; give a fitness")
    assert shown.endswith(f"envclone compare {FILE} --candidate {GOOD} --seed 4\n")


@pytest.mark.soak
def test_it_exits_1_when_all_are_refuted(web):
    web.experiment(workload={"target": "web.api", "count": 1, "request": {"path": "/?status=500"}})
    result = web.json("compare", FILE, "--candidate", GOOD, code=1)
    assert (result["winner"], result["reason"]) == (None, "no candidate held")


@pytest.mark.soak
def test_it_goes_on_with_only_the_trials_that_are_still_true(web, home):
    fix = str(web.write("fix.patch", patch("web/costs.txt", "5\n", "3\n")))
    first = until_screened(web, fix)
    assert (first.complete, first.winner, first.trials, first.resumed) == (False, None, 2, 0)
    assert [path.stat().st_mode & 0o777 for path in home.glob("comparisons/*")] == [0o600]
    web.write("run.log", "not a change")
    again = until_screened(web, fix)
    assert (again.resumed, again.seed, again.candidates) == (2, first.seed, first.candidates)
    web.write("fix.patch", patch("web/costs.txt", "5\n", "4\n"))
    edited = until_screened(web, fix)
    assert (edited.resumed, edited.candidates[0].measures["cost"]) == (1, 4)
    web.write("checks/defaults.py", "BUGS = 1\n")
    assert until_screened(web, fix).resumed == 0


@pytest.mark.parametrize("signal_", [signal.SIGINT, pytest.param(signal.SIGKILL, marks=pytest.mark.soak)])
def test_an_interrupt_leaves_only_the_saved_trials(web, home, signal_):
    arguments = ("compare", FILE, "--candidate", GOOD, "--fitness", "min cost")
    with web.start(*arguments) as running:
        assert eventually(lambda: any(p.read_text().count("\n") > 2 for p in home.glob("comparisons/*")), 120)
        running.send_signal(signal_)
        said = running.communicate()[1]
    if signal_ == signal.SIGINT:
        assert (running.returncode, "goes on" in said, leftovers(home)) == (130, True, [])
    else:
        assert eventually(lambda: not list(home.glob("clones/*")), 120)
        web.run("gc")
        assert eventually(lambda: not leftovers(home), 60)
    result = web.json(*arguments, "--budget", "1us", code=3)
    assert (result["resumed"] >= 2, result["winner"], result["complete"]) == (True, None, False)


def test_gc_forgets_only_old_comparisons(project, home):
    for key in ("old", "new"):
        with saved_trials(Home(home), key, 1):
            pass
    os.utime(home / "comparisons/old.jsonl", (0, 0))
    project.run("gc")
    assert [path.stem for path in home.glob("comparisons/*")] == ["new"]


@pytest.mark.soak
def test_one_code_and_one_notice_cover_a_whole_comparison(web, tmp_path):
    notices = tmp_path / "notices"
    set_policy(web, approve=["yellow"], notify={"command": ["sh", "-c", f"echo told >> '{notices}'"]})
    web.experiment(workload={"target": "web.api", "count": 1}, faults=[YELLOW])
    arguments = ("compare", FILE, "--candidate", GOOD)
    assert "wants a code" in web.run(*arguments, code=4).stderr
    code = CODE.search(at_terminal(web, "approve", FILE, types=["yes\n"]))[0]
    assert web.json(*arguments, "--code", code, code=3)["trials"] == 4
    assert "has been used" in web.run(*arguments, "--code", code, code=4).stderr
    assert notices.read_text() == "told\n"


@pytest.mark.soak
def test_a_crash_is_shown_with_the_end_of_its_log(web):
    crash = "import os, sys\nif 'CRASH' in os.environ:\n    sys.exit(('all is well ' * 9 + '\\n') * 9 + 'the cause')\n"
    web.write("web/service.py", crash + (web.root / "web/service.py").read_text())
    reason = until_screened(web, "web:CRASH=1").candidates[1].reason
    assert "web exited with code 1" in reason
    assert ("..." in reason.splitlines(), "the cause" in reason) == (True, True)


@pytest.mark.soak
def test_a_halt_ends_it_and_blames_no_candidate(web, home):
    def halt_after_screening(subject, text, done):
        if done:
            web.run("halt")

    with pytest.raises(HaltedError):
        compare(web.root, web.root / FILE, [GOOD], fitness="min cost", progress=halt_after_screening)
    assert leftovers(home) == []
    again = until_screened(web, GOOD)
    assert (again.resumed, {each.verdict for each in again.candidates}) == (2, {"held"})


@pytest.mark.soak
def test_a_system_that_never_starts_is_an_error_and_no_ranking(web):
    web.service("web", run={"command": "exit 7"})
    assert web.json("compare", FILE, "--candidate", GOOD, code=5)["error"]["code"] == "clone-failed"


def test_a_spent_budget_names_no_winner(web):
    result = web.json("compare", FILE, "--candidate", GOOD, "--budget", "1us", code=3)
    assert verdicts(result) == [("unchanged", "untried"), (GOOD, "untried")]
    assert "budget" in result["reason"]


def test_a_fitness_may_reward_failure_only_if_nothing_counts_it(web):
    def may(fitness, expectation):
        return parse_fitness(fitness, planned(web, expect=[expectation]).experiment).may_reward_failure

    assert may("min p95", "max < 1s")
    assert not may("min p95", "failed == 0")
    assert not may("max throughput", "max < 1s")


BAD_INPUT = {
    "no direction": ({"fitness": "p95"}, "write min or max"),
    "an unknown measure": ({"fitness": "min cots"}, "'cots' is not a measure or a probe; did you mean 'cost'"),
    "no edge": ({"fitness": "min calls"}, "needs an edge"),
    "an unknown edge": ({"fitness": "min calls(web -> db)"}, "'db'"),
    "never measured": ({"fitness": "min recovery"}, "it has no faults"),
    "no unit": ({"budget": "10"}, "budget: '10' is not a duration"),
    "too few rounds": ({"rounds": 3}, "from 8 to 1000"),
}


@pytest.mark.parametrize(("options", "message"), BAD_INPUT.values(), ids=BAD_INPUT)
def test_bad_input_is_refused_before_any_trial(web, home, options, message):
    with pytest.raises(InputError) as raised:
        compare(web.root, web.root / FILE, [GOOD], **options)
    assert message in str(raised.value)
    assert not list(home.glob("comparisons/*"))


@pytest.mark.soak
def test_an_edge_that_no_expectation_names_can_be_the_fitness(web):
    result = until_screened(web, GOOD, fitness="min calls(workload -> web)")
    assert [each.measures["calls(workload -> web)"] for each in result.candidates] == [1, 1]


@pytest.mark.parametrize("tail", [b'{"trial": "b", "verd', b"\0\xff\n", b"[]\n", b'{"trial": "b", "verdict": "won"}\n'])
def test_a_damaged_line_costs_only_that_trial(home, tail):
    with saved_trials(Home(home), "key", 1) as saved:
        saved.add("a", Outcome("held"))
    with (home / "comparisons/key.jsonl").open("ab") as file:
        file.write(tail)
    with saved_trials(Home(home), "key", 2) as saved:
        saved.add("c", Outcome("refuted"))
    with saved_trials(Home(home), "key", 3) as saved, saved_trials(Home(home), "key", 4) as concurrent:
        assert (saved.seed, *map(saved.take, "abc")) == (1, Outcome("held"), None, Outcome("refuted"))
        assert (concurrent.seed, concurrent.take("a")) == (4, None)


@pytest.mark.soak
@pytest.mark.timeout(600)
def test_twenty_alike_have_no_winner(web):
    alike = [f"web:UNUSED={number}" for number in range(20)]
    result = web.json("compare", FILE, "--candidate", *alike, "--fitness", "min cost", code=3)
    assert (result["winner"], result["complete"]) == (None, True)
    assert dict(verdicts(result)) == dict.fromkeys(["unchanged", *alike], "held")
