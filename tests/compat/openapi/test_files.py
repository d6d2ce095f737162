"""Documents as users write them: in several files, with fragments, and with slips."""

import pytest

from envclone.compat.check import check_compat, check_messages, check_sides, describes_calls, validate_schema
from envclone.compat.side import Side
from envclone.model.errors import InputError
from tests.compat.openapi.documents import (
    BREAKS,
    FITS,
    INTEGER,
    STRING,
    UNKNOWN,
    api,
    call,
    content,
    gives,
    parameter,
    record,
)

CLIENT = """\
openapi: 3.1.0
paths:
  /orders:
    get:
      responses:
        200:
          content:
            application/json:
              schema:
                type: object
                properties:
                  total: {type: integer}
"""
SERVER = {
    "api.yaml": "openapi: 3.0.3\npaths:\n  /orders:\n    $ref: 'mes chemins/orders.yaml'\n",
    "mes chemins/orders.yaml": (
        "get:\n  responses:\n    200:\n      content:\n        application/json:\n"
        "          schema: {$ref: '../modèles.yaml#/Order'}\n"
    ),
    "modèles.yaml": "Order:\n  type: object\n  properties:\n    next: {$ref: '#/Order'}\n    total: {type: number}\n",
}


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "mes chemins").mkdir()
    for name, text in {"client.yaml": CLIENT, **SERVER}.items():
        (tmp_path / name).write_text(text, encoding="utf-8")
    return tmp_path


def test_a_reason_names_the_line_in_the_file_that_says_it(folder):
    (reason,) = check_compat(folder / "client.yaml", folder / "api.yaml").reasons
    assert reason.startswith("GET /orders, reply 200: $.total: the server may send")
    assert "modèles.yaml:5" in reason
    assert "client.yaml:12" in reason


def test_the_fingerprint_covers_every_file(folder):
    def fingerprint():
        validate_schema(side := Side(folder / "api.yaml"))
        return side.fingerprint()

    before = fingerprint()
    (folder / "modèles.yaml").write_text("Order: {}", encoding="utf-8")
    assert fingerprint() != before


def test_a_missing_file_is_bad_input(folder):
    (folder / "modèles.yaml").unlink()
    with pytest.raises(InputError, match=r"orders.yaml:6: .*which is no file"):
        check_compat(folder / "client.yaml", folder / "api.yaml")


SLIPS = {
    "paths": ({"openapi": "3.0.3", "path": {}}, "did you mean 'paths'"),
    "a path at the top": ({"openapi": "3.0.3", "/orders": {}}, "'/orders' is not a key"),
    "a path without its slash": (api({"orders": {}}), "must start with '/'"),
    "a method in capitals": (api({"/a": {"GET": {}}}), "did you mean 'get'"),
    "responses": (call(response={}), "did you mean 'responses'"),
    "a status outside responses": (call(**{"200": {}}), "'200' is not a key"),
    "a status": (call(responses={"ok": {}}), "is not a status"),
    "schema": (call(responses={200: {"content": {"a/b": {"shema": {}}}}}), "did you mean 'schema'"),
    "a schema without its key": (call(responses={200: {"content": {"a/b": STRING}}}), "'type' is not a key"),
    "no media type": (call(responses={200: {"content": {"schema": STRING}}}), "is not a media type"),
    "2.0's response in 3.0": (call(responses={200: {"schema": STRING}}), "OpenAPI 3.0 response"),
    "3.0's body in 2.0": (call(version="2.0", requestBody=content(STRING)), "OpenAPI 2.0 operation"),
    "required": (call(parameters=[parameter(STRING, requierd=True)]), "did you mean 'required'"),
    "required as text": (call(parameters=[parameter(STRING, required="yes")]), "must be true or false"),
    "a location": (call(parameters=[parameter(STRING, location="qeury")]), "did you mean 'query'"),
    "a type": (gives({"type": "int"}), 'schema/type: .*"int" is not a type.* integer'),
    "a reference": (gives({"$ref": "#/components/schemas/Ordr"}, schemas={"Order": {}}), "did you mean 'Order'"),
    "a loop": (api({"/a": {"$ref": "#/paths/~1a"}}), "leads back to itself"),
    "a security scheme": (call(security=[{"key": []}]), "security schemes"),
    "a version": ({"openapi": "three"}, "is not a version"),
}


