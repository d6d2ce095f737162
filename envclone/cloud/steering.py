"""The keeper's orders to the embedded emulator: save, load and empty its state."""

import json
from contextlib import closing
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from typing import Any

from envclone.cloud.emulator import KEY_FILE, KEY_HEADER, ORDERS_PATH
from envclone.runtimes.protocol import Address, StartError

ANSWER_SECONDS = 600


def give_order(address: Address, own_folder: Path, verb: str, **arguments: object) -> Any:
    """Blocks. Raises StartError, in words that continue its name."""
    try:
        key = (own_folder / KEY_FILE).read_text()
        with closing(HTTPConnection(*address, timeout=ANSWER_SECONDS)) as connection:
            connection.request("POST", ORDERS_PATH + verb, json.dumps(arguments), {KEY_HEADER: key})
            answer = json.loads(connection.getresponse().read())
    except (OSError, HTTPException, ValueError) as error:
        raise StartError(f"did not answer an order to {verb} its state: {error}") from None
    if "error" in answer:
        raise StartError(f"could not {verb} its state: {answer['error']}")
    return answer["result"]
