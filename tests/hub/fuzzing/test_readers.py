"""The readers that have no connection of their own to lose: any bytes give an answer or a stated refusal."""

import asyncio
import json
import socket
from contextlib import suppress
from random import Random

from envclone.hub.ai.mcp import rpc_call
from envclone.hub.aws.cbor import encode_cbor
from envclone.hub.cluster import line
from envclone.hub.network import packets
from envclone.hub.network.dns_messages import UDP_LIMIT, Answer, name_in, reply_to
from envclone.hub.network.layout import Layout
from envclone.hub.network.outside import is_host_name
from envclone.hub.tunnel.channels import AMOUNT
from envclone.hub.tunnel.remote import RemoteHub
from envclone.hub.tunnel.wire import HEADER, Kind, Wire
from envclone.hub.workload.failures import StepError, UnsendableError
from envclone.hub.workload.reading import ReplyReader
from envclone.hub.workload.visits import Request
from tests.hub.fuzzing import conversations
from tests.hub.fuzzing.damage import damaged, in_pieces, rounds, with_other_values
from tests.hub.network.queries import EDNS, query

HERE, THERE = ("10.0.0.2", 4000), ("10.0.0.9", 80)


@rounds(300, 20_000)
def test_a_dns_query_gets_a_short_reply_with_its_id_or_none(seeds):
    def resolve(question):
        assert is_host_name(question.name)
        return Answer(addresses=["10.0.0.7"] * 40, name=question.name)

    for seed in seeds:
        rng = Random(seed)
        asked = damaged(rng, query(*rng.choices((b"db", b"x" * 63, b"a.b"), k=rng.randrange(6)), extra=EDNS))
        reply = reply_to(asked, resolve, UDP_LIMIT)
        assert reply is None or (reply[:2] == asked[:2] and len(reply) <= UDP_LIMIT), seed
        assert len(name_in(asked)) < 400, seed


@rounds(300, 20_000)
def test_a_packet_that_is_read_can_be_answered(seeds):
    knock = packets.in_ip(HERE[0], THERE[0], socket.IPPROTO_TCP, packets.syn(HERE, THERE, 7) + bytes(40))
    datagram = packets.in_ip(HERE[0], THERE[0], socket.IPPROTO_UDP, packets.udp(HERE, THERE, b"hello") + bytes(9))
    for seed in seeds:
        rng = Random(seed)
        if syn := packets.read_handshake(damaged(rng, knock)):
            assert (len(packets.repetition(syn)), len(packets.refusal(syn))) == (len(syn.header), 20), seed
        if read := packets.read_datagram(damaged(rng, datagram)):
            assert packets.unreachable(read).endswith(read.headers), seed


@rounds(100, 5000)
def test_any_json_can_be_written_as_cbor(seeds):
    for seed in seeds:
        try:
            value = json.loads(with_other_values(Random(seed), json.dumps(conversations.CHAT).encode()))
        except (ValueError, RecursionError):
            continue
        assert encode_cbor(value), seed


def test_an_id_that_could_be_too_deep_to_write_back_makes_no_mcp_call():
    call = json.loads(conversations.RPC)
    assert (rpc_call(call).id, rpc_call(call | {"id": [[]]})) == (1, None)


@rounds(200, 10_000)
def test_the_workload_reads_a_reply_the_same_in_any_pieces(seeds):
    def outcome(pieces):
        reader = ReplyReader(Request("GET", "http://stock.test/", {}, None, True))
        try:
            return next(filter(None, map(reader.feed, pieces)), None) or reader.end("silence")
        except (StepError, UnsendableError):
            return "failed"

    for seed in seeds:
        rng = Random(seed)
        sent = next(data for is_caller, data in [*conversations.http1(rng), (False, b"")] if not is_caller)
        sent = damaged(rng, sent) if seed % 3 else sent
        assert outcome([sent]) == outcome(in_pieces(rng, sent)), seed


def frame(kind, number, payload):
    return HEADER.pack(kind, number, len(payload)) + payload


def from_a_hub(rng):
    """It asks for a backend that is not registered, so the host dials nothing."""
    rows = [["web", "db.api", 3]]
    return b"".join(
        rng.choice(
            (
                frame(Kind.CONTROL, number, with_other_values(rng, b'["backend", "db.api", "127.0.0.1", 0]')),
                frame(Kind.CONTROL, 1, with_other_values(rng, json.dumps({"value": rows}).encode())),
                frame(Kind.CONTROL, 1, with_other_values(rng, b'{"error": "no", "bad_value": true}')),
                frame(rng.choice(list(Kind)[1:]), rng.randrange(4), AMOUNT.pack(rng.getrandbits(32))),
            )
        )
        for number in range(2, 10, 2)
    )


@rounds(100, 3000)
def test_the_host_gets_an_answer_or_a_reason_from_any_hub(seeds):
    async def account():
        return "it ended"

    async def scene(rng):
        """The tunnel's wire, inside the cluster's line."""
        wire, (near, far) = Wire(), socket.socketpair()
        carrier, hub = line.Line(wire), RemoteHub(wire, Layout({}, ()), account)
        carrying = asyncio.create_task(carrier.carry(*await asyncio.open_connection(sock=near)))
        asking = asyncio.create_task(rng.choice((hub.calls, hub.uses, hub.refused, hub.operations))())
        said = from_a_hub(rng)
        said = damaged(rng, said) if rng.random() < 0.5 else said
        sent = b"".join(line.HEADER.pack(0, len(piece)) + piece for piece in in_pieces(rng, said))
        with far:
            far.sendall(damaged(rng, sent) if rng.random() < 0.2 else sent)
            far.shutdown(socket.SHUT_WR)
            await carrying
        await hub.close()
        with suppress(OSError, ValueError):
            return await asking

    async def scenes():
        errors = []
        asyncio.get_running_loop().set_exception_handler(lambda loop, context: errors.append(context))
        answers = [await scene(Random(seed)) for seed in seeds]
        assert (errors, any(answers), all(answers)) == ([], True, False)

    asyncio.run(scenes())
