import json

import pytest

from envclone.compat.exchange import HttpReply, HttpRequest
from envclone.compat.limits import Undecided
from envclone.compat.openapi.traffic import operation_of, reply_problems, request_problems
from envclone.compat.side import Side

DOCUMENT = """\
openapi: 3.0.3
servers: [{url: "https://shop.test/v1"}]
paths:
  /orders/mine: {get: {responses: {200: {description: ok}}}}
  /orders/{id}:
    parameters: [{name: id, in: path, required: true, schema: {type: integer}}]
    head: {responses: {200: {$ref: "#/components/responses/Order"}}}
    get:
      responses:
        200: {$ref: "#/components/responses/Order"}
        404: {description: none}
  /orders:
    post:
      requestBody:
        required: true
        content:
          application/json: {schema: {$ref: "#/components/schemas/Order"}}
          application/xml: {schema: {$ref: "#/components/schemas/Order"}}
          application/x-www-form-urlencoded: {schema: {$ref: "#/components/schemas/Form"}}
          multipart/form-data: {schema: {$ref: "#/components/schemas/Form"}}
          text/plain: {schema: {type: integer}}
          image/*: {schema: {type: string, format: binary}}
      responses:
        201: {description: made, headers: {Location: {required: true, schema: {type: string}}}}
        default: {description: error, content: {application/json: {schema: {required: [error]}}}}
  /search:
    get:
      parameters:
        - {name: q, in: query, required: true, schema: {type: string}}
        - {name: limit, in: query, schema: {type: integer, maximum: 50}}
        - {name: tag, in: query, schema: {type: array, items: {type: string}}}
        - {name: ids, in: query, style: pipeDelimited, schema: {type: array, items: {type: integer}}}
        - {name: at, in: query, style: deepObject, schema: {properties: {x: {type: number}, zip: {type: string}}}}
        - {name: page, in: query, schema: {properties: {size: {type: integer}}}}
        - {name: where, in: query, content: {application/json: {schema: {type: object}}}}
        - {name: X-Sizes, in: header, schema: {type: array, items: {type: integer}}}
        - {name: visits, in: cookie, schema: {type: integer}}
  /points/{at}:
    get: {parameters: [{name: at, in: path, style: matrix, explode: true, schema: {properties: {x: {type: integer}}}}]}
  /private: {get: {security: [{key: []}]}}
components:
  securitySchemes: {key: {type: apiKey, in: header, name: X-Key}}
  responses:
    Order: {description: ok, content: {application/json: {schema: {$ref: "#/components/schemas/Order"}}}}
  schemas:
    Order:
      type: object
      required: [id, sku]
      properties:
        id: {type: integer, readOnly: true}
        sku: {type: string}
        note: {type: string, nullable: true}
        card: {type: string, writeOnly: true}
    Form:
      additionalProperties: false
      required: [sku]
      properties: {sku: {type: string}, n: {type: integer}, to: {type: object, properties: {zip: {type: string}}}}
"""
SECRET = "hunter2"
JSON, FORM, PARTS = "application/json", "application/x-www-form-urlencoded", "multipart/form-data; boundary=B"
ORDER = {"id": 1, "sku": "A", "note": None}


@pytest.fixture(scope="module")
def side(tmp_path_factory):
    path = tmp_path_factory.mktemp("traffic") / "api.yaml"
    path.write_text(DOCUMENT)
    return Side(path, naming=lambda path: path.name)


def message(body, media_type, headers):
    named = {name.replace("_", "-"): text for name, text in headers.items()}
    named |= {"content-type": media_type} if body != "" and media_type else {}
    return tuple(named.items()), body if body is None else (
        body if isinstance(body, str) else json.dumps(body)
    ).encode()


def call(line, body="", media_type=JSON, **headers):
    method, path = line.split()
    return HttpRequest(*message(body, media_type, headers), method, f"/v1{path}")


def answer(status, body="", media_type=JSON, **headers):
    return HttpReply(*message(body, media_type, headers), status)


def parts(**fields):
    heads = (f'--B\r\nContent-Disposition: form-data; name="{name}"\r\n\r\n{text}\r\n' for name, text in fields.items())
    return "".join(heads) + "--B--\r\n"


