"""A stdio server that needs no library, and so starts at once, also in a container. Each method does one odd thing."""

import json
import os
import signal
import sys
import time


def say(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


held = []
for line in sys.stdin:
    asked = json.loads(line)
    method = asked["method"]
    if method == "exit":
        sys.exit("it gave up")
    if method == "hold":
        held.append(asked["id"])
        say(method="holding")
    elif "id" in asked:
        if method == "babble":
            print("not JSON")
        if method == "release":
            say(id=held.pop(), result={})
        if method == "linger":
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
        about = {"pid": os.getpid(), "arguments": sys.argv[1:], "port": os.environ.get("PORT")}
        say(id=asked["id"], result={"params": asked.get("params"), **about})
        if method == "announce":
            say(method="notifications/tools/list_changed")
        if method == "linger":
            time.sleep(170)
