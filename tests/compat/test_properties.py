"""Generated pairs, judged by a validator: no proof has a counterexample, and every witness is real."""

from collections import Counter
from random import Random

import jsonschema_rs
import pytest

from envclone.compat.check import check_compat
from envclone.compat.json_schema import checker
from envclone.compat.json_schema.comparison import Comparison
from tests.compat.generators import random_pair, random_value

PAIRS = 500
VALUES = [random_value(Random(seed)) for seed in range(1500)]
DECLARING = ("properties", "patternProperties", "additionalProperties")


def members(value, pointer=""):
    if isinstance(value, dict | list):
        for key, member in value.items() if isinstance(value, dict) else enumerate(value):
            if isinstance(value, dict):
                yield pointer, key
            yield from members(member, f"{pointer}/{key}")


def holds_only_declared(validator, value):
    """By the validator's own record of which properties a matching subschema spoke of."""
    declared = {
        (note["instanceLocation"], name)
        for note in validator.evaluate(value).annotations()
        if note["schemaLocation"].endswith(DECLARING) and isinstance(note["annotations"], list)
        for name in note["annotations"]
    }
    return declared.issuperset(members(value))


def judge(seed, strict):
    left, right = random_pair(Random(seed))
    sender, receiver = jsonschema_rs.validator_for(left), jsonschema_rs.validator_for(right)
    result = check_compat(left, right, strict=strict)
    if result.verdict == "compatible":
        refused = [value for value in VALUES if sender.is_valid(value) and not receiver.is_valid(value)]
        assert not [value for value in refused if strict or holds_only_declared(sender, value)], (seed, left, right)
    elif result.verdict == "incompatible":
        assert sender.is_valid(result.witness), (seed, left, right)
        assert not receiver.is_valid(result.witness), (seed, left, right)
    assert bool(result.reasons) == (result.verdict != "compatible")
    return result.verdict


@pytest.mark.parametrize("strict", [True, False], ids=["strict", "default"])
@pytest.mark.parametrize("search_only", [False, True], ids=["as shipped", "without shortcuts"])
def test_verdicts_agree_with_a_validator(strict, search_only, monkeypatch):
    if search_only:
        monkeypatch.setattr(Comparison, "_says_the_same", lambda self: False)
        monkeypatch.setattr(checker, "plainly_fits", lambda *_: False)
    first = PAIRS * (2 * strict + search_only)
    verdicts = Counter(judge(seed, strict) for seed in range(first, first + PAIRS))
    assert min(verdicts["compatible"], verdicts["incompatible"]) > PAIRS / 5
    # By default, a sender that allows nothing is unknown too, and one generated sender in twenty does.
    assert verdicts["unknown"] < PAIRS / (100 if strict else 12)


def test_the_record_of_declared_properties_tells_them_apart():
    validator = jsonschema_rs.validator_for({"anyOf": [{"properties": {"a": {"properties": {"b": {"minimum": 0}}}}}]})
    assert holds_only_declared(validator, {"a": {"b": 1}})
    assert not holds_only_declared(validator, {"a": {"z": 1}})
