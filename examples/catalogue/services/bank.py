"""The bank's exchange rate, through the egress proxy."""

import json
import os
import socket
import time
from contextlib import closing
from http.client import HTTPConnection, HTTPException
from urllib.parse import urlsplit

from web import setting

EGRESS = urlsplit(os.environ["EGRESS_URL"])
KEYS = os.environ["EGRESS_KEYS"].split()
last_rate = None
last_address = None
quiet_until = 0.0


def egress_address():
    global last_address
    try:
        last_address = socket.gethostbyname(EGRESS.hostname)
    except socket.gaierror:
        if last_address is None or not setting("REMEMBER_ADDRESSES"):
            raise
    return last_address


def ask(key):
    with closing(HTTPConnection(egress_address(), EGRESS.port, timeout=5)) as connection:
        try:
            connection.request("GET", "/rates/EUR-USD", headers={"X-Egress-Key": key})
            reply = connection.getresponse()
            return reply, reply.read()
        except HTTPException as error:
            raise ConnectionError("the reply was cut short") from error


def current_rate():
    """The rate, and which of the keys was accepted."""
    global last_rate, quiet_until
    if time.monotonic() < quiet_until:
        raise ConnectionError("the bank asked for a pause")
    key, (reply, body) = "first", ask(KEYS[0])
    if reply.status == 401 and setting("TRY_SECOND_KEY"):
        key, (reply, body) = "second", ask(KEYS[1])
    if reply.status == 401:
        raise PermissionError("the egress proxy refused the key")
    if reply.status == 429 and setting("OBEY_RETRY_AFTER"):
        quiet_until = time.monotonic() + int(reply.headers.get("Retry-After", 1))
    if reply.status != 200:
        raise ConnectionError(f"the egress proxy answered {reply.status}")
    last_rate = json.loads(body)["rate"]
    return {"rate": last_rate, "key": key}
