"""What a client sends: paths, parameters, bodies and credentials."""

import json

import pytest

from envclone.compat.check import check_compat
from tests.compat.openapi.documents import (
    BOOLEAN,
    BREAKS,
    FITS,
    INTEGER,
    JSON,
    NUMBER,
    STRING,
    UNKNOWN,
    api,
    array,
    call,
    content,
    parameter,
    query,
    record,
    takes,
)

FORM = "application/x-www-form-urlencoded"
SCHEMES = {
    "key": {"type": "apiKey", "in": "header", "name": "X-Key"},
    "oauth": {"type": "oauth2", "flows": {}},
    "basic": {"type": "http", "scheme": "basic"},
}


def item(schema, name="id", path="/orders/{id}", **more):
    return call(path, parameters=[parameter(schema, name, "path", **more)])


def at(*urls, path="/orders", **more):
    return call(path, top={"servers": [{"url": url, **more} for url in urls]})


def both(*documents):
    return api({path: each for document in documents for path, each in document["paths"].items()})


def secured(*alternatives, schemes=SCHEMES, **more):
    return call(security=list(alternatives), top={"components": {"securitySchemes": schemes}}, **more)


def swagger(*parameters, **more):
    return call(version="2.0", parameters=list(parameters), **more)


ME = call("/orders/me", parameters=[parameter(STRING, required=True)])
PATHS = {
    "the server has more operations": (call(), both(call(), call("/stock")), FITS),
    "the path is gone": (call(), call("/order"), BREAKS),
    "the method is gone": (call(), api({"/orders": {"put": {}}}), BREAKS),
    "a final slash counts": (call(), call("/orders/"), BREAKS),
    "a renamed variable": (item(INTEGER), item(INTEGER, "n", "/orders/{n}"), FITS),
    "a renamed variable is still compared": (item(STRING), item(INTEGER, "n", "/orders/{n}"), BREAKS),
    "a matrix variable has its name in the path": (
        item(STRING, style="matrix"),
        item(STRING, "n", "/orders/{n}", style="matrix"),
        BREAKS,
    ),
    "a path variable is never empty": (item(STRING), item({**STRING, "minLength": 1}), FITS),
    "a concrete path meets a template": (call("/orders/7"), item(INTEGER), FITS),
    "a concrete path with the wrong value": (call("/orders/me"), item(INTEGER), BREAKS),
    "concrete beats template": (call("/orders/me"), both(item(STRING), ME), BREAKS),
    "a concrete path without the method": (
        call("/orders/me"),
        both(item(STRING), api({"/orders/me": {"get": {}}})),
        UNKNOWN,
    ),
    "two templates tie": (call("/a/b"), both(call("/a/{x}"), call("/{x}/b")), UNKNOWN),
    "a template does not meet a concrete path": (item(STRING), call("/orders/me"), BREAKS),
    "listed values meet concrete paths": (item({"enum": ["a", "b"]}), both(call("/orders/a"), call("/orders/b")), FITS),
    "a listed value is taken by another route": (item({"enum": ["a", "me"]}), both(item(STRING), ME), BREAKS),
    "part of a segment": (call("/orders/7.json"), item(INTEGER, path="/orders/{id}.json"), FITS),
    "an undeclared variable": (call("/orders/{id}"), item(INTEGER), UNKNOWN),
    "another host": (at("https://a.test/v1"), at("http://b.test:80/v1/"), FITS),
    "another base path": (at("/v1"), at("/v2"), BREAKS),
    "the base path is in the path": (call("/v1/orders"), at("/v1"), FITS),
    "the client states no base path": (call(), at("/v1"), UNKNOWN),
    "basePath meets servers": (call(version="2.0", top={"basePath": "/v1"}), at("https://a.test/v1"), FITS),
    "a server's variable": (at("/v1"), at("/{v}", variables={"v": {"default": "v2", "enum": ["v1", "v2"]}}), FITS),
}
PAGE = record("page", page=INTEGER, size=INTEGER)
PARAMETERS = {
    "a new optional one": (call(), query(STRING), FITS),
    "a new required one": (call(), query(STRING, required=True), BREAKS),
    "one becomes required": (query(STRING), query(STRING, required=True), BREAKS),
    "a required one moves": (query(STRING, required=True), query(STRING, location="header", required=True), BREAKS),
    "headers have no case": (
        query(STRING, name="X-A", location="header", required=True),
        query(STRING, name="x-a", location="header", required=True),
        FITS,
    ),
    "the path item's": (
        call(),
        api({"/orders": {"post": {}, "parameters": [parameter(STRING, required=True)]}}),
        BREAKS,
    ),
    "the operation's overrides it": (
        call(),
        api(
            {"/orders": {"post": {"parameters": [parameter(STRING)]}, "parameters": [parameter(STRING, required=True)]}}
        ),
        FITS,
    ),
    "a number is text": (query(INTEGER), query(STRING), FITS),
    "a long number is long text": (query(INTEGER), query({**STRING, "maxLength": 5}), BREAKS),
    "text is not a number": (query(STRING), query(INTEGER), BREAKS),
    "digits are a number": (query({**STRING, "pattern": "^[0-9]+$"}), query(INTEGER), FITS),
    "listed text is a boolean": (query({"enum": ["true", "false"]}), query(BOOLEAN), FITS),
    "a fraction is not an integer": (query(NUMBER), query(INTEGER), BREAKS),
    "null is not sent": (query({"anyOf": [INTEGER, {"type": "null"}]}), query(INTEGER), FITS),
    "items are text": (query(array(INTEGER)), query(array(STRING)), FITS),
    "one value is an array": (query(INTEGER), query(array(INTEGER)), FITS),
    "an array is not one value": (query(array(INTEGER)), query(INTEGER), BREAKS),
    "text is split at commas": (
        query({"enum": ["aa,b"]}),
        query(array({**STRING, "minLength": 2}), explode=False),
        BREAKS,
    ),
    "explode changes": (query(array(STRING)), query(array(STRING), explode=False), BREAKS),
    "explode does nothing to one value": (query(STRING), query(STRING, explode=False), FITS),
    "the delimiter changes": (
        query(array(INTEGER), explode=False),
        query(array(INTEGER), style="pipeDelimited"),
        BREAKS,
    ),
    "an object's style changes": (query(PAGE), query(PAGE, style="deepObject"), BREAKS),
    "an object stops being exploded": (query(PAGE), query(PAGE, explode=False), BREAKS),
    "an exploded object is its properties": (
        query(INTEGER, name="page", required=True),
        query(PAGE, required=True),
        FITS,
    ),
    "an exploded object needs its properties": (query(INTEGER, name="size"), query(PAGE), BREAKS),
    "JSON content": (
        call(parameters=[{"name": "q", "in": "query", **content(INTEGER)}]),
        call(parameters=[{"name": "q", "in": "query", **content(STRING)}]),
        BREAKS,
    ),
    "2.0 has commas by default": (swagger({"name": "q", "in": "query", **array(STRING)}), query(array(STRING)), BREAKS),
    "multi is explode": (
        swagger({"name": "q", "in": "query", "collectionFormat": "multi", **array(STRING)}),
        query(array(STRING)),
        FITS,
    ),
}
BODIES = {
    "a new required body": (call(), takes(STRING), BREAKS),
    "a body becomes required": (call(requestBody=content(STRING)), takes(STRING), BREAKS),
    "the body is no longer taken": (takes(STRING), call(), BREAKS),
    "another media type": (takes(STRING), takes(STRING, "text/plain"), BREAKS),
    "a charset does not count": (takes(STRING, "Application/JSON; charset=UTF-8"), takes(STRING), FITS),
    "a version does": (takes(STRING, f"{JSON};v=1"), takes(STRING, f"{JSON};v=2"), BREAKS),
    "a range takes a type": (takes(STRING), takes(STRING, "application/*"), FITS),
    "a type does not take a range": (takes(STRING, "*/*"), takes(STRING), BREAKS),
    "bytes with and without a schema": (takes({}, "image/png"), takes({**STRING, "format": "binary"}, "image/*"), FITS),
    "form fields are text": (takes(record(n=INTEGER), FORM), takes(record(n=STRING), FORM), FITS),
    "a form field narrows": (takes(record(n=STRING), FORM), takes(record(n=INTEGER), FORM), BREAKS),
    "a new required field": (takes(record(n=STRING), FORM), takes(record("m", m=STRING), FORM), BREAKS),
    "a closed form": (
        takes(record(n=STRING), FORM),
        takes({**record(m=STRING), "additionalProperties": False}, FORM),
        BREAKS,
    ),
    "2.0's body": (swagger({"name": "b", "in": "body", "required": True, "schema": INTEGER}), takes(NUMBER), FITS),
    "2.0's file": (
        swagger({"name": "f", "in": "formData", "type": "file", "required": True}),
        takes(record("f", f={**STRING, "format": "binary"}), "multipart/form-data", version="3.1.0"),
        FITS,
    ),
    "XML is laid out otherwise": (
        takes(record(n=STRING), "application/xml"),
        takes(record(n={**STRING, "xml": {"attribute": True}}), "application/xml"),
        UNKNOWN,
    ),
}
SECURITY = {
    "credentials are newly asked for": (call(), secured({"key": []}), BREAKS),
    "by the whole document": (
        call(),
        call(top={"security": [{"key": []}], "components": {"securitySchemes": SCHEMES}}),
        BREAKS,
    ),
    "they are optional": (call(), secured({"key": []}, {}), FITS),
    "they are no longer asked for": (secured({"key": []}), call(), FITS),
    "an alternative is gone": (secured({"key": []}, {"basic": []}), secured({"key": []}), BREAKS),
    "both are needed": (secured({"key": []}), secured({"key": [], "basic": []}), BREAKS),
    "another scope": (secured({"oauth": ["read"]}), secured({"oauth": ["read", "write"]}), BREAKS),
    "fewer scopes": (secured({"oauth": ["read", "write"]}), secured({"oauth": ["read"]}), FITS),
    "a renamed scheme": (secured({"k": []}, schemes={"k": SCHEMES["key"]}), secured({"key": []}), FITS),
    "the key moves": (
        secured({"key": []}),
        secured({"key": []}, schemes={"key": {**SCHEMES["key"], "in": "query"}}),
        BREAKS,
    ),
    "a key as a header": (query(STRING, name="x-key", location="header", required=True), secured({"key": []}), FITS),
    "a header as a key": (secured({"key": []}), query(STRING, name="x-key", location="header", required=True), FITS),
}
CASES = PATHS | PARAMETERS | BODIES | SECURITY


