"""A real emulator, started as a clone starts it, and a relay that stands where the hub would."""

import contextlib
import http.client
import os
import socket
import socketserver
import subprocess
import threading
import time
from dataclasses import dataclass
from pathlib import Path

from envclone.cloud.embedded import READY_PATH, emulator_command, emulator_environment
from envclone.graph.plan import ResourcePlan
from envclone.model.errors import Location

LOCATION = Location("contracts/app.yaml", 7)
QUEUE, TOPIC, BUCKET = "sqs:queue", "sns:topic", "s3:bucket"
TABLE, SECRET, PARAMETER = "dynamodb:table", "secretsmanager:secret", "ssm:parameter"


def resource(kind, name, **settings):
    return ResourcePlan(f"app.{name}", kind, name, LOCATION, **settings)


def write(path, content):
    """Write text, bytes, or a folder given as a mapping."""
    if isinstance(content, dict):
        path.mkdir(parents=True)
        for name, part in content.items():
            write(path / name, part)
    else:
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


@dataclass(frozen=True)
class Emulator:
    pid: int
    port: int
    folder: Path


def is_ready(port):
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=5)) as connection:
        try:
            connection.request("GET", READY_PATH)
            return connection.getresponse().status == 200
        except OSError:
            return False


@contextlib.contextmanager
def running_emulator(folder):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    environment = emulator_environment(port, folder, f"http://127.0.0.1:{port}")
    environment |= {"PATH": os.defpath, "HOME": str(folder), "TMPDIR": str(folder)}
    with subprocess.Popen(emulator_command(), cwd=folder, env=environment) as process:
        try:
            deadline = time.monotonic() + 60
            while not is_ready(port):
                assert process.poll() is None, "the emulator died"
                assert time.monotonic() < deadline, "the emulator never became ready"
                time.sleep(0.02)
            yield Emulator(process.pid, port, folder)
        finally:
            process.kill()


def copy_until_closed(source, sink):
    with contextlib.suppress(OSError):
        while data := source.recv(65536):
            sink.sendall(data)
        sink.shutdown(socket.SHUT_WR)


@contextlib.contextmanager
def relay_to(port, at=0):
    class Relay(socketserver.BaseRequestHandler):
        def handle(self):
            with socket.create_connection(("127.0.0.1", port)) as upstream:
                for end in (upstream, self.request):
                    end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                threading.Thread(target=copy_until_closed, args=(self.request, upstream), daemon=True).start()
                copy_until_closed(upstream, self.request)

    class Server(socketserver.ThreadingTCPServer):
        daemon_threads = allow_reuse_address = True
        request_queue_size = 64

    with Server(("127.0.0.1", at), Relay) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_address[1]}"
        finally:
            server.shutdown()