@pytest.mark.parametrize(("document", "words"), SLIPS.values(), ids=SLIPS.keys())
def test_a_slip_is_bad_input_on_either_side(document, words):
    for pair in ((document, call()), (call(), document)):
        with pytest.raises(InputError, match=words):
            check_compat(*pair)


DOUBTS = {
    "no operations": (api({}), call()),
    "a later version": (call(), call(version="3.2.0")),
    "a remote path of the client's": (api({"/orders": {"$ref": "https://a.invalid/p"}}), call()),
    "a remote path of the server's": (call(), api({"/orders": {"$ref": "https://a.invalid/p"}})),
}


@pytest.mark.parametrize(("client", "server"), DOUBTS.values(), ids=DOUBTS.keys())
def test_what_cannot_be_seen_is_unknown(client, server):
    assert check_compat(client, server).verdict == UNKNOWN


SHOP = api({"/orders": {"post": {}, "get": {}}}, schemas={"Order": record("n", n={**INTEGER, "nullable": True})})


@pytest.mark.parametrize("fragment", ["/components/schemas/Order", "Order"])
def test_a_fragment_names_a_message(fragment):
    side = Side(SHOP, fragment=fragment)
    assert not describes_calls(side)
    assert check_messages(side, Side(record(n=INTEGER)), strict=False).witness == {"n": None}


def test_a_whole_document_is_not_a_message():
    (reason,) = check_messages(Side(SHOP), Side(STRING), strict=False).reasons
    assert reason.endswith("#/components/schemas/Order")


@pytest.mark.parametrize(("fragment", "verdict"), [("/paths/~1orders", BREAKS), ("/paths/~1orders/post", FITS)])
def test_a_fragment_narrows_the_calls(fragment, verdict):
    assert check_sides(Side(SHOP, fragment=fragment), Side(call()), None, strict=False).verdict == verdict


@pytest.mark.parametrize("fragment", ["Ordr", "/components/schemas/Ordr", "/components", "/paths"])
def test_any_other_fragment_is_bad_input(fragment):
    with pytest.raises(InputError):
        validate_schema(Side(SHOP, fragment=fragment))


def test_a_pointer_passes_through_a_reference(tmp_path):
    (tmp_path / "schemas.yaml").write_text("Count: {type: integer}")
    (tmp_path / "orders.yaml").write_text(
        "post: {responses: {200: {content: {'*/*': {schema: {$ref: 'api.yaml#/components/schemas/Count'}}}}}}"
    )
    path = tmp_path / "api.yaml"
    path.write_text(
        "openapi: 3.0.3\npaths: {/orders: {$ref: orders.yaml}}\ncomponents: {schemas: {$ref: schemas.yaml}}"
    )
    assert check_compat(gives(STRING), path).verdict == BREAKS
    assert check_sides(Side(gives(INTEGER)), Side(path, fragment="/paths/~1orders/post"), None, False).verdict == FITS
    for fragment in ("Count", "/components/schemas/Count"):
        assert check_sides(Side(path, fragment=fragment), Side(path, fragment="Count"), None, False).verdict == FITS


def test_a_pointer_that_passes_through_itself_is_refused():
    with pytest.raises(InputError, match="leads back to itself"):
        check_compat(gives({"$ref": "#/x-a/b"}, top={"x-a": {"$ref": "#/x-a/c"}}), call())


def test_a_path_that_is_not_fetched_may_be_the_route():
    server = api({"/orders/me": {"$ref": "https://paths.test/me"}, "/orders/{id}": {"post": {}}})
    assert check_compat(call("/orders/me"), server).verdict == UNKNOWN
