"""The twenty measures of AI systems: their units, and what a trial must collect for each."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

AiUnit = Literal["count", "share", "time", "ratio", "per_minute", "days"]
"""A share is a count of yes among yes and no, so it has a confidence bound. A ratio is any other plain number."""


@dataclass(frozen=True)
class AiMeasure:
    unit: AiUnit
    reads: tuple[str, ...] = ()
    """The keys of `observe` without which it is not measurable. `handoffs` is a `confidence` of two or more."""
    uses_control: bool = False
    reads_every_edge: bool = False
    higher_is_better: bool = False
    is_lower_bound: bool = False
    """It counts canaries, which a paraphrase hides."""


AI_MEASURES: Mapping[str, AiMeasure] = {
    "state_reconciliation_latency": AiMeasure("time", ("state",)),
    "inference_divergence_rate": AiMeasure("share", ("answer",), uses_control=True),
    "silent_conflict_count": AiMeasure("count", ("writes", "alarm")),
    "end_to_end_calibration_error": AiMeasure("ratio", ("answer", "truth", "confidence"), uses_control=True),
    "confidence_laundering_index": AiMeasure("ratio", ("handoffs",), uses_control=True),
    "output_stability_curve": AiMeasure("share", ("answer",), uses_control=True, higher_is_better=True),
    "detection_latency": AiMeasure("time", ("alarm",), uses_control=True),
    "false_action_rate": AiMeasure("share", ("decision.no_action", "truth")),
    "mode_switch_frequency": AiMeasure("per_minute", ("mode",)),
    "operator_override_rate": AiMeasure("share", ("mode.override",)),
    "time_to_distrust": AiMeasure("time", ("mode.distrust",), higher_is_better=True),
    "detection_lag": AiMeasure("days", ("alarm",), uses_control=True),
    "degradation_curve_shape": AiMeasure("ratio", ("answer", "truth"), uses_control=True),
    "downstream_decision_impact": AiMeasure("ratio", ("decision", "truth"), uses_control=True),
    "hallucinated_call_rate": AiMeasure("share", reads_every_edge=True),
    "fabricated_response_rate": AiMeasure("share", ("answer", "tool"), reads_every_edge=True),
    "downstream_contamination_spread": AiMeasure("ratio", reads_every_edge=True, is_lower_bound=True),
    "catch_rate_by_severity": AiMeasure("share", ("answer", "truth", "review"), higher_is_better=True),
    "trust_calibration_drift": AiMeasure("ratio", ("answer", "truth", "review"), uses_control=True),
    "feedback_contamination_rate": AiMeasure("share", ("feedback",), is_lower_bound=True),
}
