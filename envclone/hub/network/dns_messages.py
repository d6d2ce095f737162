"""As much of the DNS format as it takes to answer A and PTR. No I/O."""

import socket
import struct
from collections.abc import Callable, Sequence
from typing import NamedTuple

from envclone.hub.network.outside import LONGEST_NAME, is_host_name

HEADER = struct.Struct("!HHHHHH")
A, PTR, ANY = 1, 12, 255
INTERNET = 1
NO_ERROR, FORMAT_ERROR, SERVER_FAILURE, NO_SUCH_NAME, NOT_IMPLEMENTED, REFUSED = range(6)
IS_REPLY, OPCODE, AUTHORITATIVE, TRUNCATED, WANTS_RECURSION, HAS_RECURSION = 0x8000, 0x7800, 0x400, 0x200, 0x100, 0x80
THE_NAME_ASKED = b"\xc0\x0c"
# A reply without an OPT record tells a client that asked for EDNS to do without, and so the old limit holds.
UDP_LIMIT, TCP_LIMIT = 512, 65535
LONGEST_LABEL = 63


class Question(NamedTuple):
    name: str
    """In lower case, with no last dot."""
    kind: int


class Answer(NamedTuple):
    code: int = NO_ERROR
    addresses: Sequence[str] = ()
    name: str | None = None


def reply_to(query: bytes, resolve: Callable[[Question], Answer], limit: int) -> bytes | None:
    """None for what must not be answered. `resolve` is asked only about well-formed host names."""
    if len(query) < HEADER.size:
        return None
    _, flags, questions, *_ = HEADER.unpack_from(query)
    if flags & IS_REPLY:
        return None
    if flags & OPCODE:
        return _reply(query, b"", Answer(NOT_IMPLEMENTED), limit)
    labels, end = _labels(query)
    if questions != 1 or labels is None or end + 4 > len(query):
        return _reply(query, b"", Answer(FORMAT_ERROR), limit)
    kind, realm = struct.unpack_from("!HH", query, end)
    name = b".".join(labels).lower().decode("latin-1")
    is_sound = realm in (INTERNET, ANY) and is_host_name(name) and name.count(".") == len(labels) - 1
    answer = resolve(Question(name, kind)) if is_sound else Answer(NO_SUCH_NAME)
    return _reply(query, query[HEADER.size : end + 4], answer, limit)


def name_in(query: bytes) -> str:
    """Empty if it has none."""
    return b".".join(_labels(query)[0] or ()).lower().decode("latin-1")


def _labels(query: bytes) -> tuple[list[bytes] | None, int]:
    """The first name, and where it ends. It has nothing before it to point at, so compression is an error."""
    labels: list[bytes] = []
    position = HEADER.size
    while position < len(query) and query[position] <= LONGEST_LABEL and position <= HEADER.size + LONGEST_NAME + 1:
        length, position = query[position], position + 1
        if length == 0:
            return labels, position
        labels.append(query[position : position + length])
        position += length
    return None, position


def _reply(query: bytes, question: bytes, answer: Answer, limit: int) -> bytes:
    identity, asked, *_ = HEADER.unpack_from(query)
    flags = IS_REPLY | AUTHORITATIVE | HAS_RECURSION | asked & (OPCODE | WANTS_RECURSION) | answer.code
    records = [_record(A, socket.inet_aton(address)) for address in answer.addresses]
    if answer.name is not None and is_host_name(answer.name):
        labels = answer.name.encode().split(b".")
        records.append(_record(PTR, b"".join(bytes([len(label)]) + label for label in labels) + b"\0"))
    while HEADER.size + len(question) + sum(map(len, records)) > limit:
        records.pop()
        flags |= TRUNCATED
    return HEADER.pack(identity, flags, bool(question), len(records), 0, 0) + question + b"".join(records)


def _record(kind: int, data: bytes) -> bytes:
    """Its TTL is 0, so that a fault reaches the very next lookup."""
    return THE_NAME_ASKED + struct.pack("!HHIH", kind, INTERNET, 0, len(data)) + data
