"""`host.py ADDRESS PORT COMMAND...`: the service behind a `stdio` product. It runs COMMAND once for each wrapper."""

from __future__ import annotations

import json
import os
import shutil
import signal
import socket
import socketserver
import subprocess
import sys
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from queue import SimpleQueue
from typing import Any, NoReturn, Optional

SESSION = "Mcp-Session-Id"
GRACE_SECONDS = 2.0
MOST_SERVERS = 200
Outlet = SimpleQueue[Optional[tuple[bytes, bool]]]
"""The server's lines for one reply, each with whether it is the last. None when the server has gone."""


class Session:
    def __init__(self, command: list[str]) -> None:
        pipe = subprocess.PIPE
        self._process = subprocess.Popen(command, stdin=pipe, stdout=pipe, start_new_session=True)
        self.unasked: Outlet = SimpleQueue()
        self._calls: dict[str, tuple[Outlet, object]] = {}
        """By the request's id, with its progress token."""
        self._lock, self._writing = threading.Lock(), threading.Lock()
        self._has_gone = self._is_ending = False
        threading.Thread(target=self._read, daemon=True).start()

    def send(self, line: bytes) -> Outlet | None:
        """Returns where the answer to a request will come."""
        message, outlet = _parsed(line), None
        params = _mapping(message.get("params"))
        with self._lock:
            if self._has_gone:
                raise BrokenPipeError
            if "method" in message and "id" in message:
                self._release(message["id"])
                outlet = Outlet()
                self._calls[json.dumps(message["id"])] = outlet, _mapping(params.get("_meta")).get("progressToken")
            elif message.get("method") == "notifications/cancelled":
                self._release(params.get("requestId"))
        assert self._process.stdin
        with self._writing:
            self._process.stdin.write(line.replace(b"\r", b" ").replace(b"\n", b" ") + b"\n")
            self._process.stdin.flush()
        return outlet

    def end(self) -> None:
        """As a client ends a server: by closing its input, and then by signals."""
        self._is_ending = True
        if self._process.stdin and self._writing.acquire(timeout=GRACE_SECONDS):
            with suppress(OSError):
                self._process.stdin.close()
            self._writing.release()
        for number in (signal.SIGTERM, signal.SIGKILL):
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(GRACE_SECONDS)
            with suppress(OSError):
                os.killpg(self._process.pid, number)
        with suppress(subprocess.TimeoutExpired):  # Or one that had to be killed stays as a zombie.
            self._process.wait(GRACE_SECONDS)

    def _release(self, request_id: object) -> None:
        """No answer will come for it."""
        if call := self._calls.pop(json.dumps(request_id), None):
            call[0].put((b"", True))

    def _read(self) -> None:
        assert self._process.stdout
        with self._process.stdout as lines:
            for line in lines:
                if line.strip():
                    self._route(line.strip().replace(b"\r", b" "))
        with self._lock:
            self._has_gone = True
            for outlet in (self.unasked, *(outlet for outlet, _ in self._calls.values())):
                outlet.put(None)
        if not self._is_ending:
            print(f"envclone: the server ended by itself, with code {self._process.wait()}", flush=True)

    def _route(self, line: bytes) -> None:
        """What belongs to a call goes in its reply, so that it keeps its order and meets the same faults."""
        message = _parsed(line)
        token = _mapping(message.get("params")).get("progressToken")
        with self._lock:
            if "id" in message and "method" not in message:
                call = self._calls.pop(json.dumps(message["id"]), None)
                (call[0] if call else self.unasked).put((line, call is not None))
                return
            outlets = [outlet for outlet, own in self._calls.values() if token is None or own == token]
            (outlets[0] if len(outlets) == 1 and message else self.unasked).put((line, False))


