"""What each op and each form of path does to a JSON value."""

import json
from random import Random
from statistics import mean, stdev

import jsonpath_rfc9535
import pytest

from envclone.faults.edge import Exchange, Moment
from envclone.faults.rule import Rule
from envclone.hub.hits import ArmedRule, Encounter
from envclone.hub.rewriting.document import Document
from envclone.hub.rewriting.editor import Editor
from envclone.model.json_places import parse_place
from tests.hub.rewriting.rigging import mutate
from tests.hub.rig import EDGE


def armed(fault, seed="seed", **settings):
    return ArmedRule(Rule(fault, frozenset([EDGE]), seed, **settings))


def edit(rule, value, **about):
    """The changed value, or None, and the canaries that were planted."""
    encounter = Encounter(Exchange((EDGE,), is_request=True, **about))
    encounter.meet([rule], Moment.SENDING)
    editor = Editor(encounter, "reply")
    text = editor.edit_text(json.dumps(value).encode(), editor.edits)
    return text and json.loads(text), [canary for hit in encounter.hits for canary in hit.canaries]


CHANGES = {
    "set": (mutate("$.a", "set", {"x": [1]}), {"a": 1, "b": 2}, {"a": {"x": [1]}, "b": 2}),
    "set with no value": (mutate("$.a"), {"a": 1}, {"a": None}),
    "set the whole": (mutate("$", "set", []), {"a": 1}, []),
    "set text that looks like a path": (mutate("$.a", "set", "$.b"), {"a": 1, "b": 2}, {"a": "$.b", "b": 2}),
    "true is not 1": (mutate("$.a", "set", True), {"a": 1}, {"a": True}),
    "add reaches inside": (mutate("$", "add", 1), {"a": [1, 2.5, True, "3"]}, {"a": [2, 3.5, True, "3"]}),
    "add to each number once": (mutate("$..*", "add", 1), {"a": {"b": [1]}}, {"a": {"b": [2]}}),
    "add text": (mutate("$.*", "add", "!"), {"a": "hi", "b": 1}, {"a": "hi!", "b": 1}),
    "large integers stay exact": (mutate("$[0]", "add", 1.0), [2**64], [2**64 + 1]),
    "add of a mapping": (mutate("$", "add", 0.5, of={"a": 10}), {"a": 1, "b": 1}, {"a": 6, "b": 1}),
    "add of a list": (mutate("$.f", "add", 0.5, of=[2, 4]), {"f": [0, 0, 0]}, {"f": [1, 2, 0]}),
    "add of a list, by wildcard": (mutate("$[*]", "add", 0.5, of=[2, 4]), [0, 0, 0], [1, 2, 0]),
    "scale": (mutate("$[*]", "scale", 0.5), [4, 3, 4.0], [2, 1.5, 2.0]),
    "DynamoDB's numbers": (mutate("$", "scale", 2), {"N": "21", "S": "21"}, {"N": "42", "S": "21"}),
    "an embedding in base64": (mutate("$.embedding", "scale", 2), {"embedding": "AACAPw=="}, {"embedding": "AAAAQA=="}),
    "swap values": (mutate("$[*]", "swap", ["a", "b", 1]), ["a", "b", 1, True], ["b", 1, "a", True]),
    "swap places": (mutate("$.a", "swap", "$.b[0]"), {"a": 1, "b": [2]}, {"a": 2, "b": [1]}),
    "delete elements": (mutate("$[0,2]", "delete"), [1, 2, 3, 4], [2, 4]),
    "delete by filter": (mutate("$[?@.n == 'x']", "delete"), [{"n": "x"}, {"n": "y"}, 1], [{"n": "y"}, 1]),
    "truncate": (mutate("$.*", "truncate", 2), {"a": "héllo", "b": [1, 2, 3]}, {"a": "hé", "b": [1, 2]}),
    "inside text": (mutate("$.a.b", "add", 1), {"a": '{"b":1}'}, {"a": '{"b": 2}'}),
    "delete inside text": (mutate("$[*][0]", "delete"), ["[1,2]", "[ ]"], ["[2]", "[ ]"]),
    "text in text": (mutate("$..x", "set", 2), [json.dumps(['{"x":1}'])], [json.dumps(['{"x": 2}'])]),
    "text that was entered is still text": (mutate("$..a", "truncate", 3), {"a": '{"b":1}'}, {"a": '{"b'}),
}
NO_CHANGES = {
    "set adds no key": (mutate("$.b", "set", 1), {"a": 1}),
    "the same value": (mutate("$.a", "set", 1), {"a": 1.0}),
    "adding nothing": (mutate("$", "add", 0), [1.5]),
    "the wrong type": (mutate("$.a", "scale", 2), {"a": "2"}),
    "JSON has no infinity": (mutate("$", "scale", 1e308), [1e308, 10**400]),
    "short enough": (mutate("$.a", "truncate", 5), {"a": "abc"}),
    "a place and its own part": (mutate("$.a", "swap", "$.a.b"), {"a": {"b": 1}}),
    "text that is not JSON": (mutate("$.a.b", "set", 1), {"a": "{b"}),
}


