"""One model-labelled change for each kind that oasdiff, openapi-diff or Azure's openapi-diff calls breaking."""

import pytest

from envclone.compat.check import check_compat
from tests.compat.openapi.documents import (
    BREAKS,
    FITS,
    INTEGER,
    NUMBER,
    STRING,
    UNKNOWN,
    array,
    call,
    content,
    gives,
    query,
    record,
    takes,
)

V = {"version": "3.1.0"}
PAIR, LIST = record(a=STRING, b=STRING), array(INTEGER)
IS_X = {"properties": {"a": {"const": "x"}}}
ONE = {"contains": {"const": 1}}
JSON_TEXT = STRING | {"contentMediaType": "application/json"}


def header(schema, **more):
    return call(responses={200: {"headers": {"X-A": {"schema": schema, **more}}}}, **V)


def adding(schema, verdict=BREAKS, **keywords):
    return schema, schema | keywords, verdict


# What is sent, what is accepted, and the verdict.
VALUES = {
    **{bound: adding(NUMBER, **{bound: 5}) for bound in ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum")},
    **{bound: adding(STRING, **{bound: 5}) for bound in ("minLength", "maxLength")},
    **{bound: adding(LIST, **{bound: 2}) for bound in ("minItems", "maxItems")},
    "multipleOf": adding(INTEGER | {"multipleOf": 2}, multipleOf=4),
    "pattern": adding(STRING, pattern="^a"),
    "enum": adding(STRING, enum=["a"]),
    "const": adding({"const": "a"}, const="b"),
    "type": (NUMBER, INTEGER, BREAKS),
    "a list of types": ({"type": ["integer", "boolean"]}, INTEGER, BREAKS),
    "uniqueItems": adding(LIST, uniqueItems=True),
    "int32": adding(INTEGER | {"format": "int64"}, format="int32"),
    "float": adding(NUMBER | {"format": "double"}, UNKNOWN, format="float"),
    "date": adding(STRING | {"format": "date-time"}, UNKNOWN, format="date"),
    "byte to binary": adding(STRING | {"format": "byte"}, UNKNOWN, format="binary"),
    "byte to text": (STRING | {"format": "byte"}, STRING, FITS),
    "byte to base64": (STRING | {"format": "byte"}, STRING | {"contentEncoding": "base64"}, FITS),
    "contentEncoding": adding(STRING | {"contentEncoding": "base64"}, UNKNOWN, contentEncoding="base32"),
    "contentEncoding is set": adding(STRING, UNKNOWN, contentEncoding="base64"),
    "contentEncoding is unset": (STRING | {"contentEncoding": "base64"}, STRING, UNKNOWN),
    "contentMediaType": adding(JSON_TEXT, UNKNOWN, contentMediaType="text/xml"),
    "contentMediaType widens": adding(JSON_TEXT, FITS, contentMediaType="application/*"),
    "contentSchema is set": adding(JSON_TEXT, UNKNOWN, contentSchema=PAIR),
    "contentSchema narrows": adding(JSON_TEXT | {"contentSchema": NUMBER}, UNKNOWN, contentSchema=INTEGER),
    "contentSchema widens": adding(JSON_TEXT | {"contentSchema": INTEGER}, FITS, contentSchema=NUMBER),
}
STRUCTURES = {
    "required": adding(PAIR, required=["a"]),
    "required with a default": (PAIR, record("c", c=STRING | {"default": "x"}), BREAKS),
    "null": ({"type": ["string", "null"]}, STRING, BREAKS),
    "minProperties": adding(PAIR, minProperties=1),
    "maxProperties": adding(PAIR, maxProperties=1),
    "allOf": adding(PAIR, allOf=[{"required": ["a"]}]),
    **{union: adding({union: [STRING, PAIR, LIST]}, **{union: [STRING, LIST]}) for union in ("anyOf", "oneOf")},
    "not": adding(PAIR, **{"not": IS_X}),
    **{arm: adding(PAIR | {"if": IS_X}, **{arm: {"required": ["b"]}}) for arm in ("then", "else")},
    "dependentRequired": adding(PAIR, dependentRequired={"a": ["b"]}),
    "dependentSchemas": adding(PAIR, dependentSchemas={"a": {"required": ["b"]}}),
    "contains": adding(LIST, **ONE),
    "minContains": adding(LIST | ONE, minContains=2),
    "maxContains": adding(LIST | ONE, maxContains=2),
    "prefixItems": adding(LIST | {"prefixItems": [STRING, STRING]}, prefixItems=[STRING]),
    "unevaluatedItems": adding({"type": "array", "prefixItems": [STRING]}, unevaluatedItems=False),
    "additionalProperties": adding(PAIR, FITS, additionalProperties=False),
    "unevaluatedProperties": adding(PAIR, UNKNOWN, unevaluatedProperties=False),
    "patternProperties": adding(PAIR, UNKNOWN, patternProperties={"^x-": INTEGER}),
    "patternProperties gains one": adding(
        PAIR | {"patternProperties": {"^x-": INTEGER}}, UNKNOWN, patternProperties={"^x-": INTEGER, "^y-": INTEGER}
    ),
    "propertyNames": adding(PAIR, UNKNOWN, propertyNames={"maxLength": 3}),
    "propertyNames beside another map": (
        record(m={"propertyNames": {"maxLength": 3}}, n=PAIR),
        record(m={"propertyNames": {"maxLength": 3}}, n=PAIR | {"propertyNames": {"maxLength": 3}}),
        UNKNOWN,
    ),
    "propertyNames where nothing is sent": (PAIR, record(m={"propertyNames": {"maxLength": 3}}), FITS),
}
BODIES = VALUES | STRUCTURES


@pytest.mark.parametrize(("sent", "accepted", "verdict"), BODIES.values(), ids=BODIES.keys())
def test_in_a_body(sent, accepted, verdict):
    assert check_compat(takes(sent, **V), takes(accepted, **V)).verdict == verdict
    client, server = (gives(array(record(p=each)), **V) for each in (accepted, sent))
    assert check_compat(client, server).verdict == verdict
    assert check_compat(client, client).verdict == FITS


@pytest.mark.parametrize(("sent", "accepted", "verdict"), VALUES.values(), ids=VALUES.keys())
def test_in_a_parameter_or_header(sent, accepted, verdict):
    assert check_compat(query(sent) | {"openapi": "3.1.0"}, query(accepted) | {"openapi": "3.1.0"}).verdict == verdict
    assert check_compat(header(accepted), header(sent)).verdict == verdict


def extensible(*values):
    return STRING | {"x-extensible-enum": list(values)}


NULLABLE, FORM = {"type": ["string", "null"]}, "multipart/form-data"
CALLS = {
    "an extensible enum loses a value": (
        takes(record(a=extensible("x", "y"))),
        takes(record(a=extensible("x"))),
        UNKNOWN,
    ),
    "so does a parameter's": (query(extensible("x", "y")), query(extensible("x")), UNKNOWN),
    "it gains one in a request": (query(extensible("x")), query(extensible("x", "y")), FITS),
    "it gains one in a reply": (gives(extensible("x")), gives(extensible("x", "y")), FITS),
    "a required header may be null": (header(STRING, required=True), header(NULLABLE, required=True), UNKNOWN),
    "an optional header may be null": (header(STRING), header(NULLABLE), FITS),
    "one of two successes is gone": (call(responses={200: content(PAIR), 204: {}}), call(responses={204: {}}), UNKNOWN),
    "a form forbids a field": (takes(PAIR, FORM, **V), takes(record(a=False), FORM, **V), BREAKS),
    "a file's type changes": (
        takes({"contentMediaType": "image/png"}, "application/octet-stream", **V),
        takes({"contentMediaType": "image/gif"}, "application/octet-stream", **V),
        UNKNOWN,
    ),
    "a file is any bytes": (
        takes(record(f=STRING | {"format": "binary"}), FORM),
        takes(record(f=STRING | {"contentMediaType": "application/octet-stream"}), FORM, **V),
        FITS,
    ),
}


@pytest.mark.parametrize(("client", "server", "verdict"), CALLS.values(), ids=CALLS.keys())
def test_in_a_call(client, server, verdict):
    result = check_compat(client, server)
    assert result.verdict == verdict, result.reasons
    assert check_compat(client, client).verdict == check_compat(server, server).verdict == FITS