class Host(socketserver.ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True
    request_queue_size = socket.SOMAXCONN

    def __init__(self, address: tuple[str, int], command: list[str]) -> None:
        super().__init__(address, Handler)
        self.command = command
        self.sessions: dict[str, Session] = {}

    def stop(self, *_: object) -> NoReturn:
        endings = [threading.Thread(target=session.end) for session in list(self.sessions.values())]
        for thread in endings:
            thread.start()
        for thread in endings:
            thread.join()
        os._exit(0)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Host

    def handle(self) -> None:
        with suppress(OSError, ValueError):  # The wrapper has gone, or the server has. Closing tells the other.
            super().handle()

    def log_message(self, format: str, *args: Any) -> None:
        """The log is for what the server says."""

    def do_GET(self) -> None:
        sessions, name = self.server.sessions, os.urandom(16).hex()
        if self.path != "/mcp" or self.headers["Accept"] != "text/event-stream":
            return self._refuse()
        try:
            if len(sessions) >= MOST_SERVERS:
                raise OSError(f"{MOST_SERVERS} are running, which is the limit")
            session = sessions[name] = Session(self.server.command)
        except OSError as error:
            print(f"envclone: the server could not start: {error}", flush=True)
            return self._whole(503, b"")
        self.close_connection = True
        try:
            self._head(200, {"Content-Type": "text/event-stream", "Transfer-Encoding": "chunked", SESSION: name})
            threading.Thread(target=self._await_hang_up, args=(session.unasked,), daemon=True).start()
            while item := session.unasked.get():
                self._event(item[0])
            self.wfile.write(b"0\r\n\r\n")
        finally:
            session.end()
            del sessions[name]
        return None

    def do_POST(self) -> None:
        body = self._body()
        if (session := self.server.sessions.get(self.headers.get(SESSION, ""))) is None:
            return self._refuse()
        if (outlet := session.send(body)) is None:
            return self._whole(202, b"")
        if (item := outlet.get()) and item[1]:
            return self._whole(200 if item[0] else 202, item[0])
        if item:
            self._head(200, {"Content-Type": "text/event-stream", "Transfer-Encoding": "chunked"})
        while item:
            self._event(item[0])
            if item[1]:
                self.wfile.write(b"0\r\n\r\n")
                return None
            item = outlet.get()
        raise BrokenPipeError

    def _body(self) -> bytes:
        if "chunked" not in self.headers.get("Transfer-Encoding", ""):
            size = int(self.headers.get("Content-Length", 0))
            if len(body := self.rfile.read(size)) < size:
                raise BrokenPipeError
            return body
        pieces = []
        while size := int(self.rfile.readline(), 16):
            pieces.append(self.rfile.read(size + 2)[:-2])
        self.rfile.readline()
        return b"".join(pieces)

    def _await_hang_up(self, outlet: Outlet) -> None:
        with suppress(OSError):
            self.connection.recv(1)
        outlet.put(None)

    def _refuse(self) -> None:
        self._whole(400, b'{"error": "envclone: this port is only for the command of a stdio product"}')

    def _head(self, status: int, headers: dict[str, str]) -> None:
        self.send_response_only(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def _whole(self, status: int, body: bytes) -> None:
        self._head(status, {"Content-Length": str(len(body))} | ({"Content-Type": "application/json"} if body else {}))
        self.wfile.write(body)

    def _event(self, line: bytes) -> None:
        if line:
            event = b"event: message\ndata: %b\n\n" % line
            self.wfile.write(b"%x\r\n%b\r\n" % (len(event), event))


def _parsed(text: bytes) -> dict[str, Any]:
    try:
        return _mapping(json.loads(text))
    except (ValueError, RecursionError):
        return {}


def _mapping(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def main(address: str, port: str, *command: str) -> None:
    if not command:
        sys.exit("envclone: it has no command; give the MCP server's in run.command")
    program = command[0]
    if not shutil.which(program):
        if program not in ("python", "python3"):
            sys.exit(f"envclone: there is no program {program!r}{'' if '/' in program else ' on PATH'}")
        program = sys.executable
    host = Host((address, int(port)), [program, *command[1:]])
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, host.stop)
    host.serve_forever()


if __name__ == "__main__":
    main(*sys.argv[1:])
