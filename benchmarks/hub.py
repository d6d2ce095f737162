"""The latency that the hub adds, beside HAProxy's. Run it as `python -m benchmarks.hub`.

One client sends one request at a time to nginx over a kept-alive connection. The paths take turns in short rounds, so
that a busy machine slows them all alike.
"""

import asyncio
import multiprocessing
import os
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from envclone.hub.hub import Hub, Route

HOST = "127.0.0.1"
ROUNDS = 60
REQUESTS_PER_ROUND = 200
START_SECONDS = 10
MAX_TCP_RATIO = 2
MAX_HTTP_MICROSECONDS = 1000

REQUEST = (
    b"GET /items/1?fields=all HTTP/1.1\r\nHost: stock\r\nUser-Agent: benchmark\r\nAccept: */*\r\n"
    b"Accept-Encoding: gzip, deflate\r\nConnection: keep-alive\r\n\r\n"
)
BODY = "the end"
NGINX_CONFIG = """
daemon off; master_process off; pid nginx.pid; events {{}}
http {{
  access_log off; keepalive_requests 1000000; keepalive_timeout 600;
  client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp; uwsgi_temp_path tmp; scgi_temp_path tmp;
  server {{ listen {host}:{port}; return 200 "{body}"; }}
}}
"""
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


def free_port() -> int:
    with socket.create_server((HOST, 0)) as sock:
        return int(sock.getsockname()[1])


@contextmanager
def running(program: str, *arguments: str | Path) -> Iterator[None]:
    path = shutil.which(program, path=os.environ["PATH"] + os.pathsep + "/usr/sbin")
    if path is None:
        sys.exit(f"this benchmark needs {program}, which is not installed")
    with subprocess.Popen([path, *arguments]) as process:
        try:
            yield
        finally:
            process.terminate()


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


def connect_when_ready(port: int) -> socket.socket:
    deadline = time.monotonic() + START_SECONDS
    while True:
        try:
            return socket.create_connection((HOST, port))
        except ConnectionRefusedError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.01)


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
        goal = f"   {goals[name][0]}: {'met' if goals[name][1] else 'missed'}" if name in goals else ""
        print(f"{name:<14}{value:>12.0f}{added[name]:>12.0f}{goal}")


if __name__ == "__main__":
    main()
