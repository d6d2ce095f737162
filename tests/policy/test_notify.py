import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.policy.rig import RED, clear, planned, refusal, set_policy


@pytest.fixture
def webhook(monkeypatch):
    """The first part of its path says how it answers."""
    received, ended = [], threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            received.append(
                (self.headers["Content-Type"], json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            )
            how = self.path.split("/")[1]
            if how == "hang":
                ended.wait(60)
            elif how.isdigit():
                self.send_response(int(how))
                self.send_header("Location", "/200")
                self.end_headers()

        def log_message(self, *arguments):
            pass

    monkeypatch.setenv("no_proxy", "*")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", received
        ended.set()
        server.shutdown()


def test_a_command_gets_the_notice(shop):
    set_policy(shop, notify={"command": "cat > notice.json"})
    clear(planned(shop, {"kind": "pause", "target": "stock", "duration": "2s"}, root=["mail"], name="<!here>"))
    notice = json.loads((shop.root / "notice.json").read_text())
    assert notice.pop("text") == (
        f"{notice.pop('user')} is about to run the yellow experiment experiments/<!here>.yaml of my projéct: "
        "pause on stock for up to 2s. Owners: stock-team, web-team."
    )
    assert notice == {
        "event": "trial",
        "project": "my projéct",
        "experiment": "experiments/<!here>.yaml",
        "hypothesis": "It copes.",
        "clone": None,
        "severity": "yellow",
        "faults": [{"kind": "pause", "target": "stock", "seconds": 2}],
        "services": [
            {"name": "stock", "owner": "stock-team", "faulted": True},
            {"name": "web", "owner": "web-team", "faulted": False},
        ],
        "owners": ["stock-team", "web-team"],
        "approver": None,
    }


def test_nobody_is_told_of_a_refused_trial_and_a_failed_command_refuses(shop):
    set_policy(shop, notify={"command": "touch told"}, preflight={"command": "false"})
    assert "preflight" in refusal(planned(shop, RED))
    assert not (shop.root / "told").exists()
    set_policy(shop, notify={"command": "./tell-owners"})
    assert "policy.notify must reach the owners first" in refusal(planned(shop, RED))


def test_a_webhook_gets_the_notice(shop, webhook, monkeypatch):
    url, received = webhook
    monkeypatch.setenv("HOOK", f"{url}/204/s3cret")
    set_policy(shop, notify={"url": "${env.HOOK}"})
    clear(planned(shop, RED, name="<!here>"))
    ((kind, notice),) = received
    assert "experiments/&lt;!here&gt;.yaml" in notice["text"]
    assert (kind, notice["owners"]) == ("application/json", ["data-team", "stock-team", "web-team"])


FAILURES = {
    "{url}/500/s3cret": "status 500",
    "{url}/302/s3cret": "status 302",
    "{url}/hang/s3cret": "had not answered after 500ms",
    "{url}/close/s3cret": "no valid answer",
    "{tls}/200/s3cret": "TLS",
    "s3cret": "not a valid",
    "": "HOOK is not set",
}


@pytest.mark.parametrize(("address", "said"), FAILURES.items())
def test_a_failed_webhook_refuses_and_is_never_shown(shop, webhook, monkeypatch, address, said):
    if address:
        monkeypatch.setenv("HOOK", address.format(url=webhook[0], tls=webhook[0].replace("http", "https")))
    set_policy(shop, notify={"url": "${env.HOOK}", "timeout": "500ms" if "hang" in address else "30s"})
    message = refusal(planned(shop, RED))
    assert said in message
    assert "s3cret" not in message
    assert "127.0.0.1" not in message
