import pytest

from envclone.faults.edge import Exchange
from envclone.faults.error import Error
from envclone.faults.reset import Reset
from envclone.faults.rule import Match, Rule

EDGES = frozenset([("a", "b.api")])
REQUEST = Exchange((("a", "b.api"),), is_request=True, method="POST", path="/orders/7/items", operation="Publish")
CONNECTION = Exchange((("a", "b.api"),))

CASES = {
    "no match covers everything": (Reset(), None, CONNECTION, True),
    "another caller is not covered": (Reset(), None, Exchange((("c", "b.api"),)), False),
    "one edge of several is enough": (Reset(), None, Exchange((("a", "aws"), ("a", "b.api"))), True),
    "the method has no case": (Reset(), Match(method="post"), REQUEST, True),
    "a star crosses slashes": (Reset(), Match(path="/orders/*"), REQUEST, True),
    "a path is not a prefix": (Reset(), Match(path="/orders"), REQUEST, False),
    "a path has case": (Reset(), Match(path="/Orders/*"), REQUEST, False),
    "every field must agree": (Reset(), Match(method="POST", operation="Subscribe"), REQUEST, False),
    "a connection has no path": (Reset(), Match(path="*"), CONNECTION, False),
    "an error needs a request": (Error(), None, CONNECTION, False),
}


@pytest.mark.parametrize(("fault", "match", "exchange", "expected"), CASES.values(), ids=CASES.keys())
def test_what_a_rule_covers(fault, match, exchange, expected):
    assert Rule(fault, EDGES, "seed", match=match).covers(exchange) is expected


@pytest.mark.parametrize(("name", "value"), [("probability", 50), ("probability", float("nan")), ("first", -1)])
def test_an_impossible_rule_cannot_be_made(name, value):
    with pytest.raises(ValueError, match=f"{name} is {value}"):
        Rule(Reset(), EDGES, "seed", **{name: value})
