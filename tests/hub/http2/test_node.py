"""Node's client and server see the same through the hub as without it."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from benchmarks.peers import running
from tests.hub.rig import PATIENCE, accepts_connections, eventually, free_port

ENDS = Path(__file__).with_name("node_ends.js")


def scenarios(url):
    return json.loads(subprocess.check_output(["node", ENDS, "call", url], timeout=2 * PATIENCE))


@pytest.mark.skipif(not shutil.which("node"), reason="needs node")
def test_padding_continuations_settings_and_goaway_pass_between_nodes_ends(rig):
    address = ("127.0.0.1", free_port())
    with running("node", ENDS, "serve", str(address[1])):
        assert eventually(lambda: accepts_connections(address))
        direct = scenarios("http://{}:{}".format(*address))
        assert [event for event, _ in direct["padded frames"][:3]] == ["headers", "response", "trailers"]
        assert scenarios(rig.url(address)) == direct
        assert eventually(lambda: rig.open_links() == 0)
