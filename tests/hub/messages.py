"""HTTP as raw bytes."""

import http.client

GET = b"GET / HTTP/1.1\r\nHost: stock\r\n\r\n"
OK = b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"
UPGRADE = b"GET /live HTTP/1.1\r\nHost: stock\r\nConnection: Upgrade\r\nUpgrade: chat\r\n\r\n"
SWITCHED = b"HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: chat\r\n\r\n"
STREAM_HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n"
EVENT = b"9\r\ndata: 1\n\n\r\n"
LAST_CHUNK = b"0\r\n\r\n"
CONTINUE = b"HTTP/1.1 100 Continue\r\n\r\n"
PUT_EXPECTING = b"PUT / HTTP/1.1\r\nHost: stock\r\nExpect: 100-continue\r\nContent-Length: 4\r\n\r\n"


def get(path):
    return GET.replace(b"/", path.encode(), 1)


def post_head(length):
    return b"POST / HTTP/1.1\r\nHost: stock\r\nContent-Length: %d\r\n\r\n" % length


def read_status(sock, method="GET"):
    """Read one whole reply, and not a byte of the next."""

    class Unbuffered:
        def makefile(self, mode):
            return sock.makefile(mode, buffering=0)

    reply = http.client.HTTPResponse(Unbuffered(), method=method)
    reply.begin()
    reply.read()
    return reply.status
