"""A client of one document meeting the application of another."""

import json
from contextlib import suppress
from itertools import product
from random import Random

import pytest

from envclone import check_compat
from envclone.model.errors import InputError
from tests.compat.asyncapi.documents import AVRO, holding, message, replying, version_2, version_3
from tests.compat.avro.generators import damaged
from tests.compat.avro.schemas import record

INT, NUMBER, TEXT = message(n="integer"), message(n="number"), message(n="string")
A, B = message("A", a="string"), message("B", b="string")
LOOSE = {"name": "Loose", "payload": {"type": "object"}}
TRACED = INT | {"headers": holding(trace="string")}
COMPATIBLE, INCOMPATIBLE, UNKNOWN = "compatible", "incompatible", "unknown"


def kind(*values, **more):
    return message(kind={"enum": list(values)}) | more


# The client's operations, the application's, and the verdict. Each is tried in all four pairs of versions.
CASES = {
    "sends less": ([("send", "a", NUMBER)], [("send", "a", INT)], COMPATIBLE),
    "sends more": ([("send", "a", INT)], [("send", "a", NUMBER)], INCOMPATIBLE),
    "receives more": ([("receive", "a", INT)], [("receive", "a", NUMBER)], COMPATIBLE),
    "receives less": ([("receive", "a", NUMBER)], [("receive", "a", INT)], INCOMPATIBLE),
    "a channel that is not used": ([("send", "a", INT)], [("send", "a", INT), ("receive", "b", TEXT)], COMPATIBLE),
    "a channel is gone": ([("send", "a", INT)], [("send", "b", INT)], INCOMPATIBLE),
    "a channel is turned round": ([("send", "a", INT)], [("receive", "a", INT)], INCOMPATIBLE),
    "a parameter is renamed": ([("send", "a/{x}", INT)], [("send", "a/{y}", INT)], COMPATIBLE),
    "a parameter is filled in": ([("receive", "a.7.b", INT)], [("receive", "a.{id}.b", INT)], COMPATIBLE),
    "a parameter hears each case": ([("send", "a/{x}", INT)], [("send", "a/1", INT), ("send", "a/2", A)], INCOMPATIBLE),
    "a bare parameter is no catch-all": ([("send", "a", INT)], [("send", "{queue}", INT)], INCOMPATIBLE),
    "sends a new message": ([("send", "a", A)], [("send", "a", A, B)], INCOMPATIBLE),
    "receives a new message": ([("receive", "a", A)], [("receive", "a", B, A)], COMPATIBLE),
    "a message is renamed": ([("send", "a", A, B)], [("send", "a", A | {"name": "C"}, B)], COMPATIBLE),
    "a loose message hides nothing": (
        [("receive", "a", A)], [("receive", "a", message("A", a="integer"), LOOSE)], INCOMPATIBLE,
    ),
    "another message may stand in": (
        [("receive", "a", A)], [("receive", "a", message("A", a="integer"), A | {"name": "Old"})], UNKNOWN,
    ),
    "a signal is no catch-all": ([("send", "a", A, {"name": "Ping"})], [("send", "a", B)], INCOMPATIBLE),
    "a message is split": ([("receive", "a", kind(1, 2))], [("receive", "a", kind(1), kind(2))], COMPATIBLE),
    "a part of it needs a header": (
        [("receive", "a", kind(1, 2))], [("receive", "a", kind(1), kind(2, headers=holding(h="string")))], INCOMPATIBLE,
    ),
    "needs a new header": ([("receive", "a", INT)], [("receive", "a", TRACED)], INCOMPATIBLE),
    "sends a new header": ([("send", "a", INT)], [("send", "a", TRACED)], COMPATIBLE),
    "needs a header in a trait": (
        [("receive", "a", TRACED)],
        [("receive", "a", TRACED | {"traits": [{"headers": {"properties": {"trace": {"minLength": 3}}}}]})],
        INCOMPATIBLE,
    ),
    "another content type": (
        [("send", "a", INT | {"contentType": "application/json"})],
        [("send", "a", INT | {"contentType": "application/xml"})],
        INCOMPATIBLE,
    ),
    "another Kafka key": (
        [("send", "a", INT | {"bindings": {"kafka": {"key": {"type": "string"}}}})],
        [("send", "a", INT | {"bindings": {"kafka": {"key": {"type": "integer"}}}})],
        INCOMPATIBLE,
    ),
    "the sender states no payload": ([("send", "a", INT)], [("send", "a", {})], UNKNOWN),
    "a remote payload": ([("send", "a", INT)], [("send", "a", {"payload": {"$ref": "https://a.invalid/n"}})], UNKNOWN),
}  # fmt: skip
OPENAPI, RAML = "application/vnd.oai.openapi;version=3.0.0", "application/raml+yaml;version=1.0"
FORMATS = {
    "Avro": ((AVRO, record(n="long")), (AVRO, record(n="int")), COMPATIBLE),
    "Avro that breaks": ((AVRO, record(n="int")), (AVRO, record(n="long")), INCOMPATIBLE),
    "Avro and JSON": ((AVRO, record(n="int")), (OPENAPI, holding(n="integer")), UNKNOWN),
    "OpenAPI's nullable": (
        ("application/schema+json;version=draft-07", {"type": "string"}),
        (OPENAPI, {"type": "string", "nullable": True}),
        INCOMPATIBLE,
    ),
    "the same RAML": ((RAML, {"type": "string"}), (RAML, {"type": "string"}), COMPATIBLE),
    "other RAML": ((RAML, {"type": "string"}), (RAML, {"type": "integer"}), UNKNOWN),
}
REPLIES = {
    "a narrower reply": (replying("receive", A, NUMBER), replying("receive", A, INT), COMPATIBLE),
    "a wider reply": (replying("receive", A, INT), replying("receive", A, NUMBER), INCOMPATIBLE),
    "the client's reply is refused": (replying("send", A, NUMBER), replying("send", A, INT), INCOMPATIBLE),
    "the reply is gone": (replying("receive", A, INT), version_3(("receive", "asks", A)), INCOMPATIBLE),
    "a reply that is not awaited": (version_3(("receive", "asks", A)), replying("receive", A, INT), COMPATIBLE),
    "a reply is now awaited": (version_3(("send", "asks", A)), replying("send", A, INT), INCOMPATIBLE),
    "the reply has moved": (replying("receive", A, INT), replying("receive", A, INT, "elsewhere"), INCOMPATIBLE),
    "a dynamic address": (replying("receive", A, INT, None), replying("receive", A, NUMBER, None), INCOMPATIBLE),
    "version 2 as the application": (
        replying("receive", A, INT), version_2(("receive", "asks", A), ("send", "answers", INT)), COMPATIBLE,
    ),
    "version 2 as the client": (
        version_2(("receive", "asks", A), ("send", "answers", INT)), replying("receive", A, NUMBER), INCOMPATIBLE,
    ),
}  # fmt: skip


