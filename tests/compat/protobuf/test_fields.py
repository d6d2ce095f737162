"""One message read as another."""

import json
from base64 import b64decode

import pytest

from envclone.compat.check import check_compat
from tests.compat.protobuf.protos import edition, proto2, proto3


def m3(fields, rest=""):
    return proto3(f"message M {{ {fields} }}\n{rest}")


def m2(fields, rest=""):
    return proto2(f"message M {{ {fields} }}\n{rest}")


AB, ABC = "enum E { A = 0; B = 1; }", "enum E { A = 0; B = 1; C = 2; }"
ENTRY = "message N { string key = 1; int32 value = 2; }"
EXTENDED = "extensions 10 to 20;"
ANY = 'import "google/protobuf/any.proto";'
TIMES = 'import "google/protobuf/timestamp.proto"; import "google/protobuf/duration.proto";'
RULED = 'import "buf/validate/validate.proto";'

# Each ends with words of its one warning, if it has one.
COMPATIBLE = {
    "a wider integer": (m3("int32 a = 1;"), m3("int64 a = 1;"), None),
    "unsigned into a wider signed": (m3("uint32 a = 1;"), m3("int64 a = 1;"), None),
    "a field added": (m3(""), m3("int32 a = 1;"), None),
    "a field reserved": (m3("int32 a = 1;"), m3("reserved 1;"), None),
    "a field dropped": (m3("int32 a = 1;"), m3(""), "ignores it"),
    "a reserved number used again": (m3("reserved 1;"), m3("int32 a = 1;"), "has removed field 1"),
    "a rename": (m3("int32 a = 1;"), m3("int32 b = 1;"), "may not in JSON"),
    "another JSON name": (m3("int32 a = 1;"), m3('int32 a = 1 [json_name = "A"];'), "JSON name"),
    "packed no more": (m3("repeated int32 a = 1;"), m3("repeated int32 a = 1 [packed = false];"), None),
    "one value into a list": (m3("string a = 1;"), m3("repeated string a = 1;"), "reads a list"),
    "a message as bytes": (m3("M a = 1;"), m3("bytes a = 1;"), "reads bytes"),
    "a map as a list": (m3("map<string, int32> a = 1;"), m3("repeated N a = 1;", ENTRY), "may not in JSON"),
    "an enum as a number": (m3("E a = 1;", AB), m3("uint32 a = 1;"), "reads uint32"),
    "an open enum lacks a value": (m3("E a = 1;", ABC), m3("E a = 1;", AB), "may send C"),
    "a value renamed": (m3("E a = 1;", AB), m3("E a = 1;", "enum E { A = 0; Z = 1; }"), "calls it Z"),
    "an open enum as a closed one": (m3("E a = 1;", AB), m2("optional E a = 1;", AB), None),
    "one field into a new oneof": (m3("int32 a = 1;"), m3("oneof o { int32 a = 1; int32 b = 2; }"), None),
    "a oneof split": (m3("oneof o { int32 a = 1; int32 b = 2; }"), m3("int32 a = 1; int32 b = 2;"), None),
    "a oneof member unknown": (m3("oneof o { int32 a = 1; M b = 2; }"), m3("oneof o { int32 a = 1; }"), "as unset"),
    "required no more": (m2("required int32 a = 1;"), m2("optional int32 a = 1 [default = 3];"), None),
    "a NaN default": (m2("optional float a = 1 [default = nan];"), m2("optional float a = 1 [default = nan]; "), None),
    "a group as a delimited message": (
        m2("optional group G = 1 { optional int32 x = 1; }"),
        edition("message M { message G { int32 x = 1; } G g = 1 [features.message_encoding = DELIMITED]; }"),
        None,
    ),
    "edition 2024": (m3("int32 a = 1;"), edition("message M { int64 a = 1; }", 2024), None),
    "an extension becomes a field": (
        m2(EXTENDED, "extend M { optional int32 x = 10; }"), m2("optional int32 x = 10;"), None,
    ),
    "recursion unrolled": (m3("M a = 1;"), m3("N a = 1;", "message N { M a = 1; }"), None),
    "buf#2167, Empty becomes a message": (
        m3("google.protobuf.Empty a = 1;", 'import "google/protobuf/empty.proto";'),
        m3("N a = 1;", ENTRY),
        None,
    ),
    "an Any": (m3("google.protobuf.Any a = 1;", ANY), m3("google.protobuf.Any a = 1;", ANY), "not compared"),
}  # fmt: skip

