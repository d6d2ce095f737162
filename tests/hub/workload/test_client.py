"""The client in the clone and the one on the host send the same, and make the same of any reply."""

import asyncio
import gzip
import re
import socket
import struct
import zlib
from contextlib import asynccontextmanager
from functools import partial

import pytest

from envclone.hub.workload import client, failures
from envclone.hub.workload.failures import OverloadError, StepError, UnsendableError
from envclone.hub.workload.visits import Request
from envclone.trials.client import open_session, send

CLOSE, RESET = object(), object()
OK = b"HTTP/1.1 200 OK\r\n"


def sized(body, headers=b""):
    return OK + headers + b"Content-Length: %d\r\n\r\n%b" % (len(body), body)


def packed(coding, body):
    return sized(body, b"Content-Encoding: %b\r\n" % coding)


CHUNKED = OK + b"Transfer-Encoding: chunked\r\n\r\n"
REPLIES = {
    "sized": ([sized(b"hi")], b"hi"),
    "in pieces": ([b"HT", b"TP/1.1 200 OK\r\nContent-Length: 2\r", b"\n\r\nh", b"i"], b"hi"),
    "bare line feeds": ([b"HTTP/1.1 200\nContent-Length: 2\n\nhi"], b"hi"),
    "chunked, with a trailer": ([CHUNKED + b"1;x=y\r\nh\r\n1", b"\r\ni\r\n0\r\nA: b\r\n\r\n"], b"hi"),
    "until the close": ([b"HTTP/1.0 200 OK\r\n\r\nhi", CLOSE], b"hi"),
    "until a reset": ([OK + b"\r\nhi", RESET], b"hi"),
    "after an interim reply": ([b"HTTP/1.1 103 Early Hints\r\nLink: x\r\n\r\n" + sized(b"hi")], b"hi"),
    "no content": ([b"HTTP/1.1 204 No Content\r\n\r\n"], b""),
    "a redirect": ([b"HTTP/1.1 302 Found\r\nLocation: /x\r\nContent-Length: 0\r\n\r\n"], b""),
    "cookies": ([sized(b"", "Set-Cookie: a=é; Path=/\r\nset-cookie: b=2\r\nContent-Type: a/b\r\n".encode())], b""),
    "gzip": ([packed(b"gzip", gzip.compress(b"hi"))], b"hi"),
    "gzip that swells": ([packed(b"gzip", gzip.compress(b"x" * (3 << 20)))], b"x" * (3 << 20)),
    "gzip in two members": ([packed(b"gzip", gzip.compress(b"h") + gzip.compress(b"i"))], b"hi"),
    "gzip without its checksum": ([packed(b"gzip", gzip.compress(b"hi")[:-8])], b"hi"),
    "deflate": ([packed(b"deflate", zlib.compress(b"hi"))], b"hi"),
    "raw deflate": ([packed(b"deflate", zlib.compress(b"hi", wbits=-15))], b"hi"),
    "an unknown coding": ([packed(b"odd", b"hi")], b"hi"),
    "damaged gzip": ([packed(b"gzip", b"0123456789")[:-10], b"0123456789"], failures.BROKE_OFF),
    "too large": ([packed(b"gzip", gzip.compress(b"x" * (17 << 20), 1))], failures.TOO_LARGE),
    "closed": ([CLOSE], failures.NO_REPLY),
    "reset": ([RESET], failures.RESET),
    "half a head": ([OK + b"Conte", CLOSE], failures.NO_REPLY),
    "half a body": ([sized(b"hi")[:-1], CLOSE], failures.BROKE_OFF),
    "half a body, then a reset": ([sized(b"hi")[:-1], RESET], failures.BROKE_OFF),
    "no last chunk": ([CHUNKED + b"1\r\nh\r\n", CLOSE], failures.BROKE_OFF),
    "a bad chunk": ([CHUNKED + b"zz\r\nh\r\n", CLOSE], failures.NOT_HTTP),
    "another protocol": ([b"-ERR unknown command\r\n"], failures.NOT_HTTP),
    "a bad status": ([b"HTTP/1.1 abc OK\r\n\r\n"], failures.NOT_HTTP),
    "a bad header": ([OK + b"no colon\r\n\r\n"], failures.NOT_HTTP),
    "a bad length": ([OK + b"Content-Length: -1\r\n\r\n"], failures.NOT_HTTP),
    "two lengths": ([sized(b"hi", b"Content-Length: 1\r\n")], failures.NOT_HTTP),
}
REQUESTS = {
    "a GET": ("GET", "/a%2Fb?c=d", {}, None),
    "an empty query": ("GET", "/a?", {}, None),
    "a POST of nothing": ("POST", "/", {}, None),
    "a DELETE": ("DELETE", "/", {}, None),
    "a body": ("PUT", "/", {"Content-Type": "text/plain"}, b"hi"),
    "a GET with a body": ("GET", "/", {"Content-Type": "text/plain"}, b"hi"),
    "headers of its own": ("GET", "/", {"host": "shop.test", "accept": "a/b", "User-Agent": "é", "X": ""}, None),
}


