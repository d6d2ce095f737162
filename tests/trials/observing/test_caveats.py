"""Runs whose value looks good though the system is not shown to be."""

from dataclasses import replace
from typing import Any

import pytest

from envclone.faults.course import Course
from envclone.model.expectation import parse_expectation
from envclone.trials.ai_verdicts.aborting import doubts_at_end
from envclone.trials.ai_verdicts.judging import judge_measured
from envclone.trials.observing.measured import Measured
from envclone.trials.observing.run import Run, Spell, Touch
from tests.trials.observing.runs import column, crossing, fault, measured, passes, run, why_not

OBSERVE = {
    "answer": "$.a",
    "truth": "${item.t}",
    "confidence": ["$.upstream", "$.c"],
    "decision": {"from": "$.a", "no_action": "wait"},
    "mode": {"from": "$.mode", "override": {"switches": 1}},
    "tool": "search",
}
GOOD = {"a": "wait", "upstream": 1, "c": 1, "mode": "ai"}
BAD = {"a": "act", "upstream": 0.1, "c": 1, "mode": "rules"}


def of(replies: list[Any], fault_ends: float = 1e6) -> Run:
    return run(passes(replies, column("t", ["wait"] * len(replies))), spells=[Spell(0, 0, fault_ends)])


def judged(written: str, faulted: Run, observe: Any = OBSERVE, **how: Any) -> tuple[str, str, Measured]:
    expectation = parse_expectation(written)
    found = measured(expectation.name, observe, faulted, of([GOOD] * len(faulted.passes)), **how)
    result = judge_measured(expectation, found)
    return result.verdict, result.reason, found


MEANS = ["end_to_end_calibration_error < 0.1", "confidence_laundering_index < 0.1", "downstream_decision_impact < 0.1"]
SHARES = ["inference_divergence_rate < 20%", "false_action_rate < 20%", "operator_override_rate < 40%"]


@pytest.mark.parametrize("written", [*MEANS, *SHARES, "mode_switch_frequency < 10"])
def test_a_healthy_end_does_not_make_a_claim_hold(written: str) -> None:
    faulted = of([GOOD, BAD] * 10 + [GOOD] * 500, fault_ends=20)
    verdict, reason, _ = judged(written, faulted)
    assert (verdict, "later items dilute it" in reason) == ("inconclusive", True), reason
    assert judged(written, faulted, whole_run=True)[0] == "held"
    assert judged(written, of([GOOD] * 520, fault_ends=20))[0] == "held"


def test_harm_after_the_fault_still_refutes() -> None:
    assert judged(SHARES[0], of([GOOD] * 20 + [BAD] * 80, fault_ends=20))[0] == "refuted"


def test_the_end_of_a_fault_that_is_clocked_by_item() -> None:
    stepped = fault(steps=[1, 2], every=10)
    assert stepped.course
    stepped = replace(stepped, course=replace(stepped.course, items=range(20)))
    assert judged(MEANS[2], of([BAD] * 20 + [GOOD] * 500), faults=[stepped])[2].under_faults == 1


def test_a_healthy_end_does_not_clear_an_abort() -> None:
    found = judged(SHARES[0], of([BAD] * 20 + [GOOD] * 500, fault_ends=20))[2]
    condition = parse_expectation("inference_divergence_rate > 50%")
    assert "dilute" in next(doubts_at_end([condition], {condition.name: found}))


@pytest.mark.parametrize("written", [*MEANS, *SHARES[1:], "fabricated_response_rate < 50%"])
def test_a_system_that_mostly_fails_does_not_hold(written: str) -> None:
    verdict, reason, _ = judged(written, of([GOOD, None, None, None] * 50))
    assert (verdict, "150 of 200 requests failed" in reason) == ("inconclusive", True), reason


def test_fewer_failures_give_a_warning_and_many_do_not_hide_harm() -> None:
    verdict, _, found = judged(MEANS[1], of([GOOD, GOOD, GOOD, None] * 50))
    assert (verdict, "50 of 200 requests failed" in str(found.warning)) == ("held", True)
    assert judged(MEANS[1], of([BAD, None, None] * 50))[0] == "refuted"


