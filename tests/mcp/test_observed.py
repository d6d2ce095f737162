"""The measures of AI systems, as an agent is told them."""

from tests.trials.ai_verdicts.test_trials import EXPERIMENT, write_system


def test_a_trial_tells_its_control_its_curve_and_what_was_not_measurable(project, connect):
    write_system(project)
    expect = ["output_stability_curve > 80%", "end_to_end_calibration_error < 1", "hallucinated_call_rate < 5%"]
    tried = connect().call("trial", experiment=project.experiment(**EXPERIMENT, expect=expect))
    assert (tried["verdict"], tried["measures"]["hallucinated_call_rate"]) == ("refuted", None)
    assert all(words in str(tried["remarks"]) for words in ("the lowest of 100%, 75%, 50%", "the control had 0.25"))
    assert "hallucinated_call_rate is not measurable" in str(tried["unmet"])
    assert "private-" not in str(tried)
