"""A third party that is reached, recorded and replayed, by real clients."""

import gzip
import json
import os
import socket
import sys
from urllib.parse import urlsplit

import httpx
import pytest

from tests.clones.external.upstream import BINARY, ISSUED, consumer, entry, har, serving, third_party
from tests.support.leaks import eventually

KEY = "sk-live-0123456789"
EARLIER = har(entry("https://localhost/earlier"))
FETCH = [
    sys.executable,
    "-c",
    "import os, sys, httpx; httpx.get(os.environ['ENVCLONE_PAY_API_URL']); exit(int(sys.argv[1]))",
]


def fetch(clone, url, service="web"):
    return httpx.get(clone.url(service), params={"url": url}, trust_env=False, timeout=60).json()


def client_of(clone, **options):
    return httpx.Client(base_url=clone.url("pay"), trust_env=False, timeout=60, **options)


def calling(path, count=3):
    return {"target": "web.api", "count": count, "request": {"path": f"/?url=$PAY{path}"}}


def test_it_is_reached_over_verified_tls_and_can_be_broken(project, upstream, tmp_path):
    third_party(project, f"{upstream.origin}/v1")
    consumer(project)
    with project.clone() as clone, client_of(clone) as client:
        assert fetch(clone, "$PAY/echo?a=1")["status"] == 200
        assert (upstream.seen[0]["path"], upstream.names) == ("/v1/echo?a=1", ["localhost"])
        assert upstream.seen[0]["headers"]["Host"] == f"localhost:{upstream.port}"
        assert client.get("/binary").content == BINARY
        assert client.post("/echo", content=iter([b"in ", b"chunks"])).json()["body"] == "in chunks"

        with client.stream("GET", "/events") as reply:
            assert next(lines := reply.iter_lines()) == "data: one"
            upstream.may_go_on.set()
            assert "data: two" in list(lines)

        assert fetch(clone, "$PAY/moved")["url"].startswith("http://127.0.0.1:")
        elsewhere = "https://other.test/x"
        assert client.get("/moved", params={"to": elsewhere}).headers["location"] == elsewhere
        client.get("/login")
        assert client.get("/echo").json()["headers"]["Cookie"] == "sid=cookie-77"

        with clone.fault("error", "web -> pay", status=503, match={"path": "/v1/echo"}):
            assert [fetch(clone, f"$PAY/{path}")["status"] for path in ("echo", "count")] == [503, 200]
        assert fetch(clone, "$PAY/echo")["status"] == 200

        hub = urlsplit(clone.url("pay"))
        with socket.create_connection((hub.hostname, hub.port), 60) as raw, raw.makefile("rb") as answer:
            raw.sendall(b"GET /socket HTTP/1.1\r\nHost: x\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n")
            assert b" 101 " in b"".join(iter(answer.readline, b"\r\n"))
            raw.sendall(b"ping")
            assert answer.read() == b"PING"

        # Whatever a request names, it goes to the contract's origin.
        with serving(tmp_path) as other, httpx.Client(proxy=f"http://{hub.netloc}", trust_env=False) as proxied:
            assert proxied.get(f"http://localhost:{other.port}/mine").json()["path"] == "/mine"
            with pytest.raises(httpx.ProxyError):
                proxied.get(other.origin)
            assert (other.seen, other.names) == ([], [])


@pytest.mark.parametrize("flaw", ["an unknown authority", pytest.param("another name", marks=pytest.mark.soak)])
def test_one_that_fails_verification_is_sent_nothing_and_spoils_a_trial(project, tmp_path, monkeypatch, flaw):
    with serving(tmp_path, "other.test" if flaw == "another name" else "localhost") as server:
        if flaw == "another name":
            monkeypatch.setenv("SSL_CERT_FILE", str(server.authority))
        third_party(project, server.origin, record="pay.har")
        consumer(project)
        file = project.write("pay.har", EARLIER)
        result = project.trial(workload=calling("/echo"))
    assert result.verdict == "invalid"
    assert f"pay at {server.origin} was sent nothing: its certificate failed verification" in result.reason
    assert (server.seen, file.read_text()) == ([], EARLIER)


def test_a_recording_has_no_credentials_and_is_replayed_with_others(project, upstream, monkeypatch):
    def converse(clone, key):
        with client_of(clone, headers={"Authorization": f"Bearer {key}", "X-Api-Key": f"other-{key}"}) as client:
            login = gzip.compress(json.dumps({"user": "ann", "password": f"pw{key[:7]}"}).encode())
            issued = client.post("/login", content=login, headers={"Content-Encoding": "gzip"}).json()
            used = client.post(f"/{issued['access_token']}/echo?api_key={key}&n=1", data={"client_secret": key[::-1]})
            counts = [client.get("/count").text for _ in range(2)]
            own = fetch(clone, "$PAY/echo?note=$OWN&tag=$GIVEN")["status"]
            return issued["max_tokens"], used.status_code, counts, own, client.get("/binary").content == BINARY

    third_party(project, f"{upstream.origin}/v1", record="recordings/pay é.har")
    consumer(project, secrets=["OWN"], env={"GIVEN": "${env.GIVEN_TOKEN}"})
    monkeypatch.setenv("GIVEN_TOKEN", "givenvalue")
    upstream.may_go_on.set()
    with project.clone() as clone:
        assert converse(clone, KEY) == (7, 200, ["1", "2"], 200, True)
        with clone.fault("error", "web -> pay", status=503):
            assert fetch(clone, "$PAY/injected")["status"] == 503
        fetch(clone, "$PAY/events")
    own = next(each["path"] for each in upstream.seen if "note=" in each["path"]).split("note=")[1][:32]
    text = (project.root / "recordings/pay é.har").read_text()
    for secret in (KEY, KEY[::-1], f"pw{KEY[:7]}", ISSUED, "cookie-77", own, "givenvalue", "injected"):
        assert secret not in text
    log = json.loads(text)["log"]
    assert (log["version"], len(log["entries"])) == ("1.2", 7)
    assert os.listdir(project.root / "recordings") == ["pay é.har"]  # noqa: PTH208

    third_party(project, f"{upstream.origin}/v1", allow=(), replay="recordings/pay é.har")
    monkeypatch.setenv("GIVEN_TOKEN", "another")
    connections = len(upstream.names)
    with project.clone(name="again") as clone:
        assert converse(clone, "sk-dummy-key") == (7, 200, ["1", "2"], 200, True)
        assert fetch(clone, "$PAY/count")["body"] == "2"
        assert fetch(clone, "$PAY/events")["body"] == "data: one\n\ndata: two\n\n"
        miss, told = (
            fetch(clone, "$PAY/counts?token=hush"),
            "for GET /v1/counts?token=***; the nearest is GET /v1/count",
        )
        assert (miss["status"], told in miss["body"]) == (502, True)
        assert told in project.run("logs", "again", "pay").stdout
    assert len(upstream.names) == connections