class Server:
    def __init__(self, pieces):
        self.pieces, self.requests, self.connections = pieces, [], 0

    async def serve(self, reader, writer):
        self.connections += 1
        try:
            while True:
                head = await reader.readuntil(b"\r\n\r\n")
                length = re.search(rb"Content-Length: (\d+)", head)
                self.requests.append((head, await reader.readexactly(int(length[1]) if length else 0)))
                for piece in self.pieces:
                    if piece is RESET:
                        linger = struct.pack("ii", 1, 0)
                        writer.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, linger)
                    if piece in (RESET, CLOSE):
                        return
                    writer.write(piece)
                    await asyncio.sleep(0.005)
        except (EOFError, ConnectionError, asyncio.CancelledError):
            pass
        finally:
            writer.close()


@asynccontextmanager
async def on_host(address, reuse):
    async with open_session(reuse=reuse) as session:
        yield partial(send, session)


@asynccontextmanager
async def inside(address, reuse):
    sender = client.Client(lambda authority: socket.create_connection(address), reuse=reuse)
    yield sender.send
    sender.close()


def exchange(way, pieces, method="GET", path="/", headers=(), body=None, *, times=1, reuse=True, seconds=20, gap=0):
    async def run():
        server, found = Server(pieces), None
        async with await asyncio.start_server(server.serve, "127.0.0.1", 0) as listener:
            address = listener.sockets[0].getsockname()
            request = Request(method, f"http://127.0.0.1:{address[1]}{path}", dict(headers), body, reads_body=True)
            async with way(address, reuse) as sends:
                for _ in range(times):
                    try:
                        reply = await sends(request, seconds)
                        found = reply._replace(cookies=list(reply.cookies))
                    except (StepError, TimeoutError) as error:
                        found = str(error) or "timed out"
                    await asyncio.sleep(gap)
        return found, server

    return asyncio.run(run())


@pytest.mark.parametrize(("pieces", "expected"), REPLIES.values(), ids=REPLIES)
def test_replies(pieces, expected):
    (theirs, _), (ours, server) = exchange(on_host, pieces), exchange(inside, pieces)
    assert ours == theirs
    assert getattr(ours, "body", ours) == expected
    assert len(server.requests) == 1, "it never retries, and follows no redirect"


@pytest.mark.parametrize("reuse", [True, False])
@pytest.mark.parametrize("given", REQUESTS.values(), ids=REQUESTS)
def test_requests(given, reuse):
    def arrived(way):
        [(head, body)] = exchange(way, [sized(b"")], *given, reuse=reuse)[1].requests
        # The host also offers whatever compressions it has a library for.
        first, *lines = re.sub(rb"(127.0.0.1):\d+|(gzip, deflate)[^\r]*", rb"\1\2", head).split(b"\r\n")
        return first, sorted(line.lower() for line in lines), body

    assert arrived(inside) == arrived(on_host)


@pytest.mark.parametrize("way", [on_host, inside])
def test_odd_cases(way):
    assert exchange(way, [], seconds=0.05)[0] == "timed out"
    assert exchange(way, [sized(b"hi")[:-2]], "HEAD")[0].status == 200
    found, server = exchange(way, [], headers={"X": "a\r\nSmuggled: 1"})
    assert (found, server.requests) == (failures.BAD_HEADER, [])


@pytest.mark.parametrize("way", [on_host, inside])
def test_keep_alive(way):
    def connections(*pieces, **options):
        found, server = exchange(way, pieces, times=3, **options)
        assert found.status == 200
        return server.connections

    assert connections(sized(b"hi")) == 1
    assert connections(sized(b"hi"), reuse=False) == 3
    assert connections(sized(b"hi", b"Connection: close\r\n")) == 3
    assert connections(sized(b"hi"), CLOSE, gap=0.1) == 3


def test_an_idle_connection_is_not_used_again(monkeypatch):
    monkeypatch.setattr(client, "IDLE_SECONDS", 0.001)
    assert exchange(inside, [sized(b"hi")], times=2, gap=0.02)[1].connections == 2


def test_what_is_not_the_services_doing_is_no_failed_request():
    with pytest.raises(UnsendableError, match="Accept-Encoding: br"):
        exchange(inside, [packed(b"br", b"??")])

    def no_socket(authority):
        raise OSError(24, "Too many open files")

    with pytest.raises(OverloadError, match="ran out of sockets"):
        asyncio.run(client.Client(no_socket, reuse=True).send(Request("GET", "http://a:1/", {}, None, False), 1))
