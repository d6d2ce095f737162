import asyncio
import socket
from random import Random

import pytest

from envclone.hub.cluster.line import MOST_UNSURE, Line
from envclone.hub.tunnel.wire import Kind, Wire


class End:
    def __init__(self):
        self.wire, self.got, self.room = Wire(), [], []
        self.wire.on_frame = lambda kind, number, payload: self.got.append(payload)
        self.wire.on_room = lambda: self.room.append(True)
        self.line = Line(self.wire)


async def connect(ends):
    streams = [await asyncio.open_connection(sock=sock) for sock in socket.socketpair()]
    tasks = [asyncio.create_task(end.line.carry(*stream)) for end, stream in zip(ends, streams, strict=True)]
    return [writer for _, writer in streams], tasks


async def until(holds):
    async with asyncio.timeout(30):
        while not holds():
            await asyncio.sleep(0.001)


@pytest.mark.parametrize("seed", range(5))
def test_nothing_is_lost_or_repeated_however_often_it_is_cut(seed):
    async def scene():
        rng, ends, sent = Random(seed), (End(), End()), ([], [])
        writers, _ = await connect(ends)
        for _ in range(200):
            side = rng.randrange(2)
            sent[side].append(rng.randbytes(rng.choice((1, 100, 200_000))))
            ends[side].wire.send(Kind.DATA, 1, sent[side][-1])
            for _ in range(rng.randrange(3)):
                await asyncio.sleep(0)
            if rng.random() < 0.2:
                if rng.random() < 0.5:  # Otherwise the old connection is still there.
                    rng.choice(writers).transport.abort()
                writers, _ = await connect(ends)
        await until(lambda: [len(end.got) for end in ends] == [len(sent[1]), len(sent[0])])
        assert (ends[1].got, ends[0].got) == sent

    asyncio.run(scene())


def test_with_no_connection_senders_are_held_back_until_there_is_one():
    async def scene():
        ends = End(), End()
        ends[0].wire.send(Kind.DATA, 1, bytes(MOST_UNSURE + 1))
        assert ends[0].wire.full
        await connect(ends)
        await until(lambda: ends[0].room and ends[1].got)
        assert not ends[0].wire.full

    asyncio.run(scene())