def test_a_miss_makes_a_trial_invalid_though_the_service_hides_it(project):
    third_party(project, "https://pay.test", allow=(), replay="pay.har")
    project.write("pay.har", har(entry("https://pay.test/price?sku=1")))
    consumer(project)
    result = project.trial(workload=calling("/price?sku=2"))
    assert result.verdict == "invalid"
    assert result.reason == "pay has no entry in pay.har for GET /price?sku=2; the nearest is GET /price?sku=1"


def test_a_trial_counts_its_calls_and_records_only_real_answers(project, upstream):
    third_party(project, upstream.origin, record="pay.har")
    consumer(project)
    fault = {"kind": "error", "target": "web -> pay", "status": 503, "first": 2}
    workload = calling("/echo", 5) | {"rate": "50/s"}
    result = project.trial(workload=workload, faults=[fault], expect=["calls(web -> pay) == 5"])
    assert (result.verdict, result.faults[0].fired) == ("held", 2)
    entries = json.loads((project.root / "pay.har").read_text())["log"]["entries"]
    assert [each["response"]["status"] for each in entries] == [200] * len(upstream.seen)


@pytest.mark.soak
def test_only_a_run_that_went_well_adds_to_a_recording(project, upstream):
    third_party(project, upstream.origin, record="pay.har")
    file = project.write("pay.har", EARLIER)
    assert "had no exchange to record" in project.run("run", "--", "true").stderr
    assert "since the command failed" in project.run("run", "--", *FETCH, "7", code=7).stderr
    call = "import os, urllib.request; urllib.request.urlopen(os.environ['PAY']); exit(1)"
    project.contract(
        "web", source=False, run={"command": [sys.executable, "-c", call]}, consumes={"pay": {"env": "PAY"}}
    )
    project.run("up", code=5)
    assert (len(upstream.seen), file.read_text()) == (2, EARLIER)

    project.run("run", "pay", "--", *FETCH, "0")
    assert len(json.loads(file.read_text())["log"]["entries"]) == 2
    with project.clone("pay") as clone, client_of(clone) as client:
        client.get("/while-it-runs")
        eventually(lambda: "while-it-runs" in file.read_text())
    assert len(json.loads(file.read_text())["log"]["entries"]) == 3


@pytest.mark.soak
@pytest.mark.parametrize("harm", ["kill", "forget"])
def test_a_trial_is_invalid_if_it_cannot_tell_whether_a_replay_missed(project, harm):
    script = f"""
import glob, os, psutil, time
(file,) = glob.glob(os.environ["ENVCLONE_HOME"] + "/clones/*/services/pay/troubles.jsonl")
if {harm!r} == "forget":
    os.remove(file)
else:
    order = os.path.join(os.path.dirname(file), "order")
    (gateway,) = [p for p in psutil.process_iter(["cmdline"]) if order in (p.info["cmdline"] or ())]
    gateway.kill()
    gateway.wait()
    time.sleep(1)
"""
    third_party(project, "https://pay.test", replay="pay.har")
    project.write("pay.har", har())
    result = project.trial(workload={"command": [sys.executable, "-c", script]}, expect=["exit == 0"])
    assert result.verdict == "invalid"
    assert ("the gateway to pay" if harm == "kill" else "it is not known whether pay answered") in result.reason


@pytest.mark.soak
def test_a_name_that_leads_to_a_forbidden_address_is_not_reached(project, upstream):
    third_party(project, upstream.origin)
    project.write("envclone.yaml", {"policy": {"allow": ["localhost"], "never": ["127.0.0.1"]}})
    with project.clone() as clone, client_of(clone) as client:
        assert "policy.never" in client.get("/").json()["error"]["message"]
    assert upstream.names == []


@pytest.mark.soak
def test_a_sealed_container_reaches_it_only_through_the_hub(project, upstream, images, docker_api, tmp_path):
    third_party(project, f"{upstream.origin}/v1", allow=[f"localhost:{upstream.port}"])
    consumer(project, image=images.python)
    with serving(tmp_path) as other, project.clone(runtime="docker") as clone:
        assert clone.sealed
        assert fetch(clone, "$PAY/moved")["url"] == "http://pay:80/v1/echo?moved=1"
        with clone.fault("reset", "web -> pay"):
            assert "error" in fetch(clone, "$PAY/echo")
        assert fetch(clone, "$PAY/echo")["status"] == 200
        for address in (f"pay:{upstream.port}", f"pay:{other.port}", f"host.docker.internal:{other.port}"):
            assert "error" in fetch(clone, f"https://{address}/")
        assert other.names == []
