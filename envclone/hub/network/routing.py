"""Routes and policy rules of the hub's own network namespace, set through netlink."""

import fcntl
import os
import socket
import struct
from contextlib import suppress

NEW_ROUTE, NEW_RULE, DELETE_RULE = 24, 32, 33
REQUEST_WITH_ACK, CREATE = 0x5, 0x400
LOCAL_TABLE, LOOPBACK = 255, 1
STATIC, HOST_SCOPE, LOCAL_ROUTE = 4, 254, 2
LOOK_UP, BLACKHOLE = 1, 6
DESTINATION, DEVICE, PRIORITY, PROTOCOL, PORTS = 1, 4, 6, 22, 24
# Rules are tried from the lowest number. The kernel's own for the local table is at 0, before which nothing fits.
PASSED, NAMED_PORTS, OTHER_PORTS, WITHHELD, LOCAL = range(1, 6)
LAST_PORT = 65535
DELETE_ARP_ENTRY = 0x8953


class Routing:
    def __init__(self) -> None:
        self._socket = socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, socket.NETLINK_ROUTE)
        self._rule(NEW_RULE, LOOK_UP, LOCAL)
        self._rule(DELETE_RULE, LOOK_UP, 0)

    def claim(self, first: str, prefix_length: int) -> None:
        """Answer ARP and ping for a range. Its TCP and UDP are dropped, so that the kernel refuses nothing itself."""
        target = _attribute(DESTINATION, socket.inet_aton(first))
        for protocol in (socket.IPPROTO_TCP, socket.IPPROTO_UDP):
            self._rule(NEW_RULE, BLACKHOLE, WITHHELD, prefix_length, target + _attribute(PROTOCOL, bytes([protocol])))
        route = bytes([socket.AF_INET, prefix_length, 0, 0, LOCAL_TABLE, STATIC, HOST_SCOPE, LOCAL_ROUTE, 0, 0, 0, 0])
        self._ask(NEW_ROUTE, route + target + _attribute(DEVICE, struct.pack("I", LOOPBACK)))

    def let_through(self, address: str, port: int) -> None:
        """Leave one TCP port of a claimed range to the kernel, for good."""
        selectors = _attribute(DESTINATION, socket.inet_aton(address)) + _attribute(
            PROTOCOL, bytes([socket.IPPROTO_TCP])
        )
        if port == LAST_PORT:
            # No rule can name it. So let all ports through, behind a rule that withholds all that can be named.
            self._rule(NEW_RULE, BLACKHOLE, NAMED_PORTS, 32, selectors + _ports(1, LAST_PORT - 1))
            self._rule(NEW_RULE, LOOK_UP, OTHER_PORTS, 32, selectors)
        else:
            self._rule(NEW_RULE, LOOK_UP, PASSED, 32, selectors + _ports(port, port))

    def _rule(self, verb: int, action: int, priority: int, prefix_length: int = 0, selectors: bytes = b"") -> None:
        table = LOCAL_TABLE if action == LOOK_UP else 0
        head = bytes([socket.AF_INET, prefix_length, 0, 0, table, 0, 0, action, 0, 0, 0, 0])
        self._ask(verb, head + _attribute(PRIORITY, struct.pack("I", priority)) + selectors)

    def _ask(self, verb: int, body: bytes) -> None:
        flags = REQUEST_WITH_ACK | (0 if verb == DELETE_RULE else CREATE)
        self._socket.send(struct.pack("IHHII", 16 + len(body), verb, flags, 0, 0) + body)
        if error := -struct.unpack_from("i", self._socket.recv(4096), 16)[0]:
            raise OSError(error, os.strerror(error))


def forget_neighbour(address: str) -> None:
    """Ask ARP afresh about a container that has stopped or started.

    Otherwise a dial to one that has gone hangs, and one that is back is missed for a second, or longer with a new MAC.
    """
    request = struct.pack("HH4s60x", socket.AF_INET, 0, socket.inet_aton(address))
    with suppress(OSError), socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as any_socket:
        fcntl.ioctl(any_socket, DELETE_ARP_ENTRY, request)


def _ports(first: int, last: int) -> bytes:
    return _attribute(PORTS, struct.pack("HH", first, last))


def _attribute(kind: int, value: bytes) -> bytes:
    return struct.pack("HH", 4 + len(value), kind) + value + bytes(-len(value) % 4)
