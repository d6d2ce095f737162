"""The few IPv4 packets that the hub reads or writes itself. No I/O."""

import socket
import struct
from typing import NamedTuple

from envclone.hub.backends import Address
from envclone.hub.network.filters import ACK, RST, SYN

TCP_HEADER = struct.Struct("!HHIIBBHHH")
UDP_HEADER = struct.Struct("!HHHH")
PORT_UNREACHABLE = b"\x03\x03"


class Handshake(NamedTuple):
    """A TCP packet, without its data."""

    source: Address
    target: Address
    sequence: int
    acknowledged: int
    flags: int
    header: bytes


class Datagram(NamedTuple):
    source: Address
    target: Address
    data: bytes
    headers: bytes


def read_handshake(packet: bytes) -> Handshake | None:
    start = _payload_start(packet, socket.IPPROTO_TCP, TCP_HEADER.size)
    if start is None:
        return None
    from_port, to_port, sequence, acknowledged, offset, flags, *_ = TCP_HEADER.unpack_from(packet, start)
    header = packet[start : start + max(TCP_HEADER.size, (offset >> 4) * 4)]
    source, target = socket.inet_ntoa(packet[12:16]), socket.inet_ntoa(packet[16:20])
    return Handshake((source, from_port), (target, to_port), sequence, acknowledged, flags & (SYN | RST | ACK), header)


def read_datagram(packet: bytes) -> Datagram | None:
    start = _payload_start(packet, socket.IPPROTO_UDP, UDP_HEADER.size)
    if start is None:
        return None
    from_port, to_port, length, _ = UDP_HEADER.unpack_from(packet, start)
    if not UDP_HEADER.size <= length <= len(packet) - start:
        return None
    source, target, end = socket.inet_ntoa(packet[12:16]), socket.inet_ntoa(packet[16:20]), start + UDP_HEADER.size
    return Datagram((source, from_port), (target, to_port), packet[end : start + length], packet[:end])


def syn(source: Address, target: Address, sequence: int) -> bytes:
    return _summed(source, target, TCP_HEADER.pack(source[1], target[1], sequence, 0, 5 << 4, SYN, 65535, 0, 0))


def repetition(knock: Handshake) -> bytes:
    """Between containers the checksum is left to hardware that is not there, so the one that was seen is wrong."""
    return _summed(knock.source, knock.target, knock.header)


def refusal(knock: Handshake) -> bytes:
    header = TCP_HEADER.pack(knock.target[1], knock.source[1], 0, following(knock.sequence), 5 << 4, RST | ACK, 0, 0, 0)
    return _summed(knock.target, knock.source, header)


def following(sequence: int) -> int:
    return (sequence + 1) & 0xFFFFFFFF


def udp(source: Address, target: Address, data: bytes) -> bytes:
    return UDP_HEADER.pack(source[1], target[1], UDP_HEADER.size + len(data), 0) + data  # 0 is no checksum.


def unreachable(datagram: Datagram) -> bytes:
    rest = bytes(4) + datagram.headers
    return PORT_UNREACHABLE + _checksum(PORT_UNREACHABLE + rest) + rest


def in_ip(source: str, target: str, protocol: int, payload: bytes) -> bytes:
    """The kernel fills in the length, the id and the checksum."""
    return struct.pack("!B7xBB2x", 0x45, 64, protocol) + socket.inet_aton(source) + socket.inet_aton(target) + payload


def _payload_start(packet: bytes, protocol: int, least: int) -> int | None:
    if len(packet) < 20 or packet[9] != protocol or int.from_bytes(packet[6:8], "big") & 0x3FFF:  # A fragment.
        return None
    start = (packet[0] & 0x0F) * 4
    return start if 20 <= start <= len(packet) - least else None


def _summed(source: Address, target: Address, header: bytes) -> bytes:
    ends = socket.inet_aton(source[0]) + socket.inet_aton(target[0])
    pseudo_header = ends + struct.pack("!HH", socket.IPPROTO_TCP, len(header))
    return header[:16] + _checksum(pseudo_header + header[:16] + header[18:]) + header[18:]


def _checksum(data: bytes) -> bytes:
    # Adding 16-bit words with end-around carry is taking the remainder by 0xFFFF.
    return (-int.from_bytes(data + bytes(len(data) % 2), "big") % 0xFFFF).to_bytes(2, "big")
