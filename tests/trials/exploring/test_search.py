"""The search against imagined systems, each a function from faults to what they break."""

import random
from collections import deque

import pytest

from envclone.trials.exploring.result import Exploration, add_search
from envclone.trials.exploring.search import Search
from envclone.trials.exploring.space import SERVICE, Doses, Outcome, Site

ERRORS, TWICE = "errors < 5%", "twice == 0"
DOSES = Doses(length=4.0, delay=5.0)


def edge(caller, callee, protocol="http", **more):
    return Site(f"{caller} -> {callee}", protocol, frozenset([caller, callee]), calls=100, **more)


PAY, STOCK, SPARE, THIRD = (edge("orders", name) for name in ("pay", "stock", "spare", "third"))
DB = Site("db", SERVICE, frozenset(["db"]))


def outcome(*broken, edges=(PAY, STOCK), **more):
    verdict = more.pop("verdict", "refuted" if broken else "held")
    return Outcome(verdict, "as imagined", dict.fromkeys(broken, "why"), {e.target: e for e in edges}, **more)


def hit(faults, site, *kinds):
    return next((f for f in faults if f.target == site.target and (not kinds or f.kind in kinds)), None)


def explored(system, sites=(PAY, STOCK), *, parent=None, refusal=lambda faults: None, most=10_000, width=3, into=None):
    search = Search(sites, system(()), DOSES, {TWICE}, refusal, has_parent=parent is not None)
    running, runs = deque(), []
    while len(runs) < most:
        while len(running) < width and (task := search.next_task()):
            if run := next(task, None):
                running.append((task, run))
        if not running:
            break
        task, run = running.popleft()
        runs.append(run)
        search.note(run, seen := (parent if run.on_parent else system)(run.faults))
        try:
            running.append((task, task.send(seen)))
        except StopIteration:
            continue
    result = into or Exploration(seed=0)
    add_search(result, "other.yaml" if into else "it.yaml", search)
    return result, [run.faults for run in runs]


def found(failures):
    return sorted(" + ".join(map(str, failure.faults)) for failure in failures)


def states(result, site):
    return {cell.kind: cell.state for cell in result.map if cell.target == site.target}


def needs(count, *kinds):
    """Too many requests fail once that many calls to stock are hit."""

    def system(faults):
        fault = hit(faults, STOCK, *kinds)
        return outcome(ERRORS) if fault and (fault.first or 100) >= count else outcome()

    return system


def double_charge(faults):
    return outcome(TWICE) if hit(faults, PAY, "lose-reply") else outcome()


def slow_pay(faults):
    fault = hit(faults, PAY, "latency")
    return outcome(TWICE) if fault and fault.delay > 0.3 else outcome()


def long_outage(faults):
    fault = hit(faults, DB, "kill")
    return outcome(TWICE) if fault and (fault.duration or 99) >= 1 else outcome()


SHRUNK = {
    "one hit is enough": (double_charge, "lose-reply on orders -> pay (first: 1)"),
    "the fewest hits that break it": (needs(8, "reset"), "reset on orders -> stock (first: 10)"),
    "the shortest delay": (slow_pay, "latency on orders -> pay (delay: 500ms, first: 1)"),
    "the shortest outage": (long_outage, "kill on db (after: 1s, duration: 1s)"),
    "the mildest of the kinds that fail requests alike": (needs(1), "error on orders -> stock (first: 1)"),
}


@pytest.mark.parametrize(("system", "expected"), SHRUNK.values(), ids=SHRUNK.keys())
def test_shrinking(system, expected):
    result, _ = explored(system, (PAY, STOCK, DB))
    assert (found(result.failures), result.unconfirmed, result.exit_code) == ([expected], [], 1)


def test_a_sound_system_is_searched_to_the_end_with_no_trial_repeated():
    result, runs = explored(lambda faults: outcome(), (PAY, STOCK, DB))
    assert {cell.state for cell in result.map} == {"survived"}
    assert (result.exit_code, result.combinations, len(runs)) == (0, 15, len(set(runs)))
    assert [len(faults) for faults in runs] == sorted(map(len, runs))


@pytest.mark.parametrize("size", [2, 3])
def test_spares_break_only_together(size):
    sites = (PAY, STOCK, THIRD)

    def system(faults):
        return outcome(*[ERRORS] * all(hit(faults, site, "error") for site in sites[:size]), edges=sites)

    (failure,) = explored(system, sites)[0].failures
    assert [(fault.target, fault.first) for fault in failure.faults] == [(site.target, 1) for site in sites[:size]]


