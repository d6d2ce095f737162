"""The latency that the hub adds, beside HAProxy's.

One client sends one request at a time to nginx over a kept-alive connection. The paths take turns in short rounds, so
that a busy machine slows them all alike.
"""

import asyncio
import multiprocessing
import socket
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks import grpc_calls
from benchmarks.peers import BODY, HOST, NGINX_CONFIG, connect_when_ready, free_port, outcome, running
from envclone.hub.hub import Hub, Route

ROUNDS = 60
REQUESTS_PER_ROUND = 200
MAX_TCP_RATIO = 2
MAX_HTTP_MICROSECONDS = 1000

REQUEST = (
    b"GET /items/1?fields=all HTTP/1.1\r\nHost: stock\r\nUser-Agent: benchmark\r\nAccept: */*\r\n"
    b"Accept-Encoding: gzip, deflate\r\nConnection: keep-alive\r\n\r\n"
)
HAPROXY_CONFIG = """
global
  maxconn 100
  nbthread 1
listen relay
  mode tcp
  timeout connect 10s
  timeout client 10m
  timeout server 10m
  bind {host}:{port}
  server nginx {host}:{nginx_port}
"""


def serve_hub(listeners: dict[str, socket.socket], nginx_port: int) -> None:
    async def serve() -> None:
        hub = Hub()
        hub.set_backends("nginx.api", [(HOST, nginx_port)])
        for protocol, sock in listeners.items():
            await hub.listen(Route("benchmark", "nginx.api", protocol), sock)
        await asyncio.Event().wait()

    asyncio.run(serve())


@contextmanager
def running_hub(nginx_port: int) -> Iterator[dict[str, int]]:
    with socket.create_server((HOST, 0)) as tcp, socket.create_server((HOST, 0)) as http:
        listeners = {"tcp": tcp, "http": http}
        process = multiprocessing.get_context("spawn").Process(target=serve_hub, args=(listeners, nginx_port))
        process.start()
        try:
            yield {protocol: sock.getsockname()[1] for protocol, sock in listeners.items()}
        finally:
            process.terminate()
            process.join()


def round_trip_microseconds(sock: socket.socket) -> float:
    start = time.perf_counter()
    sock.sendall(REQUEST)
    reply = b""
    while not reply.endswith(BODY.encode()):
        if not (piece := sock.recv(4096)):
            raise ConnectionError(f"the connection closed after {reply!r}")
        reply += piece
    return (time.perf_counter() - start) * 1e6


def measure() -> dict[str, float]:
    """Return the median round trip of each path."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory()))
        nginx_port = free_port()
        (folder / "nginx.conf").write_text(NGINX_CONFIG.format(host=HOST, port=nginx_port, body=BODY))
        stack.enter_context(running("nginx", "-p", folder, "-c", "nginx.conf", "-e", "stderr"))
        paths = {"direct": stack.enter_context(connect_when_ready(nginx_port))}

        haproxy_port = free_port()
        (folder / "haproxy.cfg").write_text(HAPROXY_CONFIG.format(host=HOST, port=haproxy_port, nginx_port=nginx_port))
        stack.enter_context(running("haproxy", "-db", "-f", folder / "haproxy.cfg"))
        paths["HAProxy, tcp"] = stack.enter_context(connect_when_ready(haproxy_port))

        for protocol, port in stack.enter_context(running_hub(nginx_port)).items():
            paths[f"hub, {protocol}"] = stack.enter_context(connect_when_ready(port))

        samples: dict[str, list[float]] = {name: [] for name in paths}
        for _ in range(ROUNDS):
            for name, sock in paths.items():
                samples[name] += [round_trip_microseconds(sock) for _ in range(REQUESTS_PER_ROUND)]
        return {name: median(times) for name, times in samples.items()}


def main() -> None:
    medians = measure()
    added = {name: value - medians["direct"] for name, value in medians.items()}
    ratio = added["hub, tcp"] / added["HAProxy, tcp"]
    goals = {
        "hub, tcp": (f"at most {MAX_TCP_RATIO}x HAProxy (is {ratio:.2f}x)", ratio <= MAX_TCP_RATIO),
        "hub, http": (f"under {MAX_HTTP_MICROSECONDS} µs", added["hub, http"] < MAX_HTTP_MICROSECONDS),
    }
    print(f"{'path to nginx':<14}{'median, µs':>12}{'added, µs':>12}   goal")
    for name, value in medians.items():
        goal = f"   {goals[name][0]}: {outcome(goals[name][1])}" if name in goals else ""
        print(f"{name:<14}{value:>12.0f}{added[name]:>12.0f}{goal}")
    print("path to grpcio")
    medians = grpc_calls.measure(running_hub)
    for name, value in medians.items():
        more = value - medians["direct"]
        goal = f"   under {MAX_HTTP_MICROSECONDS} µs: {outcome(more < MAX_HTTP_MICROSECONDS)}" if "grpc" in name else ""
        print(f"{name:<14}{value:>12.0f}{more:>12.0f}{goal}")