# Each ends with what the witness sends, and what is read.
INCOMPATIBLE = {
    "int64 as int32": (m3("int64 a = 1;"), m3("int32 a = 1;"), {"a": 2**31}, {"a": -(2**31)}),
    "signed as unsigned": (m3("int32 a = 1;"), m3("uint32 a = 1;"), {"a": -1}, {"a": 2**32 - 1}),
    "a number as a bool": (m3("int32 a = 1;"), m3("bool a = 1;"), {"a": 2}, {"a": True}),
    "bytes as a string": (m3("bytes a = 1;"), m3("string a = 1;"), {"a": "/w=="}, None),
    "a string as a message": (m3("string a = 1;"), m3("M a = 1;"), {"a": "x"}, None),
    "numbers swapped": (m3("int32 a = 1; int32 b = 2;"), m3("int32 a = 2; int32 b = 1;"), {"a": 1}, {"b": 1, "a": 0}),
    "a field renumbered": (m3("int32 a = 1;"), m3("reserved 1; int32 a = 2;"), {"a": 1}, {"a": 0}),
    "required fields swapped": (
        m2("required int32 a = 1; required int32 b = 2;"), m2("required int32 a = 2; required int32 b = 1;"),
        {"a": 2, "b": 1}, {"a": 1, "b": 2},
    ),
    "values swapped": (
        m3("E a = 1;", ABC), m3("E a = 1;", "enum E { A = 0; C = 1; B = 2; }"), {"a": "B"}, {"a": "C"},
    ),
    "a closed enum lacks a value": (m2("optional E a = 1;", ABC), m2("optional E a = 1;", AB), {"a": "C"}, {"a": "A"}),
    "a closed enum in a map": (
        m2("map<int32, E> a = 1;", ABC), m2("map<int32, E> a = 1;", AB), {"a": {"0": "C"}}, {},
    ),
    "a number as a closed enum": (m3("int32 a = 1;"), m2("optional E a = 1;", AB), {"a": 2}, {"a": "A"}),
    "a list as one value": (m3("repeated string a = 1;"), m3("string a = 1;"), {"a": ["x", "y"]}, {"a": "y"}),
    "a list as a map": (
        m3("repeated N a = 1;", ENTRY), m3("map<string, int32> a = 1;"),
        {"a": [{"key": "x"}, {"key": "x"}]}, {"a": {"x": 0}},
    ),
    "a narrower key": (
        m3("map<int64, bool> a = 1;"), m3("map<int32, bool> a = 1;"),
        {"a": {"2147483648": False}}, {"a": {"-2147483648": False}},
    ),
    "two fields into a oneof": (
        m3("int32 a = 1; int32 b = 2;"), m3("oneof o { int32 a = 1; int32 b = 2; }"),
        {"a": 1, "b": 1}, {"a": 0, "b": 1},
    ),
    "two oneofs merged": (
        m3("oneof o { int32 a = 1; } oneof q { int32 b = 2; }"), m3("oneof o { int32 a = 1; int32 b = 2; }"),
        {"a": 1, "b": 1}, {"a": 0, "b": 1},
    ),
    "newly required": (m2("optional int32 a = 1;"), m2("required int32 a = 1;"), {}, None),
    "required by a feature": (
        m3("int32 a = 1;"), edition("message M { int32 a = 1 [features.field_presence = LEGACY_REQUIRED]; }"), {}, None,
    ),
    "another default": (m3("int32 a = 1;"), m2("optional int32 a = 1 [default = 7];"), {"a": 0}, {"a": 7}),
    "another first value": (
        m2("optional E a = 1;", AB), m2("optional E a = 1;", "enum E { B = 1; A = 0; }"), {"a": "A"}, {"a": "B"},
    ),
    "an extension retyped": (
        m2(EXTENDED, "extend M { optional int32 x = 10; }"), m2(EXTENDED, "extend M { optional sint32 x = 10; }"),
        {"[p.x]": 1}, {"[p.x]": -1},
    ),
    "under another type's name": (
        m3("map<string, N> a = 1;", "message N { float x = 1; }"),
        m3("map<string, O> a = 1;", "message O { double x = 1; }"),
        {"a": {"": {"x": 1.5}}}, {"a": {"": {"x": 0.0}}},
    ),
}  # fmt: skip

