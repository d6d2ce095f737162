import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from envclone.hub.network.dns_messages import TCP_LIMIT, UDP_LIMIT, Answer, Question, reply_to
from envclone.hub.network.outside import is_host_name
from tests.hub.network.queries import EDNS, code_and_count, query


def one_address(question):
    assert is_host_name(question.name)
    return Answer(addresses=["10.0.0.7"])


def test_a_reply_keeps_the_spelling_of_the_question_and_has_no_time_to_live():
    asked = []
    reply = reply_to(query(b"Db", b"x", extra=EDNS), lambda q: asked.append(q) or one_address(q), UDP_LIMIT)
    assert asked == [Question("db.x", 1)]
    assert reply == bytes.fromhex("beef 8580 0001 0001 0000 0000 024462 0178 00 0001 0001") + bytes.fromhex(
        "c00c 0001 0001 00000000 0004 0a000007"
    )


@pytest.mark.parametrize(("name", "count"), [("db.x", 1), ("no good", 0), ("x" * 64, 0)])
def test_only_a_host_name_is_given_for_an_address(name, count):
    reply = reply_to(query(b"7", b"arpa", kind=12), lambda _: Answer(name=name), UDP_LIMIT)
    assert code_and_count(reply) == (0, count)
    assert reply.endswith(b"\0\6\2db\1x\0") == bool(count)


def test_what_does_not_fit_in_a_datagram_is_marked():
    many = Answer(addresses=[f"10.0.0.{host}" for host in range(40)])
    short, whole = (reply_to(query(b"db"), lambda _: many, limit) for limit in (UDP_LIMIT, TCP_LIMIT))
    assert (len(short), code_and_count(short), short[2] & 2) == (500, (0, 30), 2)
    assert (code_and_count(whole), whole[2] & 2) == ((0, 40), 0)


JUNK = {
    "too short": (b"\1\2\3", None),
    "a reply": (query(b"db", flags=0x8000), None),
    "an update": (query(b"db", flags=0x2800), 4),
    "two questions": (query(b"db", questions=2), 1),
    "cut short": (query(b"db")[:-1], 1),
    "a pointer at itself": (query()[:12] + b"\xc0\x0c\0\1\0\1", 1),
    "too long a name": (query(*[b"x" * 63] * 5), 1),
    "the root": (query(), 3),
    "a dot in a label": (query(b"api.example", b"com"), 3),
    "a terminal's escape": (query(b"\x1b[2J"), 3),
}


@pytest.mark.parametrize(("message", "code"), JUNK.values(), ids=JUNK.keys())
def test_junk_never_reaches_the_resolver(message, code):
    reply = reply_to(message, pytest.fail, UDP_LIMIT)
    assert (reply and code_and_count(reply)[0]) == code


@st.composite
def damaged_queries(draw):
    labels = draw(st.lists(st.binary(min_size=1, max_size=70) | st.just(b"db"), max_size=6))
    message = query(*labels, extra=EDNS)
    cut = draw(st.integers(0, len(message)))
    return message[:cut] + draw(st.binary(max_size=4)) + message[cut + draw(st.integers(0, 4)) :]


@settings(max_examples=500)
@given(st.binary(max_size=600) | damaged_queries())
def test_any_bytes_get_a_sound_reply_or_none(message):
    if reply := reply_to(message, one_address, UDP_LIMIT):
        assert (reply[:2], len(reply) <= UDP_LIMIT) == (message[:2], True)
        assert reply_to(reply, one_address, UDP_LIMIT) is None