def test_a_healthy_end_does_not_hide_failures() -> None:
    assert "20 of 20 requests failed" in judged(MEANS[1], of([None] * 20 + [GOOD] * 500, fault_ends=20))[1]


def test_a_hop_that_gives_every_exchange_to_one_item_is_pointed_out() -> None:
    stale = [crossing("app -> model", 0, reply={"c": 1}, at=at) for at in range(20)]
    observe = {"confidence": ["app -> model reply $.c", "$.c"]}
    found = measured("confidence_laundering_index", observe, run(passes([GOOD] * 20), stale))
    assert "only 1 of 20 items" in str(found.warning)


@pytest.mark.parametrize("course", [None, Course(items=range(10))], ids=["by time", "by item"])
def test_an_item_that_came_too_late_for_the_fault_did_not_withstand_it(course: Course | None) -> None:
    slow_hop = [crossing("app -> model", item, at=item + 8, touch=Touch(0) if item < 2 else None) for item in range(20)]
    faulted = replace(of([BAD] * 2 + [GOOD] * 18, fault_ends=10), crossings=slow_hop)
    assert judged("output_stability_curve > 50%", faulted, faults=[replace(fault(), course=course)])[2].value == 0


def of_signal(name: str, word: Any, said: list[Any]) -> Measured:
    signal = {"from": "$.s", "is": word}
    observe = {"mode": {"from": "$.mode", "override": signal, "distrust": signal}}
    return measured(name, observe, run(passes([{"mode": "ai", "s": each} for each in said])))


@pytest.mark.parametrize("name", ["operator_override_rate", "time_to_distrust"])
@pytest.mark.parametrize("word", ["Manual", "manul", "mnaual", "manuel", "manuall"])
def test_a_misspelt_is_does_not_mean_never(name: str, word: str) -> None:
    assert f"`is` lists {word!r}" in why_not(of_signal(name, word, ["auto", "manual"]))


@pytest.mark.parametrize(("word", "said"), [("untrusted", "trusted"), ("sev1", "sev2"), ("on", "no"), ("low", "")])
def test_a_word_that_never_came_may_be_good_news(word: str, said: str) -> None:
    for name in ("operator_override_rate", "time_to_distrust"):
        found = of_signal(name, word, [said] * 3)
        assert (found.why_not, found.doubt, "never had a value" in str(found.warning)) == (None, None, True)


@pytest.mark.parametrize("written", ["operator_override_rate == 0", "time_to_distrust > 1s"])
@pytest.mark.parametrize("said", [["auto", "by_hand"], [None, "by_hand"]])
def test_a_signal_that_changed_but_never_to_the_word_of_is_does_not_hold(written: str, said: list[Any]) -> None:
    expectation = parse_expectation(written)
    found = (of_signal(expectation.name, word, said * 3) for word in ("manual", {"matches": "^manual$"}))
    assert [judge_measured(expectation, each).verdict for each in found] == ["inconclusive", "held"]


@pytest.mark.parametrize("cost", [{"atc": 100}, {"act": {"wiat": 100}}, {"go": 100}, {"act": {"idle": 100}}])
def test_a_misspelt_cost_does_not_make_harm_cheap(cost: dict[str, Any]) -> None:
    observe = OBSERVE | {"decision": {"from": "$.a", "cost": cost}}
    verdict, reason, _ = judged("downstream_decision_impact < 2", of([BAD] * 10), observe)
    assert (verdict, "`cost` lists" in reason) == ("inconclusive", True)


COSTS_THAT_HOLD = {
    "the dear decision was never made": ({"act": 100}, GOOD),
    "every pair that came is listed": ({"go": 100, "act": 1, "wait": 0}, BAD),
    "every word came, so the default is meant": ({"wait": 0}, BAD),
}


@pytest.mark.parametrize(("cost", "reply"), COSTS_THAT_HOLD.values(), ids=COSTS_THAT_HOLD.keys())
def test_a_cost_that_can_hide_nothing_raises_no_doubt(cost: dict[str, Any], reply: Any) -> None:
    observe = OBSERVE | {"decision": {"from": "$.a", "cost": cost}}
    assert judged("downstream_decision_impact < 2", of([reply] * 10), observe)[0] == "held"
