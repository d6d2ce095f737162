"""Whole trials in which some requests cross an http edge where the hub cannot read them."""

import sys

import pytest

# It serves whatever it is sent, as a port with both plain HTTP and TLS does.
SERVER = """
import os, socketserver

class Handler(socketserver.BaseRequestHandler):
    def handle(self):
        while data := self.request.recv(4096):
            switched = b"HTTP/1.1 101 Switching Protocols\\r\\nConnection: Upgrade\\r\\nUpgrade: websocket\\r\\n\\r\\n"
            self.request.sendall(switched if b"Upgrade" in data else data)

socketserver.ThreadingTCPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
"""
CLIENT = """
import os, socket, sys

def say(*messages):
    with socket.create_connection((os.environ["ENVCLONE_WEB_API_HOST"], os.environ["ENVCLONE_WEB_API_PORT"])) as web:
        for message in messages:
            web.sendall(message)
            assert web.recv(4096)

say(b"GET /faulted HTTP/1.1\\r\\nHost: web\\r\\n\\r\\n")
upgrade = b"GET / HTTP/1.1\\r\\nHost: web\\r\\nConnection: Upgrade\\r\\nUpgrade: websocket\\r\\n\\r\\n"
say(b"\\x16\\x03\\x01" if sys.argv[1] == "TLS" else upgrade, *[b"\\x17\\x03\\x03"] * 5)
"""


@pytest.mark.parametrize(
    ("beside", "expect", "verdict", "words"),
    [
        ("TLS", "calls(workload -> web) < 3", "inconclusive", "declare the port with `protocol: tcp`"),
        pytest.param("TLS", "exit == 0", "inconclusive", "missed the requests on 1 connection", marks=pytest.mark.soak),
        pytest.param(
            "a WebSocket", "calls(workload -> web) < 3", "held", "such as a WebSocket", marks=pytest.mark.soak
        ),
    ],
)
def test_tls_leaves_a_trial_undecided_and_a_websocket_does_not(project, beside, expect, verdict, words):
    project.write("client.py", CLIENT)
    project.contract(
        "web", run={"command": [sys.executable, "-S", "-c", SERVER]}, provides={"api": {"protocol": "http"}}
    )
    result = project.trial(
        workload={"command": [sys.executable, "-S", "client.py", beside]},
        faults=[{"kind": "error", "target": "workload -> web", "match": {"path": "/faulted"}}],
        expect=[expect],
    )
    assert (result.verdict, result.faults[0].fired) == (verdict, 1), result.reason
    assert words in " ".join([result.reason, *result.warnings])
