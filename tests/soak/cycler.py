"""A long-lived user of the Python API. Each line of input is an order, and each line of output its outcome."""

import gc
import json
import sys
import urllib.request
import warnings
from contextlib import suppress
from http.client import HTTPException

import envclone


def call(url):
    with suppress(OSError, HTTPException), urllib.request.urlopen(url, timeout=0.1) as reply:
        reply.read()


def carry_out(runtime, fault):
    """With no fault, a trial."""
    project = envclone.Project.load(runtime)
    if fault is None:
        result = project.trial("experiments/it.yaml")
        return {"id": result.id, "verdict": result.verdict}
    kind, target, settings = fault
    with project.clone() as clone, clone.fault(kind, target, **settings):
        call(clone.url("web"))
    return {}


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)
    for line in sys.stdin:
        try:
            outcome = carry_out(*json.loads(line))
        except envclone.CloneError as error:
            outcome = {"error": str(error)}
        gc.collect()
        print(json.dumps(outcome), flush=True)
