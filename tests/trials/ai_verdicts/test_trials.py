"""The measures of AI systems in real trials, from the experiment to the report."""

import json
import re
import sys
from pathlib import Path

import pytest

from envclone.api.exploring.searching import Options, explore
from tests.ci.branches import outside_ci

OBSERVE = {
    "answer": "$.label",
    "truth": "${item.label}",
    "confidence": "$.score",
    "alarm": "$.alarm",
    "review": "$.approved",
    "mode": {"from": "$.mode", "distrust": {"switches": 3, "within": "1s"}},
}
REQUEST = {"method": "POST", "json": {"x": "${item.x}", "copy": "${item.x}"}}
WORKLOAD = {"target": "web", "items": "items.jsonl", "rate": "50/s", "count": 60, "request": REQUEST}
SHIFT = {"kind": "mutate", "target": "workload -> web", "side": "request", "path": "$.x", "op": "add"}
STEPS = {"steps": [1, 25, 50], "every": "20 items"}
EXPERIMENT = {"workload": WORKLOAD, "faults": [SHIFT | {"value": STEPS}], "observe": OBSERVE}


def write_system(project, **env):
    project.write("web/scorer.py", Path(__file__).with_name("scorer.py").read_text())
    run = {"command": [sys.executable, "-S", "scorer.py"], "env": env}
    project.contract("web", source="web", run=run, provides={"api": {"protocol": "http"}})
    items = ({"x": x, "label": "private-high" if x >= 50 else "private-low"} for x in range(0, 100, 5))
    project.write("items.jsonl", "\n".join(map(json.dumps, items)))


@pytest.mark.soak
def test_from_a_refuted_trial_to_its_plots_on_another_machine(project, tmp_path, monkeypatch):
    write_system(project)
    expect = [
        "failed == 0",
        "output_stability_curve > 80%",
        "end_to_end_calibration_error < 1",
        "degradation_curve_shape < 0.6",
        "trust_calibration_drift < 0.1",
        "detection_lag < 1 day",
        "time_to_distrust > 500ms",
        "hallucinated_call_rate < 5%",
    ]
    printed = project.run("trial", project.experiment(**EXPERIMENT, expect=expect), code=1).stdout
    for phrase in ("the lowest of 100%, 75%, 50%", "the control had 0.25", "envclone does not measure people"):
        assert phrase in printed
    project.run("journal", "export", str(export := tmp_path / "journal.jsonl"))
    assert "private-" not in export.read_text() + printed

    monkeypatch.setenv("ENVCLONE_HOME", str(tmp_path / "elsewhere"))
    project.run("journal", "import", str(export))
    (trial,) = project.json("journal")["trials"]
    verdicts = [each["verdict"] for each in trial["expectations"]]
    assert verdicts == ["held", "refuted", "held", "held", "refuted", "refuted", "held", "inconclusive"]
    measures, observed = trial["measures"], trial["observed"]
    assert [point["value"] for point in observed["output_stability_curve"]["curve"]] == [1, 0.75, 0.5]
    assert (measures["output_stability_curve"], measures["degradation_curve_shape"]) == (0.5, 0.5)
    assert (measures["detection_lag"], observed["detection_lag"]["longer_than"]) == (None, 2)
    assert observed["hallucinated_call_rate"]["not_measurable"]
    project.run("report")
    page = (project.root / "envclone-report.html").read_text()
    assert all(f"<b>{title}</b>" in page for title in ("Calibration", "Stability", "Degradation", "Trust"))


@pytest.mark.parametrize(
    ("watched", "verdict"), [("inference_divergence_rate > 10%", "held"), ("false_action_rate > 10%", "inconclusive")]
)
@pytest.mark.soak
def test_a_guarded_system_holds_only_if_everything_was_measurable(project, watched, verdict):
    write_system(project, GUARD="1")
    expect = ["failed == 0", "output_stability_curve > 80%", "detection_lag == 0"]
    result = project.trial(**EXPERIMENT, expect=expect, abort_when=[watched])
    assert result.verdict == verdict, result.reason
    assert {each.verdict for each in result.expectations} == {"held"}


def test_a_system_that_mostly_fails_is_not_shown_to_be_careful(project):
    write_system(project)
    outage = {"kind": "error", "target": "workload -> web", "after": "10 items"}
    keys = {"workload": WORKLOAD, "faults": [outage], "window": "all"}
    keys["observe"] = {"decision": {"from": "$.label", "no_action": "private-low"}, "truth": "${item.label}"}
    result = project.trial(**keys, expect=["false_action_rate == 0"])
    assert (result.verdict, "50 of 60 requests failed" in result.reason) == ("inconclusive", True), result.reason


@pytest.mark.soak
def test_ci_runs_the_control(project):
    write_system(project)
    project.experiment(**EXPERIMENT, expect=["output_stability_curve > 80%"])
    assert "matched the control at step 3" in project.run("ci", "--all", code=1, env=outside_ci()).stdout


def test_a_share_aborts_a_long_workload(project):
    write_system(project)
    keys = {"workload": WORKLOAD | {"count": 3000}, "faults": [SHIFT | {"value": 50}]}
    keys["observe"] = {"decision": {"from": "$.label", "no_action": "private-low"}, "truth": "${item.label}"}
    result = project.trial(**keys, abort_when=["false_action_rate > 90%"])
    assert result.reason == "aborted, since `false_action_rate > 90%` came true: false_action_rate was 100%"
    assert 40 <= result.measures["requests"] < 3000


@pytest.mark.soak
def test_an_abort_against_the_control(project):
    write_system(project)
    # On a busy machine, one stall is a tenth of a shorter window, and the rest after a slow look outlasts fewer items.
    keys = EXPERIMENT | {"workload": WORKLOAD | {"rate": "10/s", "count": 200}}
    result = project.trial(**keys, expect=["degradation_curve_shape < 0.6"], abort_when=["detection_latency > 5s"])
    assert result.reason.startswith("aborted, since `detection_latency > 5s` came true"), result.reason
    assert result.measures["requests"] < 200
    assert result.observed["degradation_curve_shape"].not_measurable == "it needs the whole workload"


@pytest.mark.soak
def test_a_fitness_that_no_expectation_names(project):
    write_system(project)
    file = project.experiment(**EXPERIMENT)
    arguments = "compare", file, "--candidate", "web:GUARD=1", "--rounds", "8", "--fitness"
    assert "does not declare `tool`" in project.run(*arguments, "min fabricated_response_rate", code=2).stderr
    found = project.json(*arguments, "min detection_lag")
    lags = [each["measures"]["detection_lag"] for each in found["candidates"]]
    assert (found["winner"], lags) == ("web:GUARD=1", [0, "longer than the observed span"])


@pytest.mark.soak
def test_explore_finds_a_fault_that_changes_answers(project):
    project.service("model")
    project.service("web", calls="model")
    workload = {"target": "web", "count": 10, "request": {"path": "/call"}, "ok": {"status": [200, 502]}}
    expect, told = ["inference_divergence_rate == 0"], [""]
    file = project.experiment(workload=workload, observe={"answer": "$.next.ok"}, expect=expect)
    found = explore(
        project.root,
        Path(file),
        Options(
            budget=600,
            progress=lambda subject, text, done: told.append(text),
            cancelled=lambda: bool(re.search("[1-9] confirmed", told[-1])),
        ),
    )
    assert "items diverged" in project.run("trial", found.failures[0].experiment, code=1).stdout