def test_a_fallback_that_the_clean_run_never_used_is_broken_too():
    def system(faults):
        if not hit(faults, STOCK, "error", "reset"):
            return outcome(verdict="invalid", missed=True) if hit(faults, SPARE) else outcome()
        return outcome(*[ERRORS] * bool(hit(faults, SPARE, "error")), edges=(PAY, STOCK, SPARE))

    result, _ = explored(system)
    assert found(result.failures) == ["error on orders -> stock (first: 1) + error on orders -> spare (first: 1)"]
    assert set(states(result, SPARE).values()) == {"untried"}


def test_a_failure_of_one_fault_does_not_hide_that_of_a_pair_on_its_edge():
    def system(faults):
        return outcome(*[ERRORS] * bool(hit(faults, PAY, "blackhole") or all(hit(faults, s, "error") for s in sites)))

    sites = (PAY, STOCK)
    assert sorted(len(failure.faults) for failure in explored(system)[0].failures) == [1, 2]


def test_a_fallback_is_broken_only_behind_the_fewest_faults_that_lead_to_it():
    def system(faults):
        return outcome(edges=(PAY, STOCK, SPARE) if hit(faults, STOCK, "error") else (PAY, STOCK))

    assert {len(faults) for faults in explored(system)[1] if hit(faults, SPARE)} == {2}


def test_a_service_is_not_broken_together_with_its_own_replica():
    one = Site("db/1", SERVICE, DB.services)
    assert {len(faults) for faults in explored(lambda faults: outcome(), (one, DB))[1]} == {1}


def test_a_needless_fault_is_dropped():
    def system(faults):
        """Alone, the fault on pay breaks nothing the first time."""
        seen.append(bool(hit(faults, PAY, "error")))
        return outcome(ERRORS) if seen[-1] and sum(seen) > 1 else outcome()

    seen = []
    failures = explored(system, width=1)[0].failures
    assert found(failures) == ["error on orders -> pay (first: 1)"]


def test_combinations_that_cannot_matter_are_skipped():
    def system(faults):
        if hit(faults, THIRD):
            return outcome(ERRORS, edges=(PAY, STOCK, THIRD))
        return outcome(edges=(STOCK, THIRD) if hit(faults, STOCK, "error") else (PAY, STOCK, THIRD))

    pairs = [faults for faults in explored(system, (PAY, STOCK, THIRD))[1] if len(faults) > 1]
    assert pairs
    assert not any(hit(faults, THIRD) or hit(faults, STOCK, "error") for faults in pairs)


def test_an_abort_does_not_hide_what_a_probe_would_see():
    def system(faults):
        if (fault := hit(faults, PAY)) and not fault.first:
            return outcome("abort_when", aborted=True)
        return double_charge(faults)

    assert "lose-reply on orders -> pay (first: 1)" in found(explored(system)[0].failures)


def test_what_broke_only_once_is_no_failure_and_no_success():
    once = iter([outcome(TWICE)])
    result, _ = explored(lambda faults: next(once, outcome()) if hit(faults, PAY, "reset") else outcome())
    assert (result.failures, found(result.unconfirmed), result.exit_code) == ([], ["reset on orders -> pay"], 3)
    assert states(result, PAY)["reset"] == "unclear"


def test_a_mild_fault_that_broke_by_chance_gives_way_to_a_stronger_one():
    once = iter([outcome(ERRORS)])

    def system(faults):
        fault = hit(faults, STOCK, "error")
        return next(once, outcome()) if fault and fault.first == 1 else needs(2, "error")(faults)

    assert found(explored(system)[0].failures) == ["error on orders -> stock (first: 2)"]


def test_faults_are_not_blamed_for_what_happens_without_them():
    once = iter([outcome()])
    result, _ = explored(lambda faults: next(once, outcome(TWICE)))
    assert (result.failures, result.exit_code) == ([], 3)


@pytest.mark.parametrize("verdict", ["invalid", "inconclusive"])
def test_only_held_is_survived(verdict):
    result, _ = explored(lambda faults: outcome(verdict=verdict) if faults else outcome())
    assert ({cell.state for cell in result.map}, result.exit_code) == ({"unclear"}, 3)


def test_wherever_the_budget_ends_nothing_is_lost_or_reported_unshrunk():
    for most in range(1, 30):
        result, _ = explored(double_charge, most=most)
        assert found(result.failures) in ([], ["lose-reply on orders -> pay (first: 1)"])
        assert len(result.failures) + len(result.unconfirmed) == 1


