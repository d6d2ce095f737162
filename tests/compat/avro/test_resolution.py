"""The rules of schema resolution, and what a logical type adds to them."""

import json

import pytest

from envclone import check_compat
from envclone.model.errors import InputError
from tests.compat.avro.schemas import array, decimal, enum, fixed, logical, record
from tests.compat.test_corpus import CORPUS, cases

MILLIS, MICROS = logical("timestamp-millis"), logical("timestamp-micros")
FIXED_DECIMAL = fixed(2, logicalType="decimal", precision=4, scale=2)

COMPATIBLE = {
    "a promotion": ("int", "long"),
    "a promotion inside an array": (array("int"), array("double")),
    "a field that is not read": (record(a="int", b="string"), record(a="int")),
    "a new field with a default": (record(a="int"), record(a="int", b=("string", {"default": ""}))),
    "a field's alias": (record(a="int"), record(b=("int", {"aliases": ["a"]}))),
    "an alias is in its type's namespace": (record("n.Old"), record("n.New") | {"aliases": ["Old"]}),
    "a new branch": ("int", ["null", "int"]),
    "every branch is read": (["int", "long"], "long"),
    "the same type comes before a promotion": ("int", ["float", "int"]),
    "the same name comes before a namesake": (record("b.R", x="int"), [record("a.R", y="int"), record("b.R", x="int")]),
    "recursion": (record(v="int", next=["null", "R"]), record(v="long", next=["null", "R"])),
    "a branch that cannot be written": (["int", record(again="R")], "int"),
    "an error is a record": (record() | {"type": "error"}, record()),
    "a scale of 0 need not be stated": (decimal(4, 0), logical("decimal", "bytes") | {"precision": 4}),
    "JSON text": ('"int"', '["null", "long"]'),
}
WARNED = {
    "bytes as string": ("bytes", "string", "UTF-8"),
    "a lossy promotion": ("long", "double", "rounded"),
    "an enum's default": (enum("A", "B"), enum("A", default="A"), "may write B"),
    "another namespace": (record("a.R"), record("b.R"), "alias"),
    "a timestamp as a number": (MILLIS, "long", "only one of them"),
    "a number as a timestamp": ("long", MILLIS, "only one of them"),
    "no field in common": (record(a="int"), record(b=("int", {"default": 0})), "none of its fields"),
    "a default of a later branch": (record(), record(a=(["int", "null"], {"default": None})), "first branch"),
    "a writer of nothing": ([], "int", "no message"),
}
INCOMPATIBLE = {
    "a narrower number": ("long", "int", 2**31),
    "null is not read": (record(a=["null", "int"]), record(a="int"), {"a": None}),
    "a new field with no default": (record(a="int"), record(a="int", b="int"), {"a": 1}),
    "an enum's default is not its field's": (record(), record(e=enum("A", default="A")), {}),
    "a default of the wrong type": (record(), record(a=("string", {"default": None})), {}),
    "a new symbol": (array(enum("A", "B")), array(enum("A")), ["B"]),
    "the writer's default symbol is no help": (enum("A", "B", default="A"), enum("A"), "B"),
    "the writer's alias is no help": (record("New") | {"aliases": ["Old"]}, record("Old"), {}),
    "an alias of another namespace": (record("a.Old"), record("b.New") | {"aliases": ["Old"]}, {}),
    "an alias to another type": (record(a="string"), record(b=("int", {"aliases": ["a"], "default": 0})), {"a": "a"}),
    "another size": (fixed(1), fixed(2), "\0"),
    "a map's values": ({"type": "map", "values": "double"}, {"type": "map", "values": "float"}, {"key": 0.1}),
    "no second branch is tried": (record("a.R"), [record("b.R", x="int"), record("c.R")], {}),
    "a type without a namespace, in one": (
        record("n.R", e=enum("A", "B", namespace="")),
        record("n.R", e=enum("A", namespace="")),
        {"e": "B"},
    ),
    "millis as micros": (record(at=["null", MILLIS]), record(at=["null", MICROS]), {"at": 1000}),
    "an instant as a local time": (MILLIS, logical("local-timestamp-millis"), 1000),
    "a promoted date as a timestamp": (logical("date", "int"), MILLIS, 1000),
    "another scale": (decimal(9, 2), decimal(9, 3), "\x01"),
    "another scale of a fixed": (FIXED_DECIMAL, FIXED_DECIMAL | {"scale": 1}, "\0\x01"),
    "less precision": (decimal(4, 0), decimal(2, 0), chr(101)),
    "any bytes as a decimal": ("bytes", decimal(2, 0), chr(101)),
    "a decimal as text": (decimal(4, 2), "string", "\xff"),
    "any text as a uuid": ("string", logical("uuid", "string"), "a"),
}
UNKNOWN = {
    "more precision": (decimal(4, 2), decimal(6, 2), "two precisions"),
    "custom logical types": (logical("cents"), logical("dollars"), "does not define"),
    "a logical type on the field": (
        record(at=("long", {"logicalType": "timestamp-millis"})),
        record(at=("long", {"logicalType": "timestamp-micros"})),
        "move it into the type",
    ),
    "one on the field, another in the type": (
        record(at=("long", {"logicalType": "timestamp-millis"})),
        record(at=["null", MICROS]),
        "move it into the type",
    ),
    "a scale on the field": (
        *(record(a=("bytes", {"logicalType": "decimal", "precision": 9, "scale": scale})) for scale in (2, 3)),
        "move it into the type",
    ),
    "two fields for one": (record(a="string", b="int"), record(b=("int", {"aliases": ["a"]})), "both b and a"),
    "one field read twice": (record(a="int"), record(a="int", b=("int", {"aliases": ["a"]})), "both a and b"),
    "a witness that is too large": (fixed(10**9), "int", "limit"),
}


