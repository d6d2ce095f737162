"""Runs in a container, as a caller or a callee. Each line of input names a function here, with its arguments."""

import errno
import json
import socket
import struct
import sys
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

PATIENCE = 20
TCP_INFO_TOTAL_RETRANSMITS = 100
UDP_SEGMENT = 103
NAME = sys.argv[1]
listeners, kept, accepted = {}, {}, Counter()


def serve(port, host="", greeting=None):
    """Greet each connection with our name, and then echo it. After any other greeting, wait for a request and close."""
    listener = listeners[port] = socket.create_server((host, port), backlog=1024)

    def talk(connection):
        with connection, suppress(OSError):
            connection.sendall((greeting or f"{NAME}\n").encode())
            while data := connection.recv(65536):
                if greeting:
                    return
                connection.sendall(data)

    def accept():
        with suppress(OSError):
            while True:
                connection, _ = listener.accept()
                accepted[port] += 1
                threading.Thread(target=talk, args=(connection,), daemon=True).start()

    threading.Thread(target=accept, daemon=True).start()


def stop_serving(port):
    listeners[port].shutdown(socket.SHUT_RDWR)
    listeners.pop(port).close()


def connections(port):
    return accepted[port]


def connect(host, port, key):
    """A SYN that had to be sent again cost the caller a second, so it is a failure."""
    connection = kept[key] = socket.create_connection((host, port), PATIENCE)
    info = connection.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, 104)
    return "late" if struct.unpack_from("I", info, TCP_INFO_TOTAL_RETRANSMITS)[0] else "connected"


def say(key, text):
    kept[key].sendall(text.encode())
    return kept[key].recv(1024).decode().strip()


def call(host, port):
    """The callee's greeting."""
    key = object()
    try:
        return say(key, "") if connect(host, port, key) == "connected" else "late"
    finally:
        if key in kept:
            kept.pop(key).close()


def call_at_once(host, port, times):
    with ThreadPoolExecutor(times) as pool:
        return Counter(pool.map(lambda _: outcome(call, host, port), range(times)))


def echo_to_the_end(host, port, size):
    """How many bytes come back, after our side has been closed."""
    with socket.create_connection((host, port), PATIENCE) as connection:
        threading.Thread(target=lambda: (connection.sendall(bytes(size)), connection.shutdown(socket.SHUT_WR))).start()
        return sum(map(len, iter(lambda: connection.recv(65536), b"")))


def serve_udp(port):
    server = socket.socket(type=socket.SOCK_DGRAM)
    server.bind(("", port))

    def answer():
        while True:
            data, sender = server.recvfrom(65535)
            server.sendto(f"{NAME} ".encode() + data, sender)

    threading.Thread(target=answer, daemon=True).start()


def send(key, host, port, texts, segment_size=0):
    """The socket is connected, so it takes replies only from the address that it sends to."""
    if key not in kept:
        kept[key] = socket.socket(type=socket.SOCK_DGRAM)
        kept[key].settimeout(PATIENCE)
        kept[key].connect((host, port))
    if segment_size:
        kept[key].setsockopt(socket.IPPROTO_UDP, UDP_SEGMENT, segment_size)
    for text in texts:
        kept[key].send(text.encode("latin-1"))


def receive(key, count=1):
    return [kept[key].recv(65535).decode("latin-1") for _ in range(count)]


def send_from_many(host, port, count):
    """One datagram from each of that many sockets, and how many were answered."""
    keys = [object() for _ in range(count)]
    replies = []
    for key in keys:
        send(key, host, port, ["x"])
        replies += receive(key)
    for key in keys:
        kept.pop(key).close()
    return len(replies)


def look_up(name):
    return sorted({found[4][0] for found in socket.getaddrinfo(name, None)})


def name_of(address):
    return socket.gethostbyaddr(address)[0]


def dns_over_tcp(server, queries):
    with socket.create_connection((server, 53), PATIENCE) as connection, connection.makefile("rb") as stream:
        connection.sendall(b"".join((len(query) // 2).to_bytes(2, "big") + bytes.fromhex(query) for query in queries))
        return [stream.read(int.from_bytes(stream.read(2), "big")).hex() for _ in queries]


def outcome(function, *arguments):
    try:
        return function(*arguments)
    except socket.gaierror:
        return "no such name"
    except OSError as error:
        return errno.errorcode.get(error.errno, repr(error))


for line in sys.stdin:
    function, arguments = json.loads(line)
    print(json.dumps(outcome(globals()[function], *arguments)), flush=True)