@pytest.mark.parametrize(("fault", "before", "after"), CHANGES.values(), ids=CHANGES)
def test_a_change(fault, before, after):
    rule = armed(fault)
    assert (json.dumps(edit(rule, before)[0]), rule.fired) == (json.dumps(after), 1)


@pytest.mark.parametrize(("fault", "value"), NO_CHANGES.values(), ids=NO_CHANGES)
def test_what_changes_nothing_has_not_fired(fault, value):
    rule = armed(fault)
    assert (edit(rule, value)[0], rule.fired, rule.escaped) == (None, 0, 0)


def test_first_counts_only_what_changed():
    rule = armed(mutate("$.a", "set", 0), first=1)
    assert [edit(rule, value)[0] for value in ({}, {"a": 1}, {"a": 1})] == [None, {"a": 0}, None]


def test_freeze_keeps_the_first_value_of_each_place_and_address():
    rule = armed(mutate("$.*", "freeze"))
    assert edit(rule, {"a": 1}, path="/1")[0] is None
    assert edit(rule, {"a": 2, "b": [3]}, path="/1")[0] == {"a": 1, "b": [3]}
    assert edit(rule, {"a": 4, "b": 5}, path="/1")[0] == {"a": 1, "b": [3]}
    assert edit(rule, {"a": 6}, path="/2")[0] is None


def test_noise_has_the_stated_deviation():
    noisy, _ = edit(armed(mutate("$", "noise", 0.5, of=4)), [10] * 2000)
    assert (mean(noisy), stdev(noisy)) == pytest.approx((10, 2), abs=0.15)


def test_noise_and_canaries_follow_the_seed_and_the_item_in_any_order():
    def run(items, seed="seed"):
        rule = armed(mutate("$.a", "noise", 1, canary="$.note"), seed)
        return {item: edit(rule, {"a": 0}, item=item)[0] for item in items}

    assert run([0, 1, 2]) == run([2, 0, 1]) != run([0, 1, 2], "other")
    assert len({value["a"] for value in run([0, 1, 2]).values()}) == 3


def test_each_mutation_has_a_canary_of_its_own():
    rule = armed(mutate("$.a", "add", " ${canary}"))
    results = [edit(rule, {"a": "see"}, item=item) for item in (1, 1, None, None)]
    assert all(value == {"a": f"see {canary}"} for value, [canary] in results)
    assert len({canary for _, [canary] in results}) == 4


def test_a_canary_goes_only_with_a_change_and_must_find_its_place():
    rule = armed(mutate("$.label", "swap", ["a", "b"], canary="$.meta.note"))
    value, [canary] = edit(rule, {"label": "a", "meta": {}})
    assert value == {"label": "b", "meta": {"note": canary}}
    assert (edit(rule, {"label": "c", "meta": {}}), rule.escaped) == ((None, []), 0)
    assert (edit(rule, {"label": "a"}), rule.escaped) == (({"label": "b"}, []), 1)


def test_a_document_too_deep_to_follow_is_reported():
    rule = armed(mutate("$[0][0]"))
    assert (edit(rule, ["[" * 100_000 + "]" * 100_000])[0], rule.escaped) == (None, 1)


def random_value(rng, depth):
    kind = rng.randrange(3) if depth else 2
    if kind == 2:
        return rng.choice([0, 1, "a", None, 1.5])
    parts = [random_value(rng, depth - 1) for _ in range(rng.randrange(4))]
    return parts if kind else dict(zip("abc", parts, strict=False))


def test_paths_name_what_the_jsonpath_library_finds():
    steps = [".a", ".b", "..a", "..*", "[*]", "[0]", "[-1]", "[1:]", "[::-2]", "['a','c',1]", "..[0]", "[::0]"]
    steps += ["[?@.a == 1]", "[?@.a != 'a']", "[?null == @[0]]", "[?@ == 1.5]"]
    rng, found = Random(0), 0
    for _ in range(1500):
        value, path = random_value(rng, 4), "$" + "".join(rng.choices(steps, k=rng.randrange(1, 4)))
        expected = {node.location for node in jsonpath_rfc9535.find(path, value)}
        assert {slot.location for slot in Document(value).find(parse_place(path).steps)} == expected, (path, value)
        found += bool(expected)
    assert found > 150


def test_a_number_too_large_for_a_float_stays_json():
    encounter = Encounter(Exchange((EDGE,), is_request=True))
    encounter.meet([armed(mutate("$..a", "add", 1))], Moment.SENDING)
    editor = Editor(encounter, "reply")
    sent = rb'[1e400, -1e400, "\" Infinity", "{\"a\": 1, \"b\": 1e400}"]'
    assert editor.edit_text(sent, editor.edits) == rb'[1e999,-1e999,"\" Infinity","{\"a\": 2, \"b\": 1e999}"]'
