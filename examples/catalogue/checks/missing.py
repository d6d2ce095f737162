"""Usage: missing.py URL. Prints how many of the ids that were acknowledged are not found at URL/ID."""

import json
import os
import sys
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

client = build_opener(ProxyHandler({}))


def is_missing(name):
    try:
        client.open(f"{sys.argv[1]}/{name}", timeout=30).close()
    except HTTPError as error:
        if error.code != 404:
            raise
        return True
    return False


passes = map(json.loads, Path(os.environ["ENVCLONE_RESULTS"]).read_text().splitlines())
acknowledged = {each["saved"]["id"] for each in passes if each["ok"]}
if not acknowledged:
    sys.exit("nothing was acknowledged, so there is nothing to look for")
print(sum(map(is_missing, acknowledged)))
