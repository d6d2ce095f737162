"""Files, folders, fragments, and schemas with mistakes."""

import json

import pytest

from envclone import check_compat
from envclone.compat.check import check_sides, validate_schema
from envclone.compat.side import Side
from envclone.model.errors import InputError
from tests.compat.avro.schemas import enum, fixed, record

ORDER = record("shop.Order", state="State")
STATE = enum("NEW", "PAID", name="shop.State")
OLD_ORDER = record("shop.Order", state=enum("NEW", name="State"))
MISTAKES = {
    "a misspelt type": (record(a="strng"), "did you mean 'string'"),
    "a bare null": (record(a=[None, "int"]), 'written "null"'),
    "an array's keys on its field": (record(a=("array", {"items": "int"})), "object of its own"),
    "no fields": ({"type": "record", "name": "R"}, "'fields' is missing"),
    "a repeated field": (record() | {"fields": [{"name": "a", "type": "int"}] * 2}, "twice"),
    "a repeated branch": (["int", "int"], "twice"),
    "a union in a union": (["int", ["null"]], "union"),
    "two definitions": (record(a=enum("A"), b=enum("B")), "defined twice"),
    "a default that is no symbol": (enum("A", default="B"), "choose from: A"),
    "a size as text": (fixed("4"), "whole number"),
}


@pytest.fixture
def write(tmp_path):
    def write(name, schema):
        path = tmp_path / "my schémas" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(schema, indent="\t"))
        return path

    return write


def verdict(left, fragment, right):
    return check_sides(Side(left, fragment=fragment), Side(right), "avro", False).verdict


def test_a_reason_has_both_lines(write):
    [reason] = check_compat(write("w.avsc", record(a="long")), write("r.avsc", record(b="int"))).reasons
    assert "w.avsc:1)" in reason
    assert "r.avsc:5)" in reason


def test_a_type_is_found_in_a_neighbour_which_the_fingerprint_covers(write):
    order = write("order.avsc", ORDER)
    (order.parent / "broken.avsc").write_text("{")
    prints = []
    for state in (enum("NEW", name="shop.State"), STATE):
        write("common.avsc", [state])
        validate_schema(side := Side(order))
        prints.append(side.fingerprint())
    assert prints[0] != prints[1]
    assert "common.avsc:2" in check_compat(order, OLD_ORDER).reasons[0]


def test_neighbours_that_disagree_decide_nothing_unless_one_is_named_for_the_type(write):
    write("a.avsc", STATE)
    write("b.avsc", OLD_ORDER)
    order = write("order.avsc", ORDER)
    assert "two different definitions" in check_compat(order, OLD_ORDER).reasons[0]
    write("State.avsc", STATE)
    assert check_compat(order, OLD_ORDER).verdict == "incompatible"


def test_a_namespace_can_be_a_folder(write):
    write("shop/State.avsc", STATE)
    assert check_compat(write("order.avsc", ORDER), OLD_ORDER).witness == {"state": "PAID"}


def test_a_folder_means_the_type_that_no_other_uses(write):
    folder = write("order.avsc", ORDER).parent
    write("parts/state.avsc", STATE)
    assert check_compat(folder, OLD_ORDER).witness == {"state": "PAID"}
    write("refund.avsc", record("shop.Refund"))
    assert "choose from: shop.Order, shop.Refund" in check_compat(folder, OLD_ORDER).reasons[0]
    assert verdict(folder, "Refund", record("shop.Refund")) == "compatible"


def test_a_fragment_picks_from_a_list_a_protocol_or_named_texts(write):
    protocol = {"protocol": "P", "namespace": "shop", "types": [STATE, ORDER], "messages": {"get": {}}}
    texts = {"order.avsc": json.dumps(ORDER), "state.avsc": json.dumps(STATE)}
    for given in ([ORDER, STATE], write("p.avpr", protocol), texts):
        assert verdict(given, "shop.Order", OLD_ORDER) == "incompatible"
        with pytest.raises(InputError, match=r"shop\.Order, shop\.State"):
            verdict(given, "Ordre", OLD_ORDER)
    assert verdict(protocol, "", OLD_ORDER) == "unknown"


def test_idl_is_unknown_with_advice(write):
    assert "idl2schemata" in check_compat(write("a.avdl", ""), OLD_ORDER).reasons[0]


@pytest.mark.parametrize(("schema", "words"), MISTAKES.values(), ids=MISTAKES.keys())
def test_a_mistake_is_bad_input(write, schema, words):
    with pytest.raises(InputError, match=words) as raised:
        check_compat("int", write("bad.avsc", schema))
    assert raised.value.problems[0].file.endswith("bad.avsc")
