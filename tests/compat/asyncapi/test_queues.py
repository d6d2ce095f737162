"""The two ends of a queue, fragments, and payloads that meet other formats."""

import json

import pytest
import yaml

from envclone.compat.avro.traffic import message_problems
from envclone.compat.check import check_messages, describes_calls, payload_of, validate_schema
from envclone.compat.side import Side
from envclone.model.errors import InputError
from tests.compat.asyncapi.documents import AVRO, holding, message, version_2, version_3
from tests.compat.avro.schemas import enum, record

INT, NUMBER = message("Count", n="integer"), message("Share", n="number")
BOTH = version_2(("send", "counts", INT), ("send", "shares", NUMBER))
ECHO = version_2(("send", "a", NUMBER), ("receive", "a", INT))
CASES = {
    "each from its own view": (BOTH, version_3(("receive", "counts", NUMBER), title="mailer"), "compatible"),
    "a reader that wants less": (BOTH, version_3(("receive", "shares", INT), title="mailer"), "incompatible"),
    "a reader that copied the writer": (BOTH, version_2(("send", "shares", INT)), "incompatible"),
    "a writer that copied the reader": (
        version_2(("receive", "a", NUMBER)), version_2(("receive", "a", INT), ("send", "b", INT)), "incompatible",
    ),
    "a copied channel is gone": (version_2(("send", "counts", INT)), BOTH, "incompatible"),
    "the way back is another queue": (
        version_2(("send", "a", INT), ("receive", "b", INT)),
        version_2(("receive", "a", INT), ("send", "b", message(n="string")), title="mailer"),
        "compatible",
    ),
    "one document with both directions": (ECHO, ECHO, "compatible"),
    "one channel by two names": (version_2(("send", "a", NUMBER)), version_2(("receive", "b", INT)), "incompatible"),
    "no channel in common": (BOTH, version_2(("receive", "other", INT)), "unknown"),
    "a reader without a payload": (BOTH, version_2(("receive", "counts", {})), "unknown"),
    "channels without operations": (BOTH, version_3(("send", "shares", INT)) | {"operations": {}}, "incompatible"),
}  # fmt: skip
FRAGMENTS = {
    "counts": "compatible",
    "shares": "incompatible",
    "Count": "compatible",
    "/channels/shares": "incompatible",
    "/channels/counts/subscribe/message": "compatible",
    "/components/messages/Spare": "incompatible",
    "/components/schemas/Whole": "compatible",
    "": "unknown",
}
MISTAKES = {
    "an action": (version_3(("publish", "a", INT)), "receive, send"),
    "an operation": (version_2() | {"channels": {"a": {"subscribes": {}}}}, "did you mean 'subscribe'"),
    "version 2 under a 3": (BOTH | {"asyncapi": "3.0.0"}, "under `operations`"),
    "a payload": (version_2(("send", "a", {"payload": {"type": "text"}})), "not a valid schema"),
    "an Avro payload": (version_2(("send", "a", {"schemaFormat": AVRO, "payload": record(n="itn")})), "'itn'"),
    "a reference": (version_2(("send", "a", {"$ref": "#/components/messages/A"})), "leads to nothing"),
    "a view": (BOTH | {"x-envclone-view": "mine"}, "application, client"),
}


@pytest.fixture
def write(tmp_path):
    def write(name, document):
        path = tmp_path / name
        path.write_text(json.dumps(document) if name.endswith(".avsc") else yaml.safe_dump(document, sort_keys=False))
        return path

    return write


@pytest.mark.parametrize(("sender", "receiver", "verdict"), CASES.values(), ids=CASES.keys())
def test_two_documents(sender, receiver, verdict):
    assert check_messages(Side(sender), Side(receiver), False).verdict == verdict


@pytest.mark.parametrize(("fragment", "verdict"), FRAGMENTS.items(), ids=FRAGMENTS.keys())
def test_a_fragment_meets_a_json_schema(fragment, verdict):
    components = {"messages": {"Spare": message(n="string")}, "schemas": {"Whole": holding(n="integer")}}
    side = Side(BOTH | {"components": components}, fragment=fragment)
    result = check_messages(side, Side(holding(n="integer")), False)
    assert (result.verdict, describes_calls(side)) == (verdict, not fragment)
    assert fragment or "counts, shares" in result.reasons[0]


def test_a_fragment_that_names_nothing_lists_the_choices():
    with pytest.raises(InputError, match="Count, Share, counts, shares"):
        validate_schema(Side(BOTH, fragment="cuonts"))


def test_the_payload_is_that_of_every_message():
    side = Side(version_3(("send", "a", INT, message(n={"const": "many"}))))
    assert check_messages(side, Side(holding(n="integer")), False).witness == {"n": "many"}


def test_avro_payloads_are_a_union():
    messages = (
        {"schemaFormat": AVRO, "payload": record(name, n=kind)} for name, kind in (("A", "int"), ("B", "bytes"))
    )
    side = Side(version_2(("send", "a", *messages)))
    assert check_messages(side, Side(record("A", n="long")), False).witness == {"n": "a"}
    assert message_problems(payload_of(side, sending=True), '{"n": 1}') == []


@pytest.mark.parametrize("reference", ["order.avsc", "./order.avsc/#Order"])
def test_an_avro_file_brings_its_neighbours(write, reference):
    write("order.avsc", record("Order", state="State"))
    write("state.avsc", enum("NEW", "PAID", name="State"))
    side = Side(write("a.yaml", version_2(("send", "a", {"schemaFormat": AVRO, "payload": {"$ref": reference}}))))
    validate_schema(side)
    assert len(side.fingerprint()[1]) == 3
    assert (
        "state.avsc:1" in check_messages(side, Side(record("Order", state=enum("NEW", name="State"))), False).reasons[0]
    )


def test_a_reason_has_the_lines_of_both_sides(write):
    write("my messages.yaml", {"Share": NUMBER})
    sender = write("sender.yaml", version_2(("send", "a", {"$ref": "my%20messages.yaml#/Share"})))
    receiver = write("receiver.yaml", version_2(("receive", "a", INT)))
    [reason] = check_messages(Side(sender), Side(receiver), False).reasons
    assert "my messages.yaml:5)" in reason
    assert "receiver.yaml:13)" in reason


@pytest.mark.parametrize(("document", "words"), MISTAKES.values(), ids=MISTAKES.keys())
def test_a_mistake_is_bad_input_with_its_line(write, document, words):
    with pytest.raises(InputError, match=words) as raised:
        validate_schema(Side(write("bad.yaml", document)))
    assert raised.value.problems[0].line
