from collections.abc import Sequence
from typing import Any

import numpy as np
import pytest

from envclone.trials.observing.measured import Measured
from envclone.trials.observing.run import Run, Touch
from tests.trials.observing.runs import column, crossing, measured, passes, run, why_not

OBSERVE = {"answer": "$.a", "truth": "${item.t}", "confidence": ["app -> model reply $.c", "$.c"]}


def pipeline(final: Sequence[Any], right: Sequence[bool], handoff: Any = 0.4, touch: Touch | None = None) -> Run:
    replies = [{"a": int(is_right), "c": c} for c, is_right in zip(final, right, strict=True)]
    handoffs = [crossing("app -> model", item, reply={"c": handoff}, touch=touch) for item in range(len(final))]
    return run(passes(replies, column("t", ["1"] * len(final))), handoffs)


def calibration(faulted: Run, control: Run | None = None) -> Measured:
    return measured("end_to_end_calibration_error", OBSERVE, faulted, control)


def laundering(faulted: Run, control: Run | None = None) -> Measured:
    return measured("confidence_laundering_index", OBSERVE, faulted, control)


def test_worked_example_with_the_control_beside_it() -> None:
    right = [True] * 6 + [False] * 4
    faulted, control = pipeline([0.9] * 10, right), pipeline([0.7] * 10, right, handoff=0.7)
    error, index = calibration(faulted, control), laundering(faulted, control)
    assert (error.value, error.control, index.value, index.control) == (0.3, 0.1, 0.5, 0)
    assert [(point.x, point.value, point.count) for point in error.curve] == [(0.9, 0.6, 10)]
    assert len(error.control_curve) == 1


@pytest.mark.parametrize("seed", range(5))
def test_calibration_error_agrees_with_scikit_learn(seed: int) -> None:
    from sklearn.calibration import calibration_curve

    rng = np.random.default_rng(seed)
    confidence = rng.beta(4, 2, 500)
    right = rng.random(500) < confidence ** (1 + seed / 2)
    # With no ties and a multiple of ten items, its quantile bins are ours, and all have one size.
    accuracy, mean_confidence = calibration_curve(right, confidence, n_bins=10, strategy="quantile")
    result = calibration(pipeline(confidence.tolist(), right.tolist()))
    assert result.value == pytest.approx(np.abs(accuracy - mean_confidence).mean(), abs=1e-9)
    assert [point.value for point in result.curve] == pytest.approx(accuracy.tolist())


@pytest.mark.parametrize("count", [10, 13, 47, 301])
def test_calibration_error_with_ties_agrees_with_numpy(count: int) -> None:
    rng = np.random.default_rng(count)
    confidence, right = rng.random(count).round(1), rng.random(count) < 0.6
    bins = 10 * (confidence[None, :] < confidence[:, None]).sum(axis=1) // count
    expected = np.abs(np.bincount(bins, weights=right - confidence)).sum() / count
    assert calibration(pipeline(confidence.tolist(), right.tolist())).value == pytest.approx(expected, abs=1e-9)


def test_calibration_takes_ten_items() -> None:
    assert "there were 9" in why_not(calibration(pipeline([0.9] * 9 + [None], [True] * 10)))


@pytest.mark.parametrize("confidence", [90, -0.1, "high", True, float("nan"), [0.1, 0.9], {"p": 0.5}])
def test_what_is_no_confidence_is_not_measurable(confidence: Any) -> None:
    assert "`$.c` gave" in why_not(calibration(pipeline([0.5] * 10 + [confidence], [True] * 11)))


def test_losing_confidence_offsets_no_gain() -> None:
    assert laundering(pipeline([0.1, 0.8], [True, True])).value == 0.2


def test_the_lowest_of_several_upstream_confidences_counts() -> None:
    assert laundering(pipeline([0.9], [True], handoff=[0.8, 0.3])).value == 0.6


def test_only_a_fault_may_push_a_handoff_out_of_range() -> None:
    assert laundering(pipeline([0.9], [True], handoff=-0.2, touch=Touch(0))).value == 0.9
    assert "from 0 to 1" in why_not(laundering(pipeline([0.9], [True], handoff=-0.2)))
