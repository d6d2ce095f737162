"""explore on a real system that has a fallback, and replicas."""

import pytest

EDGES = ("front -> main", "front -> spare")
FRONT = """
import os, urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

send = urllib.request.build_opener(urllib.request.ProxyHandler({})).open


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(self.status() if self.path == "/buy" else 200)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def status(self):
        for url in (os.environ["MAIN_URL"], os.environ["SPARE_URL"]):
            try:
                return send(url, timeout=30).status
            except OSError:
                pass
        return 502


ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
"""


@pytest.mark.soak
@pytest.mark.timeout(900)
def test_a_fallback_is_found_and_broken_with_what_it_stands_in_for(project):
    project.service("main", run={"replicas": 2})
    project.service("spare")
    project.service("front", consumes={"main.api": {"env": "MAIN_URL"}, "spare.api": {"env": "SPARE_URL"}})
    project.write("front/service.py", FRONT)
    file = project.experiment(workload={"target": "front.api", "count": 4, "rate": "20/s", "request": {"path": "/buy"}})
    # Only the green faults are left, so that the search ends by itself in a few trials.
    project.write("envclone.yaml", {"policy": {"approve": ["yellow", "red"]}})
    report = project.json("explore", file, "--budget", "1h", code=1)
    (failure,) = (each for each in report["failures"] if {f["target"] for f in each["faults"]} == set(EDGES))
    assert failure["faults"] == [{"kind": "throttle", "target": edge, "first": 1} for edge in EDGES]
    states = {cell["target"]: cell["state"] for cell in report["map"] if cell["kind"] in ("throttle", "restart")}
    expected = dict.fromkeys(("front -> main", "main/1", "main", "spare"), "survived") | {"front -> spare": "untried"}
    assert states.items() >= expected.items()
    assert len({(cell["target"], cell["kind"]) for cell in report["map"]}) == len(report["map"])
    project.run(*failure["rerun"].split()[1:], code=1)