REQUESTS = {
    "a path parameter": (call("GET /orders/7"), None),
    "an ill-typed path parameter": (call(f"GET /orders/{SECRET}"), "path parameter 'id' is a string"),
    "braces are not a variable": (call("GET /orders/{id}"), "path parameter 'id' is a string"),
    "no such path": (call(f"GET /{SECRET}"), "no such operation (api.yaml:3)"),
    "no such method": (call("PUT /orders/7"), "has only HEAD, GET"),
    "no base path": (HttpRequest((), b"", "GET", "/orders/7"), "is under /v1"),
    "a preflight": (call("OPTIONS /orders", access_control_request_method="POST"), None),
    "every style": (call("GET /search?q=1&tag=1&tag=b&ids=1|2&at[x]=1.5&at[zip]=01&size=3&where={}&other=1"), None),
    "a missing parameter": (call("GET /search"), "query parameter 'q' is missing"),
    "a bound": (call("GET /search?q=&limit=51"), "maximum: 50"),
    "a scalar twice": (call("GET /search?q=&limit=1&limit=2"), "'limit' is an array"),
    "a delimited item": (call(f"GET /search?q=&ids=1|{SECRET}"), "'ids': $[*] is a string"),
    "a deep object": (call(f"GET /search?q=&at[x]={SECRET}"), "'at': $.x is a string"),
    "a spread object": (call(f"GET /search?q=&size={SECRET}"), "'page': $.size is a string"),
    "JSON in a parameter": (call(f"GET /search?q=&where={SECRET}"), "'where' is not JSON"),
    "headers and cookies": (call("GET /search?q=", x_sizes="1, 2", cookie="a=b; visits=3"), None),
    "an ill-typed cookie": (call("GET /search?q=", cookie=f"visits={SECRET}"), "cookie 'visits' is a string"),
    "a matrix": (call("GET /points/;x=1"), None),
    "not a matrix": (call("GET /points/1"), "not in the style matrix"),
    "credentials": (call("GET /private", x_key=SECRET), None),
    "no credentials": (call("GET /private"), "requires 'key'"),
    "readOnly is not required": (call("POST /orders", {"sku": "A"}, f"{JSON}; charset=utf-8"), None),
    "a wrong body": (call("POST /orders", {"sku": [SECRET]}), "$.sku is an array"),
    "not JSON": (call("POST /orders", SECRET), "is not JSON"),
    "NaN is not JSON": (call("POST /orders", "NaN"), "is not JSON"),
    "no body": (call("POST /orders"), "the body is missing"),
    "an unwanted body": (call("GET /orders/7", {}), "takes none"),
    "another media type": (call("POST /orders", "x", f"a/{SECRET}"), "the Content-Type is another"),
    "a form": (call("POST /orders", "sku=1&n=2&zip=3", FORM), None),
    "an ill-typed field": (call("POST /orders", f"sku=1&n={SECRET}", FORM), "$.n is a string"),
    "an unlisted field is not named": (call("POST /orders", f"sku=1&{SECRET}", FORM), "has a field that"),
    "parts": (call("POST /orders", parts(sku=1, n=2, to='{"zip": "1"}'), PARTS), None),
    "a missing part": (call("POST /orders", parts(n=2), PARTS), "$.sku is missing"),
    "not in parts": (call("POST /orders", SECRET, PARTS), "is not in parts"),
    "text": (call("POST /orders", "12\n", "text/plain"), None),
    "wrong text": (call("POST /orders", SECRET, "text/plain"), "the body is a string"),
    "a file need not be kept": (call("POST /orders", None, "image/png"), None),
}
GET, POST = call("GET /orders/7"), call("POST /orders", {"sku": "A"})
# What is wrong for the producer, and for a consumer with the same document.
REPLIES = {
    "as listed": (GET, answer(200, ORDER), None, None),
    "a wrong body": (GET, answer(200, {"sku": SECRET}), "$.id is missing", "$.id is missing"),
    "writeOnly is sent": (GET, answer(200, {**ORDER, "card": SECRET}), "$.card", None),
    "no body": (GET, answer(200), "the body is missing", "the body is missing"),
    "another media type": (GET, answer(200, "x", "text/html"), "is another", "is another"),
    "an undescribed body": (GET, answer(404, "x", "text/html"), None, None),
    "an unlisted error": (GET, answer(409), "only 200, 404", None),
    "an unlisted failure": (GET, answer(502, "x", "text/html"), None, None),
    "an unlisted success": (GET, answer(203, ORDER), "does not list", None),
    "an unlisted success is read as the first": (GET, answer(203, {}), "does not list", "is missing"),
    "an unlisted success without a body": (GET, answer(204), "does not list", "has no body"),
    "not modified": (call("GET /orders/7", if_none_match="1"), answer(304), None, None),
    "HEAD": (call("HEAD /orders/7"), answer(200), None, None),
    "a required header": (POST, answer(201), "header 'location' is missing", "header 'location' is missing"),
    "default describes a failure": (POST, answer(500, {}), "$.error is missing", "$.error is missing"),
    "an error that a consumer cannot read": (POST, answer(500, "x", "text/html"), "is another", None),
    "default is not a success": (POST, answer(200, {"error": 1}), "does not list", None),
    "no operation": (call("GET /none"), answer(404), None, None),
}
UNDECIDED = {
    "a body that was not kept": call("POST /orders", None),
    "XML with a schema": call("POST /orders", "<a/>", "application/xml"),
    "a nested deep object": call("GET /search?q=&at[x][y]=1"),
    "very deep JSON": call("POST /orders", "[" * 100_000),
}


def assert_says(problems, wanted):
    assert wanted in problems[0] and "(api.yaml:" in problems[0] if wanted else problems == []
    assert SECRET not in str(problems)


@pytest.mark.parametrize(("sent", "wanted"), REQUESTS.values(), ids=REQUESTS)
def test_request(side, sent, wanted):
    assert_says(request_problems(side, sent), wanted)


@pytest.mark.parametrize(("sent", "reply", "whole", "partial"), REPLIES.values(), ids=REPLIES)
def test_reply(side, sent, reply, whole, partial):
    assert_says(reply_problems(side, sent, reply, partial=False), whole)
    assert_says(reply_problems(side, sent, reply, partial=True), partial)


@pytest.mark.parametrize("sent", UNDECIDED.values(), ids=UNDECIDED)
def test_what_cannot_be_told(side, sent):
    with pytest.raises(Undecided):
        request_problems(side, sent)


def test_the_most_concrete_operation_is_named(side):
    targets = ("/v1/orders/7?a=b", "/v1/orders/mine", "http://shop.test/v1/orders/a%2Fb", "/v1/orders/", "*")
    assert [operation_of(side, "GET", target) for target in targets] == [
        *("GET /orders/{id}", "GET /orders/mine", "GET /orders/{id}", None, None)
    ]


def test_swagger_2():
    fields = [{"name": "n", "in": "formData", "type": "array", "items": {"type": "integer"}, "required": True}]
    side = Side({"swagger": "2.0", "basePath": "/v1", "paths": {"/a": {"post": {"parameters": fields}}}})
    assert request_problems(side, call("POST /a", "n=1,2", FORM)) == []
    assert "$.n[*] is a string" in request_problems(side, call("POST /a", "n=1,x", FORM))[0]
