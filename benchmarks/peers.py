"""Running the programs that envclone is measured beside."""

import os
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

HOST = "127.0.0.1"
START_SECONDS = 10
BODY = "the end"
NGINX_CONFIG = """
daemon off; master_process off; pid nginx.pid; events {{}}
http {{
  access_log off; keepalive_requests 1000000; keepalive_timeout 600;
  client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp; uwsgi_temp_path tmp; scgi_temp_path tmp;
  server {{ listen {host}:{port}; return 200 "{body}"; }}
}}
"""


def free_port() -> int:
    with socket.create_server((HOST, 0)) as sock:
        return int(sock.getsockname()[1])


def find(program: str) -> str:
    path = shutil.which(program, path=os.environ["PATH"] + os.pathsep + "/usr/sbin")
    if path is None:
        sys.exit(f"this benchmark needs {program}, which is not installed")
    return path


@contextmanager
def running(program: str, *arguments: str | Path) -> Iterator[None]:
    with subprocess.Popen([find(program), *arguments]) as process:
        try:
            yield
        finally:
            process.terminate()


def connect_when_ready(port: int) -> socket.socket:
    deadline = time.monotonic() + START_SECONDS
    while True:
        try:
            return socket.create_connection((HOST, port))
        except ConnectionRefusedError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.01)


def outcome(met: bool) -> str:
    return "met" if met else "missed"
