"""Raw sockets: they see packets before routing drops them, and send from addresses that nothing is bound to."""

import asyncio
import socket
import struct
from collections.abc import Callable
from contextlib import suppress

from envclone.hub.backends import Address
from envclone.hub.network import filters, packets
from envclone.hub.network.packets import Datagram, Handshake

IPV4_FRAMES = 0x0800
SOL_PACKET, PACKET_VNET_HDR, PACKET_FANOUT, REASSEMBLE = 263, 15, 18, 0x8000
IP_PKTINFO, SO_RCVBUFFORCE = 8, 33
BUFFER_BYTES = 4 << 20
OFFLOAD_HEADER = struct.Struct("4xH4x")
ETHERNET_HEADER_BYTES = 14
LONGEST_FRAME = 66000
PACKETS_PER_TURN = 64


class TcpWire:
    def __init__(self, on_handshake: Callable[[Handshake], None]) -> None:
        self._on_handshake = on_handshake
        self._tap = _tap(socket.SOCK_DGRAM, filters.HANDSHAKES)
        self._sender = _sender(socket.IPPROTO_RAW)
        asyncio.get_running_loop().add_reader(self._tap, self.catch_up, PACKETS_PER_TURN)

    def catch_up(self, most: int = 1 << 16) -> None:
        """Deal with the packets that have arrived so far."""
        for _ in range(most):
            try:
                packet, origin = self._tap.recvfrom(filters.LONGEST_HEADERS)
            except OSError:
                return
            if _is_for_us(origin) and (handshake := packets.read_handshake(packet)):
                self._on_handshake(handshake)

    def repeat(self, knock: Handshake) -> None:
        """Give our own kernel a SYN that it had dropped. The caller would take a second to send it again."""
        self._send(knock.source, knock.target, packets.repetition(knock))

    def refuse(self, knock: Handshake) -> None:
        self._send(knock.target, knock.source, packets.refusal(knock))

    def _send(self, source: Address, target: Address, header: bytes) -> None:
        with suppress(OSError):  # The caller tries again.
            self._sender.sendto(packets.in_ip(source[0], target[0], socket.IPPROTO_TCP, header), (target[0], 0))


class UdpWire:
    def __init__(self, on_datagram: Callable[[Datagram], None]) -> None:
        self._on_datagram = on_datagram
        self._tap = _tap(socket.SOCK_RAW, filters.UDP_FRAMES, offloads=True)
        # Only a socket in a fanout group can ask for fragments to be put together.
        self._tap.setsockopt(SOL_PACKET, PACKET_FANOUT, struct.pack("I", REASSEMBLE << 16))
        self._udp, self._icmp = _sender(socket.IPPROTO_UDP), _sender(socket.IPPROTO_ICMP)
        asyncio.get_running_loop().add_reader(self._tap, self._read)

    def send(self, source: Address, target: Address, data: bytes) -> None:
        _send_from(self._udp, source[0], target[0], packets.udp(source, target, data))

    def refuse(self, datagram: Datagram) -> None:
        _send_from(self._icmp, datagram.target[0], datagram.source[0], packets.unreachable(datagram))

    def _read(self) -> None:
        for _ in range(PACKETS_PER_TURN):
            try:
                frame, origin = self._tap.recvfrom(LONGEST_FRAME)
            except OSError:
                return
            packet = frame[OFFLOAD_HEADER.size + ETHERNET_HEADER_BYTES :]
            if not _is_for_us(origin) or not (datagram := packets.read_datagram(packet)):
                continue
            # QUIC stacks send many datagrams as one, and leave the cutting to hardware that is not there.
            if size := OFFLOAD_HEADER.unpack_from(frame)[0]:
                for start in range(0, len(datagram.data), size):
                    self._on_datagram(datagram._replace(data=datagram.data[start : start + size]))
            else:
                self._on_datagram(datagram)


def _tap(kind: int, program: filters.Program, *, offloads: bool = False) -> socket.socket:
    tap = socket.socket(socket.AF_PACKET, kind, socket.htons(IPV4_FRAMES))
    filters.attach(tap, program)
    if offloads:
        tap.setsockopt(SOL_PACKET, PACKET_VNET_HDR, 1)
    return roomy(tap)


def _sender(protocol: int) -> socket.socket:
    sender = socket.socket(socket.AF_INET, socket.SOCK_RAW, protocol)
    filters.attach(sender, filters.NOTHING)
    sender.setblocking(False)
    return sender


def roomy(sock: socket.socket) -> socket.socket:
    try:
        sock.setsockopt(socket.SOL_SOCKET, SO_RCVBUFFORCE, BUFFER_BYTES)
    except PermissionError:  # A rootless engine.
        sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, BUFFER_BYTES)
    sock.setblocking(False)
    return sock


def _is_for_us(origin: tuple[str, int, int, int, bytes]) -> bool:
    device, _, recipient, *_ = origin
    return device != "lo" and recipient == socket.PACKET_HOST


def _send_from(sender: socket.socket, source: str, target: str, payload: bytes) -> None:
    origin = (socket.IPPROTO_IP, IP_PKTINFO, struct.pack("4x4s4x", socket.inet_aton(source)))
    with suppress(OSError):  # Datagrams may be lost.
        sender.sendmsg([payload], [origin], 0, (target, 0))