@pytest.mark.parametrize(("client", "server", "verdict"), CASES.values(), ids=CASES.keys())
def test_request(client, server, verdict):
    result = check_compat(client, server)
    assert result.verdict == verdict, result.reasons
    if verdict == BREAKS:
        assert json.loads(json.dumps(result.witness)).keys() == {"request"}
        assert "the left schema" in result.reasons[0]
        assert "the right schema" in result.reasons[0]
    assert check_compat(server, server).verdict == FITS


def test_the_witness_is_a_whole_request():
    def document(least):
        parameters = [
            parameter({**INTEGER, "minimum": 7}, "id", "path"),
            parameter(array({"enum": ["x"]}, minItems=2), required=True),
            parameter({"enum": ["t"]}, "X-Trace", "header", required=True),
            parameter(STRING, "optional"),
        ]
        return takes(record("n", n={**INTEGER, "minimum": least}), path="/orders/{id}", parameters=parameters)

    assert check_compat(document(0), document(1)).witness == {
        "request": {
            "method": "POST",
            "path": "/orders/7",
            "query": {"q": ["x", "x"]},
            "headers": {"x-trace": "t", "content-type": JSON},
            "body": {"n": 0},
        }
    }


WARNINGS = {
    "a parameter that is not read": (query(STRING), call(), "does not list it"),
    "a new route takes some values": (item(STRING), both(item(STRING), ME), "may call /orders/me"),
}


@pytest.mark.parametrize(("client", "server", "words"), WARNINGS.values(), ids=WARNINGS.keys())
def test_warning(client, server, words):
    result = check_compat(client, server)
    assert result.verdict == FITS
    assert words in result.warnings[0]


def test_a_route_that_no_value_can_reach_is_no_warning():
    assert check_compat(item(INTEGER), both(item(INTEGER), ME)).warnings == ()
