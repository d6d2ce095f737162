"""Keeps reviewed measurements, for the next training, and the agent's answers."""

import json
import os
from functools import partial
from pathlib import Path

from web import serve


async def append(collection, record):
    with Path(os.environ["DATA"], f"{collection}.jsonl").open("a") as file:
        print(json.dumps(record), file=file)
    return {"stored": True}


serve({f"POST /{collection}": partial(append, collection) for collection in ("feedback", "answers")})
