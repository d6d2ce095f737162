"""Just enough of a Redis client to find the primary and talk to it."""

import os
import socket
from contextlib import ExitStack, contextmanager
from urllib.parse import urlsplit


class Redis:
    def __init__(self, stream):
        self.stream = stream

    def call(self, *words):
        parts = [str(word).encode() for word in words]
        self.stream.write(b"*%d\r\n" % len(parts) + b"".join(b"$%d\r\n%s\r\n" % (len(part), part) for part in parts))
        self.stream.flush()
        return self.read()

    def read(self):
        line = self.stream.readline().decode().rstrip()
        match line[:1], line[1:]:
            case "+", text:
                return text
            case ":", number:
                return int(number)
            case "$", "-1":
                return None
            case "$", size:
                return self.stream.read(int(size) + 2)[:-2].decode()
            case "*", count:
                return [self.read() for _ in range(int(count))]
        raise ConnectionError(line or "Redis closed the connection")


@contextmanager
def connect(url):
    address = urlsplit(url)
    with socket.create_connection((address.hostname, address.port), 5) as link, link.makefile("rwb") as stream:
        yield Redis(stream)


@contextmanager
def primary():
    """Sentinel's address for a server need not be ours, so the primary is recognised by its run id."""
    with connect(os.environ["SENTINEL_URL"]) as sentinel:
        facts = sentinel.call("SENTINEL", "MASTER", "main")
    wanted = f"run_id:{facts[facts.index('runid') + 1]}"
    problems = []
    for url in os.environ["DATABASES"].split():
        with ExitStack() as stack:
            try:
                redis = stack.enter_context(connect(url))
                redis.call("AUTH", os.environ["DATABASE_PASSWORD"])
                is_primary = wanted in redis.call("INFO", "server").split()
            except OSError as error:
                problems.append(str(error))
                continue
            if is_primary:
                yield redis
                return
    raise ConnectionError("; ".join(["no primary", *problems]))
