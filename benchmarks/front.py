"""The one request of a cycle of the ten services."""

import json
from contextlib import closing
from http.client import HTTPConnection

FRONT, PORT = "front", 8000
# One hit, since no cycle may find the data of an earlier one.
CALL_TREE = {
    "catalog": {"pricing": {"rates": {}}},
    "cart": {"stock": {"cache": {"hits": 1}}},
    "orders": {"payments": {"ledger": {}}},
}


def ask_front(host_port: int) -> None:
    with closing(HTTPConnection("127.0.0.1", host_port, timeout=30)) as connection:
        connection.request("GET", "/")
        if (answer := json.load(connection.getresponse())) != CALL_TREE:
            raise RuntimeError(f"the front answered {answer}")
