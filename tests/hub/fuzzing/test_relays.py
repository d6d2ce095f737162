"""A peer that sends anything at all, under any faults, costs only its own connection."""

import asyncio
import socket
from contextlib import suppress
from random import Random

import pytest

from envclone.faults.rule import Match, Rule
from envclone.hub.hub import Hub, Route
from envclone.hub.peer import reset
from envclone.model.fault import parse_fault
from tests.hub.fuzzing import conversations
from tests.hub.fuzzing.damage import damaged, in_pieces, rounds
from tests.hub.messages import GET
from tests.hub.rig import EDGE, PATIENCE

WRITTEN = (
    *({"kind": kind} for kind in ("reset", "blackhole", "error", "revoke", "duplicate", "lose-reply", "throttle")),
    *({"kind": kind, "delay": "1h"} for kind in ("latency", "slow-stream")),
    *({"kind": "cut-stream", "ending": ending} for ending in ("abort", "silent", "error")),
    *({"kind": "error", "cause": cause} for cause in ("overload", "tool-error", "missing-tool")),
    *({"kind": "truncate", "bytes": size} for size in (3, 120)),
    {"kind": "bandwidth", "rate": "1MB/s"},
    {"kind": "respond", "json": conversations.CHAT},
    *(
        {"kind": "mutate", "side": side, **change}
        for side in ("request", "reply", "reply")
        for change in (
            {"path": "$..a", "op": "add", "value": 1},
            {"path": "$..content", "value": "${canary}"},
            {"path": "$..*", "op": "freeze"},
            {"path": "$.*", "op": "delete"},
            {"path": "$..delta", "op": "truncate", "value": 1},
        )
    ),
)
FAULTS = [parse_fault({"target": "a -> b", **written}).fault for written in WRITTEN]
AWS = ("orders", "aws")
RESOURCES = {(kind, "jobs"): "orders.jobs" for kind in ("sqs:queue", "sns:topic", "s3:bucket", "dynamodb:table")}


async def turn_the_loop():
    for _ in range(3):
        await asyncio.sleep(0)


async def listening(hub, route):
    """The hub's address for the route, and the callee's socket."""
    front, back = socket.create_server(("127.0.0.1", 0)), socket.create_server(("127.0.0.1", 0))
    back.setblocking(False)
    await hub.listen(route, front)
    hub.set_backends(route.callee, [back.getsockname()])
    return front.getsockname(), back


async def converse(hub, route, address, server, turns, rng):
    """Faults begin and end at any point, and either end may hang up early."""
    callers, callees, rules = [socket.create_connection(address)], [], []

    def add_rule():
        match = Match(tool="t") if rng.random() < 0.1 else None
        rules.append(str(len(rules)))
        hub.add_rule(rules[-1], Rule(rng.choice(FAULTS), frozenset([route.edge]), "seed", match=match))

    async def settle():
        await turn_the_loop()
        with suppress(BlockingIOError):
            callees.append(server.accept()[0])
            await turn_the_loop()

    for _ in range(rng.randrange(3)):
        add_rule()
    await settle()
    for is_caller, data in turns:
        for piece in in_pieces(rng, damaged(rng, data) if rng.random() < 0.2 else data):
            for sock in (callers if is_caller else callees)[-1:]:
                with suppress(OSError):
                    sock.send(piece, socket.MSG_DONTWAIT)
                    if rng.random() < 0.03:
                        sock.shutdown(socket.SHUT_WR)
            await settle()
            if rng.random() < 0.1:
                add_rule()
            elif rules and rng.random() < 0.05:
                hub.remove_rule(rng.choice(rules))
    ends = [*callers, *callees]
    rng.shuffle(ends)
    for sock in ends:
        (reset if sock is ends[-1] or rng.random() < 0.5 else socket.socket.close)(sock)
        await turn_the_loop()
    for rule in rules:
        hub.remove_rule(rule)


def turn_away(server):
    with suppress(BlockingIOError):
        reset(server.accept()[0])


async def withstand(conversation, protocol, seeds):
    loop, hub, errors = asyncio.get_running_loop(), Hub(RESOURCES), []
    loop.set_exception_handler(lambda loop, context: errors.append(context.get("exception") or context))
    route = Route(*(AWS if protocol == "aws" else EDGE), protocol)
    address, server = await listening(hub, route)
    other_address, other_server = await listening(hub, Route("web", "other.api", "http"))
    with server, other_server, socket.create_connection(other_address) as bystander:
        bystander.sendall(GET)
        with (await loop.sock_accept(other_server))[0] as its_callee:
            assert await loop.sock_recv(its_callee, 1000) == GET
            hub.record([route.edge])
            for seed in seeds:
                rng = Random(seed)
                (hub.trace if seed % 2 else lambda _: hub.end_trace())(None)
                await converse(hub, route, address, server, list(conversation(rng)), rng)
                async with asyncio.timeout(PATIENCE):
                    while len(hub._links) > 1 and not errors:
                        turn_away(server)
                        await asyncio.sleep(0.001)
                turn_away(server)
                if errors:
                    raise AssertionError(f"seed {seed}") from errors[0]
                assert hub._recorder.bytes_under_way == 0, seed
            bystander.sendall(GET)
            assert await loop.sock_recv(its_callee, 1000) == GET
            assert hub.calls()[route.edge] > len(seeds) / 4
            await hub.close()


@rounds(40, 1000)
@pytest.mark.parametrize(
    ("conversation", "protocol"),
    [
        (conversations.http1, "http"),
        (conversations.http1, "auto"),
        (conversations.aws, "aws"),
        (conversations.http2, "grpc"),
        (conversations.http2, "http"),
    ],
)
def test_it_raises_nothing_holds_nothing_and_spares_other_connections(conversation, protocol, seeds):
    asyncio.run(withstand(conversation, protocol, seeds))