def test_finding_nothing_passes_only_once_each_single_fault_and_fallback_was_tried():
    def system(faults):
        return outcome(edges=(PAY, STOCK, SPARE) if hit(faults, STOCK, "error") else (PAY, STOCK))

    def why(most):
        result, _ = explored(system, most=most)
        assert result.exit_code == (3 if result.unexplored else 0)
        return result.unexplored.get("it.yaml")

    assert why(3) == "the budget ended with 11 of 14 single faults untried"
    assert why(20) == "the budget ended before its fallbacks were tried"
    assert why(21) is why(23) is None


def test_finding_nothing_does_not_pass_if_most_trials_had_no_verdict():
    result, _ = explored(lambda faults: outcome(verdict="held" if hit(faults, PAY, "error") else "inconclusive"))
    assert (result.exit_code, result.unexplored) == (3, {"it.yaml": "13 of 14 single faults got no verdict"})


@pytest.mark.parametrize(("missed", "exit_code"), [(False, 3), (True, 0)], ids=["a probe crashed", "it never fired"])
def test_one_fault_with_no_verdict_passes_only_if_it_never_fired(missed, exit_code):
    def system(faults):
        return outcome(verdict="invalid", missed=missed) if hit(faults, PAY, "reset") else outcome()

    assert explored(system)[0].exit_code == exit_code


def test_a_failure_that_two_experiments_share_is_reported_once():
    result, _ = explored(double_charge, into=explored(double_charge)[0])
    assert [failure.explored for failure in result.failures] == ["it.yaml"]
    assert {cell.explored for cell in result.map} == {"it.yaml", "other.yaml"}


@pytest.mark.parametrize(("first", "second"), [(1, 100), (100, 1)])
def test_a_failure_that_one_experiment_confirms_is_not_also_unconfirmed(first, second):
    result, _ = explored(double_charge, most=second, into=explored(double_charge, most=first)[0])
    assert (found(result.failures), result.unconfirmed) == (["lose-reply on orders -> pay (first: 1)"], [])


def test_refused_faults_are_never_run():
    def refusal(faults):
        return "too wide" if len(faults) > 1 else "red" if faults[0].kind == "kill" else None

    result, runs = explored(lambda faults: outcome(), (PAY, DB), refusal=refusal)
    assert all(len(faults) == 1 and faults[0].kind != "kill" for faults in runs)
    assert [(cell.kind, cell.reason) for cell in result.map if cell.state == "untried"] == [("kill", "red")]


def test_a_port_that_turns_out_not_to_be_http_gets_only_faults_on_connections():
    port = edge("web", "db", "auto")

    def system(faults):
        is_missed = bool(hit(faults, port, "lose-reply", "error", "duplicate", "throttle"))
        return outcome(edges=[port], missed=is_missed, verdict="invalid" if is_missed else "held")

    result, runs = explored(system, [port], width=1)
    assert states(result, port) == dict.fromkeys(("reset", "refuse", "latency", "blackhole"), "survived")
    assert len(runs) == 5


def test_a_real_third_party_is_not_made_to_work_twice():
    assert {"duplicate", "lose-reply"}.isdisjoint(edge("orders", "bank", is_third_party=True).kinds)


AUDITS = {
    "the parent has it too": (double_charge, double_charge, [], 0),
    "the parent is sound": (double_charge, lambda faults: outcome(), ["lose-reply on orders -> pay (first: 1)"], 1),
    "a retry was dropped": (needs(1, "error"), needs(3, "error"), ["error on orders -> stock (first: 1)"], 1),
    "an old kind hides no new one": (
        needs(1, "error", "reset"),
        needs(1, "error"),
        ["reset on orders -> stock (first: 1)"],
        1,
    ),
    "the parent gives no verdict": (double_charge, lambda faults: outcome(verdict="invalid"), [], 3),
    "the parent has no such edge": (
        double_charge,
        lambda faults: outcome(verdict="invalid", missed=True),
        ["lose-reply on orders -> pay (first: 1)"],
        1,
    ),
}


@pytest.mark.parametrize(("commit", "parent", "expected", "code"), AUDITS.values(), ids=AUDITS.keys())
def test_audit(commit, parent, expected, code):
    result, _ = explored(commit, parent=parent)
    assert (found(result.failures), result.exit_code) == (expected, code)


def test_a_failure_that_both_commits_have_half_the_time_seldom_passes_for_new():
    rng = random.Random(1)

    def system(faults):
        return double_charge(faults) if rng.random() < 0.5 else outcome()

    assert sum(bool(explored(system, [PAY], parent=system)[0].failures) for _ in range(400)) < 20
