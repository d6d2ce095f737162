"""Faults as users write them, and both ends of a connection as raw bytes."""

import http.client
import json

from envclone.model.fault import parse_fault
from tests.hub.messages import GET


def mutate(path, op="set", value=None, **settings):
    written = {"kind": "mutate", "target": "a -> b", "path": path, "op": op, "value": value, **settings}
    return parse_fault(written).fault


def chunked(*pieces):
    return b"".join(b"%x\r\n%b\r\n" % (len(piece), piece) for piece in pieces)


def message(start, body, *headers):
    body = body if isinstance(body, bytes) else json.dumps(body).encode()
    return "\r\n".join([start, *headers, f"Content-Length: {len(body)}", "", ""]).encode() + body


def reply(body, *headers, media="application/json", status=200):
    return message(f"HTTP/1.1 {status} OK", body, f"Content-Type: {media}", *headers)


def post(body, *headers, path="/"):
    return message(f"POST {path} HTTP/1.1", body, "Host: stock", "Content-Type: application/json", *headers)


def begin_reply(sock):
    """A reader that takes not a byte of the next reply."""

    class Unbuffered:
        def makefile(self, mode):
            return sock.makefile(mode, buffering=0)

    got = http.client.HTTPResponse(Unbuffered())
    got.begin()
    return got


def body_of(sock):
    got = begin_reply(sock)
    return b"".join(iter(lambda: got.read(1), b""))


def answered(rig, sent, request=GET):
    """The caller's socket, once the callee has sent this and closed."""
    caller, callee = rig.wire("http").open(request)
    callee.sendall(sent)
    callee.close()
    return caller


def outcome(rig, rule):
    """How often it fired, and how many messages it could not read."""
    return rig.fired(rule), rig.call(rig.hub.unjudged, rule)[0]
