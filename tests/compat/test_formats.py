"""Each format is recognised, and nothing but a JSON Schema is ever decided as one."""

import json
import subprocess
import sys

import pytest

from envclone.compat.check import check_compat, validate_schema
from envclone.compat.detect import detect_format, may_be
from envclone.compat.side import Side
from envclone.model.errors import InputError
from tests.compat.schemas import STRING, array, draft, record

AVRO_RECORD = {"type": "record", "name": "Order", "fields": [{"name": "id", "type": "string"}]}
PROTO = 'syntax = "proto3";\nmessage Order { string id = 1; }\n'

FILES = {
    "api.yaml": ("openapi: 3.1.0\npaths: {}\n", "openapi"),
    "old.json": ('{"swagger": "2.0"}', "openapi"),
    "unquoted.yml": ("swagger: 2.0\n", "openapi"),
    "events.yaml": ("asyncapi: 3.0.0\n", "asyncapi"),
    "order.proto": (PROTO, "protobuf"),
    "order.txt": ("// Note: this: is no YAML\n" + PROTO, "protobuf"),
    "order.avsc": ('{"type": "string"}', "avro"),
    "order.json": (json.dumps(AVRO_RECORD), "avro"),
    "schema.SQL": ("create table orders (id int);", "sql"),
    "schema.ddl": ("-- a: b: c\nCREATE TABLE orders (id int);", "sql"),
    "migrations/001/UP.SQL": ("create table orders (id int);", "sql"),
    "tooling/.cache/a.proto": (PROTO, None),
    "order.schema": ("# select one\ntype: string\n", "json-schema"),
    "comment.schema": ("comment : x\ntype: string\n", "json-schema"),
    "prose.yaml": ("select a format later\n", None),
}

DOCUMENTS = {
    "OpenAPI": ({"openapi": "3.0.3"}, "openapi"),
    "OpenAPI with a $schema for editors": ({"$schema": "oas.json", "openapi": "3.1.0", "info": {}}, "openapi"),
    "a keyword called openapi": ({**STRING, "openapi": "3.1.0"}, "json-schema"),
    "a schema called swagger": ({"swagger": STRING, "info": STRING}, "json-schema"),
    "properties called like other formats": (record(openapi=STRING, fields=STRING), "json-schema"),
    "a key like a file name": ({**STRING, "x-from.sql": "select 1"}, "json-schema"),
    "a description like a query": ({"description": "select a value"}, "json-schema"),
    "a logicalType on a JSON type": ({"type": "integer", "logicalType": "date"}, "json-schema"),
    "a slip for integer": ({"type": "int"}, "json-schema"),
    "an Avro primitive": ("string", "avro"),
    "a type that only Avro has": ({"type": "long"}, "avro"),
    "an Avro union": (["null", AVRO_RECORD], "avro"),
    "an Avro union of objects": ([{"type": "null"}, STRING], "avro"),
    "an Avro array": ({"type": "array", "items": AVRO_RECORD}, "avro"),
    "an Avro array of a union": ({"type": "array", "items": ["null", "int"]}, "avro"),
    "a tuple": ({"type": "array", "items": [STRING]}, "json-schema"),
    "an Avro record without fields": ({"type": "record", "name": "A"}, "avro"),
    "protobuf text": (PROTO, "protobuf"),
    "protobuf with only an enum": ("/* select one */ enum Colour { RED = 0; }", "protobuf"),
    "a protobuf edition": ('\ufeffedition = "2023";', "protobuf"),
    "protobuf files": ({"a.proto": PROTO}, "protobuf"),
    "files without a suffix": ({"orders": PROTO}, "protobuf"),
    "SQL text": ("SELECT id FROM orders", "sql"),
    "SQL after a comment": ("/* message Order { */ -- service A {\nselect*from orders", "sql"),
    "SQL in brackets": ("(select 1) union (select 2)", "sql"),
    "a dump": ("SET client_encoding = 'UTF8';", "sql"),
    "a file's name": ("create.sql", None),
    "no text": ("", None),
}

SAMPLES = [
    {"id": "a1", "total": 3},
    {"title": "Dune"},
    {"name": "report", "format": "pdf"},
    {"title": 3, "sku": "A"},
    {"event": "paid", "properties": {"first": True}},
]


@pytest.mark.parametrize(("name", "content", "format"), [(name, *rest) for name, rest in FILES.items()], ids=FILES)
def test_the_format_of_a_file(name, content, format, tmp_path):
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / name).write_text(content)
    assert detect_format(Side(tmp_path / name.split("/")[0])) == format


@pytest.mark.parametrize(("document", "format"), DOCUMENTS.values(), ids=DOCUMENTS.keys())
def test_the_format_of_a_document(document, format):
    assert detect_format(Side(document)) == format


@pytest.mark.parametrize("stated", [None, "json-schema"])
@pytest.mark.parametrize("other", [AVRO_RECORD, PROTO, "select 1"], ids=["avro", "protobuf", "sql"])
def test_another_format_is_not_read_as_a_json_schema(other, stated):
    result = check_compat(record(id=STRING), other, format=stated)
    assert result.verdict == "unknown"
    assert "one format" in result.reasons[0]


def test_some_documents_are_avro_as_well():
    assert all(may_be("avro", Side(document)) for document in (STRING, {"type": "int"}, array(STRING)))
    assert not any(may_be("avro", Side(document)) for document in (True, record(), {**STRING, "maxLength": 1}))


def test_json_as_text_is_bad_input():
    with pytest.raises(InputError, match="pass the parsed document"):
        check_compat('{"description": "message A { }"}', STRING)


@pytest.mark.parametrize("strict", [False, True])
@pytest.mark.parametrize("sample", SAMPLES, ids=str)
def test_a_sample_message_is_no_schema(sample, strict):
    for left, right in [(STRING, sample), (sample, STRING), (sample, sample)]:
        result = check_compat(left, right, strict=strict)
        assert result.verdict == "unknown"
        assert "looks like a message" in result.reasons[0]


@pytest.mark.parametrize("anything", [True, {}, draft(7, description="any message")], ids=str)
def test_a_schema_can_accept_everything_on_purpose(anything):
    assert check_compat(STRING, anything).verdict == "compatible"


def test_an_unknown_format_name_is_bad_input():
    with pytest.raises(InputError, match="did you mean 'json-schema'"):
        check_compat(STRING, STRING, format="jsonschema")


def test_a_folder_without_schemas_is_bad_input(tmp_path):
    with pytest.raises(InputError, match="not a schema"):
        validate_schema(Side(tmp_path))


def test_the_libraries_are_imported_on_use():
    script = "import sys, envclone.compat.check; print(sorted({'jsonschema_rs', 'greenery'} & sys.modules.keys()))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"


def test_what_is_both_avro_and_json_schema_takes_the_format_of_the_other_side():
    assert check_compat({"type": "string"}, ["null", "string"]).verdict == "compatible"
    assert check_compat(["null", "string"], {"type": "string"}).verdict == "incompatible"


@pytest.mark.parametrize("stated", ["openapi", "asyncapi"])
def test_json_schemas_are_not_compared_under_the_name_of_another_format(stated):
    with pytest.raises(InputError):
        check_compat(STRING, STRING, format=stated)
