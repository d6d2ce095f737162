"""A currency exchange: it takes orders, and quotes the bank's rate."""

import json
import os
import random
import time

import bank
from database import primary
from web import serve, setting


def patiently(action):
    """Try again, with growing pauses, for as long as a restart or a failover may take."""
    deadline, pause = time.monotonic() + setting("RETRY_SECONDS"), 0.1
    while True:
        try:
            return action()
        except OSError as error:
            if isinstance(error, PermissionError) or time.monotonic() >= deadline:
                raise
        time.sleep(random.uniform(pause / 2, pause))
        pause = min(2 * pause, 1)


def put_order(name, body):
    """The caller names the order, so it is safe for anyone to send it again."""

    def store():
        with primary() as redis:
            redis.call("SET", f"order:{name}", body.decode())
            return 1 + redis.call("WAIT", 1, setting("REPLICA_WAIT_MS"))

    return 201, {"id": name, "copies": patiently(store), "region": os.environ["REGION"]}


def get_order(name, body):
    def load():
        with primary() as redis:
            return redis.call("GET", f"order:{name}")

    order = patiently(load)
    return (200, json.loads(order)) if order else (404, {})


def get_quote(name, body):
    """A binding offer needs the rate of this moment."""
    return 200, patiently(bank.current_rate)


def get_rate(name, body):
    """For display, an old rate is better than none."""
    try:
        return 200, {**bank.current_rate(), "stale": False}
    except OSError:
        if bank.last_rate is None or not setting("SERVE_STALE_RATE"):
            raise
        return 200, {"rate": bank.last_rate, "stale": True}


serve(
    {("PUT", "orders"): put_order, ("GET", "orders"): get_order, ("GET", "quote"): get_quote, ("GET", "rate"): get_rate}
)
