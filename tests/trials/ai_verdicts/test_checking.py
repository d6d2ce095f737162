"""What is said of `observe` before anything runs, and what it does to a fingerprint."""

import pytest

from envclone.model.errors import InputError
from envclone.trials.knowledge.terms import terms_of
from envclone.trials.knowledge.weakening import weakenings
from tests.support.past import plan_of

WORKLOAD = {"target": "web", "count": 100, "items": "items.csv"}
FAULT = {"kind": "mutate", "target": "web -> model.api", "side": "reply", "path": "$.a", "op": "add", "value": 1}
STEPPED = FAULT | {"value": {"steps": [1, 2], "every": "50 items"}}
PLANTING = FAULT | {"op": "set", "value": {"steps": ["a", "${canary}"], "every": "50 items"}}
DIVERGED = "inference_divergence_rate < 5%"
SOUND = {"workload": WORKLOAD, "faults": [FAULT], "observe": {"answer": "$.a"}, "expect": ["failed == 0", DIVERGED]}


@pytest.fixture(autouse=True)
def system(project):
    project.service("model", provides={"api": {"protocol": "http"}, "raw": {"protocol": "tcp"}})
    project.service("web", consumes={"model.api": {}, "model.raw": {}})
    project.service("monitor")
    project.write("items.csv", "label\nA\nB")


def expecting(text, **keys):
    return {"expect": ["failed == 0", text], **keys}


PROBLEMS = {
    "a service": ({"answer": "web -> modle reply $.a"}, "'modle' is not a service of this clone; did you mean"),
    "one outside the clone": ({"answer": "monitor -> model reply $.a"}, "Add 'monitor' to `root`"),
    "an edge": ({"answer": "model -> web reply $.a"}, "no contract declares the edge model -> web"),
    "an edge with no JSON": ({"answer": "web -> model.raw reply $.a"}, "carries plain TCP"),
    "a polled port": ({"alarm": "GET model.raw /status $.a"}, "not a port with `protocol: http`"),
    "a field": ({"truth": "${item.lable}"}, "no item has 'lable'; did you mean 'label'"),
    "a saved value": ({"truth": "${saved.score}"}, "no earlier step saves 'score'"),
}
WARNINGS = {
    "a sound experiment": ({}, None),
    "a reading that is not declared": (expecting("detection_latency < 1s"), "does not declare `alarm`"),
    "also in abort_when": ({"abort_when": ["detection_latency > 1s"]}, "does not declare `alarm`"),
    "no faults": (expecting("detection_lag < 1", faults=[], observe={"alarm": "$.a"}), "it has no faults"),
    "no days": (expecting("detection_lag < 1", observe={"alarm": "$.a"}), "there are no days"),
    "a canary in a later step": (expecting("downstream_contamination_spread == 0", faults=[PLANTING]), None),
    "no canaries": (expecting("downstream_contamination_spread == 0"), "no fault plants a canary"),
    "just enough items": ({"faults": [FAULT | {"after": "41 items"}]}, None),
    "too few items": ({"faults": [FAULT | {"after": "42 items"}]}, "at least 59 to hold, and has at most 58"),
    "too few in a step": (expecting("output_stability_curve > 95%", faults=[STEPPED]), "59 in each step"),
    "an abort written as an expectation": ({"abort_when": ["output_stability_curve > 50%"]}, "with <"),
    "nothing reads it": ({"expect": ["failed == 0"]}, "only a `--fitness` can use it"),
}
EDITS = {
    "spacing": ({"observe": {"answer": {"from": "web->model  reply $.a"}}}, []),
    "a tolerance": (
        {"observe": {"answer": {"from": "web -> model reply $.a", "tolerance": 1}}},
        ["`observe.answer` changed"],
    ),
    "another side": ({"observe": {"answer": "web -> model request $.a"}}, ["`observe.answer` changed"]),
    "an alarm": ({"observe": {"answer": "web -> model reply $.a", "alarm": "$.b"}}, ["`observe.alarm` changed"]),
    "more items": ({"workload": WORKLOAD | {"count": 200}}, ["the workload changed"]),
    "another fault, which may be easier to notice": ({"faults": [FAULT, STEPPED]}, ["the faults changed"]),
    "a limit that admits negative values": (
        {"expect": ["downstream_decision_impact <= 0"]},
        ["`downstream_decision_impact == 0` became `downstream_decision_impact <= 0`"],
    ),
}


@pytest.mark.parametrize(("observe", "message"), PROBLEMS.values(), ids=PROBLEMS)
def test_what_is_unknown_is_bad_input(project, observe, message):
    file = project.experiment(**SOUND | {"observe": observe})
    with pytest.raises(InputError) as raised:
        project.load().check()
    (problem,) = raised.value.problems
    assert message in problem.message
    assert next(iter(observe)) in (project.root / file).read_text().splitlines()[problem.line - 1]


@pytest.mark.parametrize(("keys", "message"), WARNINGS.values(), ids=WARNINGS)
def test_warning(project, keys, message):
    project.experiment(**SOUND | keys)
    report = project.load().check()
    assert not report.problems
    assert [message in each.message for each in report.warnings] == ([True] if message else []), report.warnings


def test_a_polled_service_joins_the_clone(project):
    project.experiment(**SOUND | {"observe": {"alarm": "GET monitor /status $.a"}})
    assert plan_of(project.root).constellation.contracts.keys() == {"web", "model", "monitor"}


@pytest.mark.parametrize(("keys", "reasons"), EDITS.values(), ids=EDITS)
def test_weakening(project, keys, reasons):
    first = SOUND | {"observe": {"answer": "web -> model reply $.a"}, "expect": ["downstream_decision_impact == 0"]}
    old, new = (terms_of(plan_of(project.root, project.experiment(**each))) for each in (first, first | keys))
    assert weakenings(old, new) == reasons
    assert (old == new) == (not reasons)


def test_a_higher_rate_shortens_a_schedule(project):
    first = SOUND | {"faults": [STEPPED], "expect": ["failed == 0"]}
    faster = first | {"workload": WORKLOAD | {"rate": "99/s"}}
    old, new = (terms_of(plan_of(project.root, project.experiment(**each))) for each in (first, faster))
    assert weakenings(old, new) == ["the workload's `rate` is higher, which shortens or shifts its faults' schedules"]