UNKNOWN = {
    "one message as a map": (m3("N a = 1;", ENTRY), m3("map<string, int32> a = 1;"), "runtimes differ"),
    "nothing is shared": (proto3("message A { int32 a = 1; }"), proto3("message B { int32 b = 2; }"), "share no field"),
    "nothing is declared": (proto3(""), proto3(""), "nothing to compare"),
    "a message deleted": (m3("", ENTRY), m3(""), "p.N"),
    "a nested message deleted": (m3("int32 a = 1;" + ENTRY), m3("int32 a = 1;"), "p.M.N"),
    "an enum that is used elsewhere": (m3("", AB), m3("", AB.replace("1", "2")), "p.E: B is 1"),
    "a moment as a span": (
        m3("google.protobuf.Timestamp a = 1;", TIMES),
        m3("google.protobuf.Duration a = 1;", TIMES),
        "the same numbers",
    ),
    "a future edition": (edition("message M {}", 2099), m3(""), "a newer grpcio-tools"),
    "no message is valid": (m2("required M m = 1;"), m2("required M m = 1; required M n = 2;"), "no valid message"),
}


@pytest.mark.parametrize(("left", "right", "warning"), COMPATIBLE.values(), ids=COMPATIBLE.keys())
def test_compatible(left, right, warning):
    result = check_compat(left, right, "protobuf")
    assert result.verdict == "compatible"
    assert [warning in said for said in result.warnings] == ([True] if warning else [])


@pytest.mark.parametrize(("left", "right", "sent", "read"), INCOMPATIBLE.values(), ids=INCOMPATIBLE.keys())
def test_incompatible(left, right, sent, read):
    result = check_compat(left, right, "protobuf")
    assert result.verdict == "incompatible"
    witness = json.loads(json.dumps(result.witness))
    assert (witness["message"], witness["sent"], witness["read"]) == ("p.M", sent, read)
    assert all("(the left schema:" in reason and "(the right schema:" in reason for reason in result.reasons)


@pytest.mark.parametrize(("left", "right", "reason"), UNKNOWN.values(), ids=UNKNOWN.keys())
def test_unknown(left, right, reason):
    result = check_compat(left, right, "protobuf")
    assert result.verdict == "unknown"
    assert reason in result.reasons[0]


@pytest.mark.parametrize("edit", [("package p", "package q"), ("Placed", "Made")])
def test_a_nested_message_that_no_field_holds_is_followed_through_a_rename(edit):
    left = proto3("message Events { message Placed { int64 id = 1; } }")
    assert check_compat(left, left.replace(*edit)).verdict == "compatible"
    assert check_compat(left, left.replace(*edit).replace("64", "32")).verdict == "incompatible"


def test_an_extension_of_an_imported_message_is_compared():
    left = m3("", 'import "google/protobuf/descriptor.proto"; extend google.protobuf.FileOptions { bool o = 9999; }')
    assert check_compat(left, left).verdict == "compatible"
    assert check_compat(left, left.replace("bool", "string")).verdict == "incompatible"


def test_under_strict_an_open_enum_may_send_any_number():
    result = check_compat(m3("E a = 1;", AB), m2("optional E a = 1;", AB), strict=True)
    assert b64decode(result.witness["bytes"]) == b"\x08\x02"


def test_new_validation_rules_are_a_warning():
    ruled = m3("string a = 1 [deprecated = true,\n(buf.validate.field).string = {min_len: 3}];", RULED)
    assert "(buf.validate.field).string={min_len:3}" in check_compat(m3("string a = 1;"), ruled).warnings[-1]
    assert not any("rules" in warning for warning in check_compat(ruled, ruled).warnings)


def test_buf_2318_a_message_may_move_to_another_package():
    def files(package):
        main = f'import "{package}/a.proto"; message Main {{ {package}.A a = 1; }}'
        return {f"{package}/a.proto": proto3("message A { uint64 x = 1; }", package), "main.proto": proto3(main)}

    assert check_compat(files("foo"), files("bar")).verdict == "compatible"


def test_a_break_deeper_than_a_parser_goes_is_shown_on_an_inner_message():
    def chain(name, last):
        links = "".join(f"message {name}{n} {{ {name}{n + 1} next = 1; }}\n" for n in range(1500))
        return proto3(f"{links} message {name}1500 {{ {last} x = 1; }}")

    result = check_compat(chain("A", "int64"), chain("B", "int32"))
    assert result.witness["read"] is not None


def test_reasons_are_limited():
    def wide(kind):
        return m3("".join(f"{kind} f{n} = {n};" for n in range(1, 50)))

    assert len(check_compat(wide("int64"), wide("int32")).reasons) == 10
