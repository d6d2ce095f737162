"""A service for tests that computes, holds memory and keeps files as it is asked. Like agent.py, it runs anywhere."""

import errno
import json
import os
import signal
import sqlite3
import sys
import time
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from socketserver import TCPServer

LIFE = os.urandom(4).hex()
HELD = []


def about():
    return {"env": dict(os.environ), "life": LIFE, "pid": os.getpid(), "first write": FIRST_WRITE}


def spin(seconds):
    """The share of a core that it got."""
    began, used = time.monotonic(), time.thread_time()
    while time.thread_time() - used < seconds:
        pass
    return seconds / (time.monotonic() - began)


def hold(megabytes):
    HELD.append(b"x" * (megabytes << 20))
    return len(HELD)


def file(name):
    return Path(os.environ["DATA"], name)


def read(name):
    return file(name).read_bytes().hex()


def write(name, text="x", mode="w"):
    try:
        file(name).parent.mkdir(exist_ok=True)
        with file(name).open(mode) as opened:
            opened.write(text)
    except OSError as error:
        return errno.errorcode[error.errno]
    return "written"


def sql(statement):
    with closing(sqlite3.connect(file("db"))) as connection, connection:
        return connection.execute(statement).fetchall()


def say(text):
    print(text, flush=True)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        arguments = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        try:
            reply = globals()[self.path[1:] or "about"](**arguments)
        except (OSError, sqlite3.Error) as error:
            reply = str(error)
        key = self.headers.get("X-Key")
        self.send_response(200 if key in (None, os.environ.get("KEY")) else 401)
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    do_POST = do_GET

    def log_message(self, *arguments):
        pass


class Server(ThreadingHTTPServer):
    server_bind = TCPServer.server_bind  # Without the reverse look-up, which can stall.


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: os._exit(0))
    time.sleep(0.2)
    FIRST_WRITE = write("starts", mode="a")
    Server((sys.argv[1], int(sys.argv[2])), Handler).serve_forever()
