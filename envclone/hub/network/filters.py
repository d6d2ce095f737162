"""Classic BPF programs, so that the kernel wakes the hub only for the packets that it needs."""

import socket
import struct
from array import array
from collections.abc import Sequence

Program = Sequence[tuple[int, int, int, int]]
"""Each instruction is an operation, how many to skip if true and if false, and a value."""

ATTACH_FILTER = 26
LOAD_BYTE, LOAD_IP_LENGTH, LOAD_BYTE_AFTER_IP, LOAD_HALF_AFTER_IP, LOAD_WORD_AFTER_IP = 0x30, 0xB1, 0x50, 0x48, 0x40
AND, IF_EQUAL, IF_ANY_BIT, RETURN = 0x54, 0x15, 0x45, 0x06
KEEP, DROP = (RETURN, 0, 0, 0xFFFFFFFF), (RETURN, 0, 0, 0)
SYN, RST, ACK = 0x02, 0x04, 0x10
LONGEST_HEADERS = 120

EVERYTHING: Program = (KEEP,)
NOTHING: Program = (DROP,)
# A TCP socket's filter starts at the TCP header. Handshakes that are under way can still finish.
NO_NEW_CONNECTIONS: Program = ((LOAD_BYTE, 0, 0, 13), (AND, 0, 0, SYN | ACK), (IF_EQUAL, 0, 1, SYN), DROP, KEEP)
# From the IP header: a SYN, or its answer. Of all resets, only a refusal has the sequence number 0.
HANDSHAKES: Program = (
    (LOAD_BYTE, 0, 0, 9),
    (IF_EQUAL, 0, 7, socket.IPPROTO_TCP),
    (LOAD_IP_LENGTH, 0, 0, 0),
    (LOAD_BYTE_AFTER_IP, 0, 0, 13),
    (IF_ANY_BIT, 3, 0, SYN),
    (IF_ANY_BIT, 0, 3, RST),
    (LOAD_WORD_AFTER_IP, 0, 0, 4),
    (IF_EQUAL, 0, 1, 0),
    (RETURN, 0, 0, LONGEST_HEADERS),
    DROP,
)
# From the Ethernet header.
UDP_FRAMES: Program = ((LOAD_BYTE, 0, 0, 14 + 9), (IF_EQUAL, 0, 1, socket.IPPROTO_UDP), KEEP, DROP)


def sent_to_port(port: int) -> Program:
    """From the IP header."""
    return ((LOAD_IP_LENGTH, 0, 0, 0), (LOAD_HALF_AFTER_IP, 0, 0, 2), (IF_EQUAL, 0, 1, port), KEEP, DROP)


def attach(sock: socket.socket, program: Program) -> None:
    code = array("B", b"".join(struct.pack("HBBI", *instruction) for instruction in program))
    sock.setsockopt(socket.SOL_SOCKET, ATTACH_FILTER, struct.pack("HP", len(program), code.buffer_info()[0]))
