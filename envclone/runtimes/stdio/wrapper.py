"""`wrapper.py NAME HOST PORT`: what an agent starts in place of its MCP server.

Each line of its input is one POST. One GET stays open as the pipe itself: the server lives as long as that does.
Whenever a connection breaks, this exits, since that is all that an agent can see of a broken pipe.
"""

from __future__ import annotations

import json
import os
import re
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from http.client import HTTPConnection, HTTPException, HTTPResponse
from queue import SimpleQueue
from typing import Any, NoReturn

PATH = "/mcp"
SESSION = "Mcp-Session-Id"
# Requests travel side by side, and none may overtake these.
HANDSHAKE = ("initialize", "notifications/initialized")
INTERNAL_ERROR = -32603
LAST_WORDS_SECONDS, LAST_REPLIES_SECONDS = 1.0, 10.0
TRACEPARENT = re.compile("[0-9a-f-]{55}")


class Wrapper:
    def __init__(self, name: str, host: str, port: int) -> None:
        self._name, self._host, self._port = name, host, port
        self._writing = threading.Lock()
        self._awaited: dict[str, threading.Thread] = {}
        self._session = ""

    def run(self) -> NoReturn:
        lines: SimpleQueue[bytes] = SimpleQueue()
        threading.Thread(target=self._read, args=(lines,), daemon=True).start()
        try:
            connection = HTTPConnection(self._host, self._port)
            connection.request("GET", PATH, headers={"Accept": "text/event-stream"})
            pipe = connection.getresponse()
            self._session = pipe.getheader(SESSION, "")
            if pipe.status != 200 or not self._session:
                self._end(f"did not start (HTTP {pipe.status})")
            threading.Thread(target=self._listen, args=(pipe,), daemon=True).start()
            for line in iter(lines.get, b""):
                if line.strip():
                    self._send(line.strip())
        except (OSError, HTTPException) as error:
            self._end(f"cannot be reached ({type(error).__name__})")
        self._await_replies(LAST_REPLIES_SECONDS)
        with self._writing:
            os._exit(0)

    def _read(self, lines: SimpleQueue[bytes]) -> NoReturn:
        """On its own thread, so that a start or a handshake that gets no answer does not outlive the agent."""
        with suppress(OSError):
            for line in sys.stdin.buffer:
                lines.put(line)
        lines.put(b"")
        time.sleep(LAST_REPLIES_SECONDS + LAST_WORDS_SECONDS)
        self._end("gave no answer before its input ended")

    def _send(self, line: bytes) -> None:
        message = _parsed(line)
        method, params = message.get("method"), _mapping(message.get("params"))
        headers = {"Accept": "application/json, text/event-stream", "Content-Type": "application/json"}
        if TRACEPARENT.fullmatch(parent := str(_mapping(params.get("_meta")).get("traceparent"))):
            headers["traceparent"] = parent
        connection = HTTPConnection(self._host, self._port)
        connection.request("POST", PATH, line, {**headers, SESSION: self._session})
        if method in HANDSHAKE:
            self._receive(connection, message)
            return
        thread = threading.Thread(target=self._receive, args=(connection, message), daemon=True)
        self._awaited = {key: other for key, other in self._awaited.items() if other.is_alive()}
        if method == "notifications/cancelled":
            self._awaited.pop(json.dumps(params.get("requestId")), None)
        thread.start()
        self._awaited[json.dumps(message["id"]) if _is_request(message) else thread.name] = thread

    def _receive(self, connection: HTTPConnection, message: dict[str, Any]) -> None:
        try:
            reply = connection.getresponse()
            if reply.status == 200 and reply.getheader("Content-Type", "").startswith("text/event-stream"):
                for data in _events(reply):
                    self._write(data)
                return
            body = reply.read()
        except (OSError, HTTPException) as error:
            self._end(f"broke off a call ({type(error).__name__})")
        finally:
            connection.close()
        if _is_request(message):
            self._write(body if reply.status < 300 else _refusal(message["id"], reply.status, body))

    def _listen(self, pipe: HTTPResponse) -> None:
        try:
            for data in _events(pipe):
                self._write(data)
            how = "has exited"
        except (OSError, HTTPException) as error:
            how = f"was cut off ({type(error).__name__})"
        self._await_replies(LAST_WORDS_SECONDS)
        self._end(how)

    def _await_replies(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        for thread in list(self._awaited.values()):
            thread.join(max(0.0, deadline - time.monotonic()))

    def _write(self, data: bytes) -> None:
        """What is not JSON goes out too, as it would from a server that prints it."""
        if line := data.strip().replace(b"\r", b" ").replace(b"\n", b" "):
            with self._writing:
                try:
                    sys.stdout.buffer.write(line + b"\n")
                    sys.stdout.buffer.flush()
                except OSError:
                    os._exit(0)

    def _end(self, how: str) -> NoReturn:
        self._writing.acquire(timeout=LAST_WORDS_SECONDS)
        try:
            print(f"envclone: the MCP server {self._name} {how}", file=sys.stderr, flush=True)
        finally:
            os._exit(1)


def _events(reply: HTTPResponse) -> Iterator[bytes]:
    """The data of each server-sent event. Unlike `readline`, `read1` tells a broken stream from an ended one."""
    data: list[bytes] = []
    rest = bytearray()
    while piece := reply.read1(1 << 16):
        rest += piece
        if b"\n" not in piece:
            continue
        *lines, rest = rest.split(b"\n")
        for line in lines:
            if line.startswith(b"data:"):
                data.append(bytes(line[5:].strip()))
            elif not line.strip():
                yield b" ".join(data)
                data = []


def _refusal(request_id: object, status: int, body: bytes) -> bytes:
    """A pipe has no status, so an HTTP error becomes a JSON-RPC one."""
    error = _mapping(_parsed(body).get("error"))
    if not (isinstance(error.get("code"), int) and isinstance(error.get("message"), str)):
        error = {"code": INTERNAL_ERROR, "message": f"The server failed ({status})"}
    return json.dumps({"jsonrpc": "2.0", "id": request_id, "error": error}).encode()


def _is_request(message: dict[str, Any]) -> bool:
    return "method" in message and "id" in message


def _parsed(text: bytes) -> dict[str, Any]:
    try:
        return _mapping(json.loads(text))
    except (ValueError, RecursionError):
        return {}


def _mapping(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    Wrapper(sys.argv[1], sys.argv[2], int(sys.argv[3])).run()
