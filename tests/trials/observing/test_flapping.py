from dataclasses import replace
from typing import Any

import pytest

from envclone.trials.observing.measured import Measured
from envclone.trials.observing.run import Spell
from tests.trials.observing.runs import column, measured, passes, polls, run, why_not

EXAMPLE = ["ai", "rules", "ai", "ai"]


def of_modes(name: str, modes: list[str], **settings: Any) -> Measured:
    return measured(name, {"mode": {"from": "$.mode", **settings}}, run(passes(column("mode", modes), every=10)))


def test_worked_example() -> None:
    assert of_modes("mode_switch_frequency", EXAMPLE).value == 4
    overrides = of_modes("operator_override_rate", EXAMPLE, override={"switches": 1})
    assert (overrides.value, overrides.basis) == (0.5, "the declared policy to override after a switch")
    distrust = of_modes("time_to_distrust", EXAMPLE, distrust={"switches": 2, "within": "30s"})
    assert (distrust.value, distrust.basis) == (20, "the declared policy to distrust after 2 switches within 30s")


def test_a_switch_just_the_window_ago_no_longer_counts() -> None:
    assert of_modes("time_to_distrust", EXAMPLE, distrust={"switches": 2, "within": "10s"}).longer_than == 30


POLICIES = {
    "in a row": ({"switches": 2}, (False, False, True, False)),
    "within a time": ({"switches": 1, "within": "15s"}, (False, True, True, True)),
}


@pytest.mark.parametrize(("policy", "flags"), POLICIES.values(), ids=POLICIES.keys())
def test_override_policies(policy: dict[str, Any], flags: tuple[bool, ...]) -> None:
    assert of_modes("operator_override_rate", EXAMPLE, override=policy).flags == flags


def test_one_reading_has_no_frequency() -> None:
    assert "only one moment" in why_not(of_modes("mode_switch_frequency", ["ai"]))


def test_recorded_signals() -> None:
    observe = {"mode": {"from": "$.mode", "override": "$.by_hand", "distrust": {"from": "$.trust", "is": "low"}}}
    replies = [{"mode": "ai", "trust": "high"}] * 3 + [{"mode": "ai", "trust": "low", "by_hand": True}]
    faulted = run(passes(replies, every=10), spells=[Spell(0, 5, 99)])
    overrides, distrust = (measured(name, observe, faulted) for name in ("operator_override_rate", "time_to_distrust"))
    assert (overrides.flags, overrides.basis) == ((False, False, True), "the recorded signal `$.by_hand`")
    assert (distrust.value, distrust.basis) == (25, "the recorded signal `$.trust`")


def test_a_signal_that_is_never_there_is_not_an_operator_who_never_minds() -> None:
    assert "matched nothing" in why_not(of_modes("operator_override_rate", EXAMPLE, override="$.by_hand"))
    assert "matched nothing" in why_not(of_modes("time_to_distrust", EXAMPLE, distrust="$.gave_up"))


def test_polls_before_the_fault_and_in_recovery_do_not_dilute_the_frequency() -> None:
    modes = {0: "ai", 10: "ai", 20: "rules", 30: "ai", 90: "ai"}
    faulted = run(passes([{}] * 4, every=10), polls=polls("app.api /", {at: {"m": m} for at, m in modes.items()}))
    faulted = replace(faulted, spells=[Spell(0, 10, 30)])
    assert measured("mode_switch_frequency", {"mode": "GET app.api / $.m"}, faulted).value == 6