@pytest.mark.parametrize(("writer", "reader"), COMPATIBLE.values(), ids=COMPATIBLE.keys())
def test_compatible(writer, reader):
    result = check_compat(writer, reader, format="avro")
    assert (result.verdict, result.warnings) == ("compatible", ())


@pytest.mark.parametrize(("writer", "reader", "words"), WARNED.values(), ids=WARNED.keys())
def test_compatible_with_a_warning(writer, reader, words):
    result = check_compat(writer, reader, format="avro")
    assert result.verdict == "compatible"
    assert words in result.warnings[0]


@pytest.mark.parametrize(("writer", "reader", "witness"), INCOMPATIBLE.values(), ids=INCOMPATIBLE.keys())
def test_incompatible(writer, reader, witness):
    result = check_compat(writer, reader, format="avro")
    assert (result.verdict, json.loads(json.dumps(result.witness))) == ("incompatible", witness)
    assert "the left schema" in result.reasons[0]
    assert "the right schema" in result.reasons[0]


@pytest.mark.parametrize(("writer", "reader", "words"), UNKNOWN.values(), ids=UNKNOWN.keys())
def test_unknown(writer, reader, words):
    result = check_compat(writer, reader, format="avro")
    assert result.verdict == "unknown"
    assert words in result.reasons[0]


def test_a_misreading_is_shown_as_the_library_decodes_it():
    assert check_compat(decimal(9, 2), decimal(9, 3)).reasons[0].endswith(": 0.01 is read as 0.001")


def test_a_primitive_name_is_refused_in_any_namespace():
    with pytest.raises(InputError, match="cannot be the name"):
        check_compat(record("a.int", x="int"), record("a.int", x="string"))


def test_every_break_is_a_reason():
    result = check_compat(record(a="long", b="string"), record(a="int", b="int", c="int"))
    assert [reason.partition(":")[0] for reason in result.reasons] == ["$.c", "$.a", "$.b"]


def test_types_that_double_at_each_level_end():
    def doubling(leaf):
        schema = record("T0", v=leaf)
        for level in range(1, 25):
            schema = record(f"T{level}", a=schema, b=f"T{level - 1}")
        return schema

    assert check_compat(doubling("int"), doubling("long")).verdict == "compatible"
    assert "limit" in check_compat(doubling("long"), doubling("int")).reasons[0]


@pytest.mark.skipif(not CORPUS.is_dir(), reason="the corpus of contracts is not here")
def test_the_corpus_gets_its_labels():
    for case in cases("avro.jsonl"):
        verdict = check_compat(case["left"], case["right"], format="avro").verdict
        assert verdict == ("compatible" if case["compatible"] else "incompatible"), case["id"]
