"""Nothing but a JSON Schema is ever decided as one."""

import json
import subprocess
import sys

import pytest

from envclone.compat.check import check_compat, validate_schema
from envclone.compat.side import Side
from envclone.model.errors import InputError
from tests.compat.schemas import STRING, draft

AVRO_RECORD = {"type": "record", "name": "Order", "fields": [{"name": "id", "type": "string"}]}
PROTO = 'syntax = "proto3";\nmessage Order { string id = 1; }\n'

FILES = {
    "api.yaml": ("openapi: 3.1.0\npaths: {}\n", "openapi"),
    "old.json": ('{"swagger": "2.0"}', "openapi"),
    "events.yaml": ("asyncapi: 3.0.0\n", "asyncapi"),
    "order.proto": (PROTO, "protobuf"),
    "order.avsc": ('{"type": "string"}', "avro"),
    "order.json": (json.dumps(AVRO_RECORD), "avro"),
    "schema.SQL": ("create table orders (id int);", "sql"),
    "migrations/001/up.sql": ("create table orders (id int);", "sql"),
}

DOCUMENTS = {
    "OpenAPI": ({"openapi": "3.0.3"}, "openapi"),
    "an Avro union": (["null", AVRO_RECORD], "avro"),
    "an Avro array": ({"type": "array", "items": AVRO_RECORD}, "avro"),
    "protobuf text": (PROTO, "protobuf"),
    "protobuf files": ({"a.proto": PROTO}, "protobuf"),
    "SQL text": ("SELECT id FROM orders", "sql"),
}

SAMPLES = [
    {"id": "a1", "total": 3},
    {"title": "Dune"},
    {"name": "report", "format": "pdf"},
    {"title": 3, "sku": "A"},
    {"event": "paid", "properties": {"first": True}},
]


@pytest.mark.parametrize(("name", "content", "format"), [(name, *rest) for name, rest in FILES.items()], ids=FILES)
def test_another_format_in_a_file_is_unknown(name, content, format, tmp_path):
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / name).write_text(content)
    path = tmp_path / name.split("/")[0]
    validate_schema(Side(path))
    for left, stated in [(path, None), (path, format), (STRING, None), (STRING, "json-schema")]:
        result = check_compat(left, path, format=stated)
        assert result.verdict == "unknown"
        assert format in result.reasons[0]


@pytest.mark.parametrize(("document", "format"), DOCUMENTS.values(), ids=DOCUMENTS.keys())
def test_another_format_in_a_document_is_unknown(document, format):
    assert check_compat(document, document).reasons == (f"this version does not decide {format} schemas",)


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
