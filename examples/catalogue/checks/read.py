"""Usage: read.py PATH FIELD. Prints that field of what the front answers now, or why there is no answer."""

import json
import os
import sys
from urllib.request import ProxyHandler, build_opener

path, field = sys.argv[1:]
try:
    with build_opener(ProxyHandler({})).open(os.environ["ENVCLONE_FRONT_WEB_URL"] + path, timeout=30) as reply:
        print(json.dumps(json.load(reply)[field]).strip('"'))
except OSError as error:
    print(error)