@pytest.mark.parametrize(("client", "application", "verdict"), CASES.values(), ids=CASES.keys())
def test_operations(client, application, verdict):
    for left, right in product((version_2, version_3), repeat=2):
        result = check_compat(left(*client), right(*application))
        assert result.verdict == verdict, (left.__name__, right.__name__, result.reasons)
        if verdict == INCOMPATIBLE:
            assert json.loads(json.dumps(result.witness))["channel"] == client[0][1]
            assert "the left schema" in result.reasons[0]
            assert "the right schema" in result.reasons[0]


@pytest.mark.parametrize(("accepted", "sent", "verdict"), FORMATS.values(), ids=FORMATS.keys())
def test_schema_formats(accepted, sent, verdict):
    client = version_2(("send", "a", {"schemaFormat": accepted[0], "payload": accepted[1]}))
    application = version_3(("send", "a", {"payload": {"schemaFormat": sent[0], "schema": sent[1]}}))
    assert check_compat(client, application).verdict == verdict


@pytest.mark.parametrize(("client", "application", "verdict"), REPLIES.values(), ids=REPLIES.keys())
def test_replies(client, application, verdict):
    assert check_compat(client, application).verdict == verdict
    assert check_compat(client, client).verdict == check_compat(application, application).verdict == COMPATIBLE


def test_each_request_on_one_channel_has_its_own_reply():
    def socket(**replies):
        document = version_3(*(("receive", "/", {"A": A, "B": B}[name]) for name in replies))
        for index, reply in enumerate(replies.values()):
            document["channels"][f"r{index}"] = {"address": "/", "messages": {f"to{list(replies)[index]}": reply}}
            document["operations"][f"o{index}"]["reply"] = {"channel": {"$ref": f"#/channels/r{index}"}}
        return document

    assert check_compat(socket(B=TEXT), socket(A=INT, B=TEXT)).verdict == COMPATIBLE
    assert check_compat(socket(A=INT, B=TEXT), socket(A=TEXT, B=INT)).verdict == INCOMPATIBLE


def test_the_witness_says_where_and_what():
    result = check_compat(version_2(("send", "a", A)), version_2(("send", "a", message("A", a={"const": 5}))))
    assert result.witness == {"channel": "a", "action": "send", "message": "A", "payload": {"a": 5}}


