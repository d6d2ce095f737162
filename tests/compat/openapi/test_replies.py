"""What a server sends: replies, callbacks and webhooks."""

import pytest

from envclone.compat.check import check_compat
from tests.compat.openapi.documents import (
    BREAKS,
    FITS,
    INTEGER,
    JSON,
    NUMBER,
    STRING,
    UNKNOWN,
    api,
    call,
    content,
    gives,
    record,
)

ORDER, ERROR = content(record("id", id=INTEGER)), content(record("error", error=STRING))


def answers(responses):
    return call(responses=responses)


def header(schema, name="X-Left", **more):
    return answers({200: {"headers": {name: {"schema": schema, **more}}}})


def handler(schema, reply=STRING):
    return {"post": {"requestBody": content(schema), "responses": {"200": content(reply)}}}


def hook(schema, name="placed", **more):
    return api({}, "3.1.0", webhooks={name: handler(schema, **more)})


def callback(schema):
    return call(callbacks={"done": {"{$request.body#/url}": handler(schema)}})


CASES = {
    "the client reads some fields": (gives(record("a", a=NUMBER)), gives(record("a", "b", a=INTEGER, b=STRING)), FITS),
    "a field is gone": (gives(record("a", a=STRING)), gives(record(b=STRING)), BREAKS),
    "the client reads nothing": (call(), gives(STRING), FITS),
    "errors that the client does not list": (
        answers({200: ORDER}),
        answers({200: ORDER, 404: ERROR, "default": ERROR}),
        FITS,
    ),
    "an error that it does list": (answers({200: ORDER, 404: ORDER}), answers({200: ORDER, "4XX": ERROR}), BREAKS),
    "an error that never comes": (answers({200: ORDER, 404: ERROR}), answers({200: ORDER}), FITS),
    "its default meets each error": (
        answers({200: ORDER, "default": ERROR}),
        answers({200: ORDER, 409: ORDER}),
        BREAKS,
    ),
    "an error without a body": (answers({200: ORDER, "default": ERROR}), answers({200: ORDER, 404: {}}), FITS),
    "another success": (answers({200: ORDER}), answers({201: ORDER, "default": ERROR}), BREAKS),
    "one more success that reads the same": (answers({200: ORDER}), answers({200: ORDER, 201: ORDER}), FITS),
    "one more success without the body": (answers({200: ORDER}), answers({200: ORDER, 204: {}}), BREAKS),
    "the client takes any success": (answers({"2XX": ORDER}), answers({201: ORDER}), FITS),
    "the server gives any success": (answers({200: ORDER}), answers({"2xx": ORDER}), FITS),
    "the server has only a default": (answers({200: ORDER}), answers({"default": ERROR}), BREAKS),
    "a redirect is gone": (answers({302: {}}), answers({200: ORDER}), BREAKS),
    "the server describes no reply": (gives(STRING), call(), UNKNOWN),
    "the server does not describe its body": (gives(record("a")), gives({}), UNKNOWN),
    "the media type is gone": (gives(STRING), gives(STRING, "text/plain"), BREAKS),
    "the server gives any media type": (gives(INTEGER), gives(STRING, "*/*"), BREAKS),
    "the client takes any media type": (gives(NUMBER, "*/*"), gives(INTEGER), FITS),
    "2.0 meets 3.1": (
        call(version="2.0", responses={200: {"schema": {**STRING, "x-nullable": True}}}),
        gives({"type": ["string", "null"]}, version="3.1.0"),
        FITS,
    ),
    "a required header is gone": (header(INTEGER, required=True), answers({200: {}}), BREAKS),
    "a header widens": (header(INTEGER), header(STRING, "x-left"), BREAKS),
    "a header is text": (header(STRING), header(INTEGER), FITS),
}
CALLED_BACK = {
    "a webhook narrows": (hook(NUMBER), hook(INTEGER), FITS),
    "a webhook widens": (hook(INTEGER), hook(NUMBER), BREAKS),
    "the answer to a webhook narrows": (hook(STRING, reply=NUMBER), hook(STRING, reply=INTEGER), BREAKS),
    "a webhook is gone": (hook(STRING), hook(STRING, "paid"), BREAKS),
    "a callback narrows": (callback(NUMBER), callback(INTEGER), FITS),
    "a callback widens": (callback(INTEGER), callback(NUMBER), BREAKS),
    "a callback that the client does not take": (call(), callback(STRING), FITS),
    "a callback is gone": (callback(STRING), call(), BREAKS),
}


@pytest.mark.parametrize(("client", "server", "verdict"), CASES.values(), ids=CASES.keys())
def test_reply(client, server, verdict):
    result = check_compat(client, server)
    assert result.verdict == verdict, result.reasons
    assert verdict != BREAKS or result.witness.keys() == {"request", "reply"}
    assert check_compat(server, server).verdict == FITS


@pytest.mark.parametrize(("client", "server", "verdict"), CALLED_BACK.values(), ids=CALLED_BACK.keys())
def test_call_from_the_server(client, server, verdict):
    assert check_compat(client, server).verdict == verdict


def test_the_witness_has_the_call_and_its_reply():
    assert check_compat(gives({"enum": ["a"]}), gives({"enum": ["a", None]})).witness == {
        "request": {"method": "POST", "path": "/orders"},
        "reply": {"status": 200, "headers": {"content-type": JSON}, "body": None},
    }


def test_several_breaks_are_listed_up_to_a_limit():
    client = api({f"/{number}": {"get": {}} for number in range(30)})
    assert [reason.partition(":")[0] for reason in check_compat(client, call()).reasons] == [
        f"GET /{n}" for n in range(10)
    ]
