import re
from pathlib import Path
from typing import Any

import jsonschema_rs
import pytest
import yaml
from pydantic import ValidationError

from envclone.model.expectation import parse_expectation
from envclone.model.experiment import Experiment
from envclone.model.observe import Observe
from envclone.model.observe_needs import needs_of, undeclared
from envclone.model.observe_sources import EdgeSource, PollSource, ReferenceSource, ReplySource, parse_source
from envclone.model.target import parse_target

PAGE = Path(__file__).parents[2] / "docs/observe.md"
SOURCES = {
    "$.a[?@.b == 'x -> y']": (ReplySource, "$.a[?@.b == 'x -> y']"),
    "${item.true label}": (ReferenceSource, "item", "true label"),
    "${saved.score}": (ReferenceSource, "saved", "score"),
    "a -> b reply $.x": (EdgeSource, parse_target("a -> b"), "reply", None, None, "$.x"),
    "a<->b.api request PUT /k/* $": (EdgeSource, parse_target("a <-> b.api"), "request", "PUT", "/k/*", "$"),
    "request -> reply reply $.x": (EdgeSource, parse_target("request -> reply"), "reply", None, None, "$.x"),
    "GET db.api /rows?$top=5 $['a b']": (PollSource, "db.api", "/rows?$top=5", "$['a b']"),
}


@pytest.mark.parametrize("text", SOURCES)
def test_sources(text: str) -> None:
    kind, *fields = SOURCES[text]
    assert parse_source(text) == kind(text, *fields)


MISTAKES = {
    "no path": ({"answer": "label"}, "'label' is not a source; write one of: `$.label`"),
    "no side": ({"answer": "a -> b $.x"}, "request|reply"),
    "a broken path": ({"truth": "$.a["}, "is not a JSON path"),
    "a variable": ({"truth": "${env.X}"}, "is not a source"),
    "a polled answer": ({"answer": "GET a.api / $.x"}, "not a source that this key can read"),
    "a polled path with an item": ({"mode": "GET a.api /${item.id} $.x"}, "cannot hold a reference"),
    "one replica": ({"state": "GET a.api / $.x"}, "two or more"),
    "one replica twice": ({"writes": ["a -> b request $.x"] * 2}, "two or more"),
    "a negative tolerance": ({"answer": {"from": "$.x", "tolerance": -1}}, "cannot be negative"),
    "a cost that is no number": ({"decision": {"from": "$.x", "cost": {"a": float("nan")}}}, "expected a number"),
    "a broken pattern": ({"alarm": {"from": "$.x", "is": {"matches": "("}}}, "not a regular expression"),
    "a pattern by another name": ({"alarm": {"from": "$.x", "is": {"regex": "a"}}}, "{matches: REGEX}"),
    "a misspelt pattern": ({"answer": {"from": "$.x", "abstain": ["no", {"match": "a"}]}}, "unknown key 'match'"),
    "distrust without a time": ({"mode": {"from": "$.x", "distrust": {"switches": 2}}}, "within"),
    "a window of time": ({"review": {"from": "$.x", "window": "5s"}}, "as in `50 items`"),
    "a tool in a reply": ({"tool": "$.x"}, "is not a tool"),
}


@pytest.mark.parametrize(("observe", "message"), MISTAKES.values(), ids=MISTAKES.keys())
def test_mistakes(observe: dict[str, Any], message: str) -> None:
    with pytest.raises(ValidationError, match=re.escape(message)):
        Observe.model_validate(observe)


def test_a_mapping_that_is_no_pattern_is_a_value() -> None:
    wanted = ({"match": False}, {"level": "high"})
    assert Observe.model_validate({"alarm": {"from": "$.x", "is": list(wanted)}}).alarm[0].when == wanted


def test_a_misspelt_measure_is_named_though_its_limit_fails_first() -> None:
    with pytest.raises(ValueError, match="did you mean 'detection_lag'"):
        parse_expectation("detect_lag < 14 days")


def test_the_manual_is_valid_for_the_model_and_for_editors() -> None:
    whole, keys = map(yaml.safe_load, re.findall(r"```yaml\n(.*?)```", PAGE.read_text(), re.DOTALL))
    assert Experiment.model_validate(whole).ai_measures == ("output_stability_curve", "detection_latency")
    assert list(keys["observe"]) == Observe.key_names()
    assert len(list(Observe.model_validate(keys["observe"]).sources())) == 14
    for observe in (whole["observe"], keys["observe"]):
        jsonschema_rs.validate(Observe.model_json_schema(), observe)


def test_only_a_measure_that_can_be_worked_out_asks_for_a_control_or_every_edge() -> None:
    observe = Observe.model_validate({"answer": "a -> b reply $.x", "alarm": ["GET a.api / $.x", "GET a.api / $.y"]})
    needs = needs_of(observe, ["errors", "trust_calibration_drift", "fabricated_response_rate"])
    assert (needs.control, needs.every_edge, needs.edges) == (False, False, (parse_target("a -> b"),))
    assert [poll.address for poll in needs.polls] == ["a.api /"]
    assert needs_of(observe, ["inference_divergence_rate"]).control
    assert needs_of(None, ["hallucinated_call_rate"]).every_edge
    assert undeclared(observe, "trust_calibration_drift") == "`observe` does not declare `truth` or `review`"