def test_a_trait_wins_in_version_2_and_its_message_in_version_3():
    patched = INT | {"contentType": "application/json", "traits": [{"contentType": "text/xml"}]}
    assert check_compat(version_2(("send", "a", patched)), version_3(("send", "a", patched))).witness == {
        "channel": "a", "action": "send", "message": f"m{id(patched)}", "contentType": "application/json",
    }  # fmt: skip


def test_the_values_of_a_parameter():
    def document(address, *values):
        stated = version_3(("receive", address, INT))
        stated["channels"]["c0"]["parameters"] = {"zone": {"enum": list(values)}} if values else {}
        return stated

    application = document("a/{zone}", "eu", "us")
    clients = document("a/{zone}", "eu"), document("a/us"), document("a/{zone}"), document("a/ap")
    assert [check_compat(each, application).verdict for each in clients] == [COMPATIBLE] * 2 + [INCOMPATIBLE] * 2


def test_the_heirs_of_a_discriminator_are_compared():
    def document(lives):
        pet = {"$ref": "#/components/schemas/Pet"}
        schemas = {"Pet": holding(kind="string") | {"discriminator": "kind"}, "Cat": {"allOf": [pet, holding(n=lives)]}}
        return version_2(("send", "a", {"payload": pet}), components={"schemas": schemas})

    assert check_compat(document("integer"), document("string")).witness["payload"]["kind"] == "Cat"


def test_a_document_from_the_clients_own_view():
    application = version_3(("send", "a", INT))
    own = version_3(("receive", "a", NUMBER), title="mailer")
    assert "x-envclone-view: client" in check_compat(own, application).reasons[0]
    assert check_compat(own, application).verdict == UNKNOWN
    assert check_compat(own | {"x-envclone-view": "client"}, application).verdict == COMPATIBLE
    assert check_compat(own | {"x-envclone-view": "application"}, application).verdict == INCOMPATIBLE
    assert check_compat(version_3(("receive", "a", TEXT), title="mailer"), application).verdict == INCOMPATIBLE
    assert check_compat(own | {"id": "urn:mailer"}, application | {"id": "urn:shop"}).verdict == COMPATIBLE
    asking = replying("send", A, INT, **{"x-envclone-view": "client"})
    assert check_compat(asking, replying("receive", A, INT)).verdict == COMPATIBLE
    assert check_compat(asking, replying("receive", A, NUMBER)).verdict == INCOMPATIBLE


def test_a_client_without_operations_proves_nothing():
    assert check_compat(version_3(), version_3(("send", "a", INT))).verdict == UNKNOWN


def test_a_damaged_document_is_at_worst_bad_input():
    avro = {"payload": {"schemaFormat": AVRO, "schema": record(n="int")}}
    traited = TRACED | {"traits": [{"headers": holding(h="string")}], "bindings": {"kafka": {"key": {"type": "int"}}}}
    documents = (
        version_2(("send", "a/{x}", A, traited)),
        version_3(("send", "a", avro, A)),
        replying("send", A, traited),
    )
    for seed in range(600):
        rng = Random(seed)
        pair = [whole := rng.choice(documents), damaged(rng, json.loads(json.dumps(whole)))]
        rng.shuffle(pair)
        with suppress(InputError):
            json.dumps(check_compat(*pair, format="asyncapi").witness)


SLIPS = {
    "a misspelt payload": (version_2(("send", "a", {"paylod": INT["payload"]})), "did you mean 'payload'"),
    "a schema for a message": (version_3(("send", "a", INT["payload"])), "put its schema under `payload`"),
    "messages in version 2": (version_2(channels={"a": {"publish": {"messages": [INT]}}}), "did you mean 'message'"),
    "message in version 3": (version_3(channels={"a": {"message": INT}}), "did you mean 'messages'"),
}


@pytest.mark.parametrize(("document", "words"), SLIPS.values(), ids=SLIPS.keys())
def test_a_slip_that_would_hide_a_payload_is_refused(document, words):
    with pytest.raises(InputError, match=words):
        check_compat(document, document)


def test_a_message_is_found_through_a_channel_that_is_a_reference():
    document = version_3(("send", "a", A, B))
    document |= {"components": {"channels": document["channels"]}}
    document["channels"] = {"c0": {"$ref": "#/components/channels/c0"}}
    document["operations"]["o0"]["messages"] = [{"$ref": "#/channels/c0/messages/A"}]
    assert check_compat(version_2(("send", "a", A)), document).verdict == COMPATIBLE


def test_another_exchange_is_a_doubt():
    def at(name):
        document = version_2(("send", "a", INT))
        document["channels"]["a"]["bindings"] = {"amqp": {"exchange": {"name": name}}}
        return document

    assert [check_compat(at("shop"), at(name)).verdict for name in ("shop", "store")] == [COMPATIBLE, UNKNOWN]
