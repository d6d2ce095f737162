"""Clients that have a third party's HTTPS address written into them."""

import json
import shutil
import ssl
import sys

import pytest

import envclone
from envclone.clones.external import certificates, trust
from tests.clones.external.test_gateway import fetch
from tests.clones.external.upstream import BINARY, CLIENT, consumer, entry, har, serving, third_party

PRICE = "https://api.pay.test/price"
PYTHON_CLIENTS = "import sys, httpx, requests; print(httpx.get(sys.argv[1]).text, requests.get(sys.argv[1]).text)"


def replayed(project):
    third_party(project, "https://api.pay.test", replay="pay.har", intercept=True)
    moved = entry("https://api.pay.test/moved", status=302, headers=[("Location", PRICE)])
    project.write("pay.har", har(entry(PRICE, "42"), moved, entry("https://api.pay.test/large", "x" * len(BINARY))))


def assert_faults_act_on_one_caller(clone, caller, bystander):
    assert fetch(clone, "https://api.pay.test/moved", caller) == {"status": 200, "body": "42", "url": PRICE}
    assert len(fetch(clone, "https://api.pay.test/large", caller)["body"]) == len(BINARY)
    with clone.fault("error", f"{caller} -> pay", status=503, match={"path": "/price"}):
        assert [fetch(clone, PRICE, name)["status"] for name in (caller, bystander)] == [503, 200]
    with clone.fault("reset", f"{caller} -> pay"):
        assert "error" in fetch(clone, PRICE, caller)
    assert fetch(clone, PRICE, caller)["body"] == "42"


def test_a_process_is_intercepted_and_its_other_calls_are_left_alone(project, upstream, home):
    replayed(project)
    consumer(project)
    consumer(project, "shop")
    with project.clone(name="it") as clone:
        assert_faults_act_on_one_caller(clone, "web", "shop")
        assert fetch(clone, f"{upstream.origin}/count")["body"] == "1"
        assert project.run("exec", "it", "web", "--", sys.executable, "-c", PYTHON_CLIENTS, PRICE).stdout == "42 42\n"
        files = [path for path in home.rglob("*") if path.is_file()]
        assert not [path for path in files if b"PRIVATE KEY" in path.read_bytes()]
        (roots,) = (path for path in files if path.name == "roots.pem")
        assert len(ssl.create_default_context(cafile=roots).get_ca_certs()) > 50


@pytest.mark.soak
@pytest.mark.skipif(not shutil.which("curl"), reason="curl is not installed")
def test_curl_is_intercepted_on_its_way_to_the_real_host_and_recorded(project, upstream, tmp_path):
    third_party(project, upstream.origin, record="pay.har", intercept=True)
    consumer(project)
    with serving(tmp_path) as barred:
        project.write("envclone.yaml", {"policy": {"allow": ["localhost"], "never": [f"localhost:{barred.port}"]}})
        with project.clone(name="it") as clone:
            curl = ("exec", "it", "web", "--", "curl", "-fsS")
            assert project.run(*curl, f"{upstream.origin}/count").stdout == "1"
            with clone.fault("error", "web -> pay", status=503):
                assert "503" in project.run(*curl, f"{upstream.origin}/count", code=22).stderr
            with clone.fault("reset", "web -> pay"):
                assert "reset by peer" in project.run(*curl, f"{upstream.origin}/count", code=56).stderr
            project.run(*curl, "--cacert", str(upstream.authority), upstream.origin, code=60)
            assert "the TLS handshake of web with localhost failed" in project.run("logs", "it", "pay").stdout
            assert "502" in fetch(clone, barred.origin)["error"]
        assert barred.names == []
    (recorded,) = json.loads((project.root / "pay.har").read_text())["log"]["entries"]
    assert recorded["request"]["url"] == f"{upstream.origin}/count"


@pytest.mark.soak
def test_a_trial_warns_of_a_process_that_never_used_its_proxy(project):
    replayed(project)
    consumer(project)
    result = project.trial(workload={"command": "true"}, expect=["exit == 0"])
    assert result.verdict == "held"
    assert any("web never called pay through the hub" in warning for warning in result.warnings)


def web_trial(project, url, **keys):
    return project.trial(workload={"target": "web.api", "count": 2, "request": {"path": f"/?url={url}"}}, **keys)


def test_a_process_that_is_seen_to_go_round_the_hub_spoils_a_trial(project, upstream):
    third_party(project, upstream.origin, allow=(), replay="pay.har", intercept=True)
    project.write("pay.har", har(entry(upstream.origin)))
    direct = f"import http.client; kept = http.client.HTTPSConnection('localhost', {upstream.port}); kept.connect()\n"
    consumer(project, command=[sys.executable, "-S", "-c", direct + CLIENT, "127.0.0.1"])
    result = web_trial(project, upstream.origin, expect=["calls(web -> pay) == 2"])
    assert result.verdict == "invalid"
    assert "web is connected straight to localhost" in result.reason


@pytest.mark.soak
@pytest.mark.parametrize("is_given_the_address", [False, True])
def test_no_count_holds_on_an_edge_that_may_have_been_gone_round(project, upstream, is_given_the_address):
    third_party(project, upstream.origin, allow=(), replay="pay.har", intercept=True)
    project.write("pay.har", har())
    deaf = "import urllib.request as u; u.install_opener(u.build_opener(u.ProxyHandler({})))\n"
    run = {"command": [sys.executable, "-S", "-c", deaf + CLIENT, "127.0.0.1"]}
    uses = {"pay": {"env": "PAY"} if is_given_the_address else {}}
    project.contract("web", source=False, run=run, provides={"api": {"protocol": "http"}}, consumes=uses)
    result = web_trial(project, "none" if is_given_the_address else upstream.origin, expect=["calls(web -> pay) == 0"])
    assert (result.verdict, bool(upstream.seen)) == (
        ("held", False) if is_given_the_address else ("inconclusive", True)
    )


@pytest.mark.soak
def test_a_client_that_refuses_the_clones_authority_spoils_a_trial(project):
    replayed(project)
    pinned = "import os; del os.environ['SSL_CERT_FILE']\n"
    consumer(project, command=[sys.executable, "-S", "-c", pinned + CLIENT, "127.0.0.1"])
    result = web_trial(project, PRICE)
    assert result.verdict == "invalid"
    assert "the TLS handshake of web with api.pay.test failed" in result.reason


@pytest.mark.soak
def test_every_container_is_intercepted(project, images, docker_api):
    replayed(project)
    command = ["python3", "-S", "-c", CLIENT, "0.0.0.0"]
    service = {"image": images.python, "command": command, "environment": {"PORT": "8000"}, "ports": ["8000"]}
    services = {"web": service, "shop": service | {"networks": ["back"], "user": "1000"}}
    project.write("compose.yaml", {"services": services, "networks": {"back": {}}})
    consumer(project, "beside", runtime="process")
    with project.clone() as clone:
        assert_faults_act_on_one_caller(clone, "web", "shop")
        assert fetch(clone, PRICE, "beside")["body"] == "42"
        with clone.fault("dns", "web -> pay"):
            assert "gaierror" in fetch(clone, PRICE)["error"]
        assert fetch(clone, PRICE)["body"] == "42"
        assert "gaierror" in fetch(clone, "https://other.pay.test/")["error"]


def test_the_authority_is_good_for_no_other_host(tmp_path, monkeypatch):
    def handshake(host):
        authority, identity = certificates.make_certificates("test", ["api.pay.test"], 60)
        (file := tmp_path / "identity.pem").write_text(identity)
        server, client = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), ssl.create_default_context(cadata=authority)
        server.load_cert_chain(file)
        client.verify_flags |= ssl.VERIFY_X509_STRICT
        up, down = ssl.MemoryBIO(), ssl.MemoryBIO()
        near, far = client.wrap_bio(down, up, server_hostname=host), server.wrap_bio(up, down, server_side=True)
        for end in (near, far):
            with pytest.raises(ssl.SSLWantReadError):
                end.do_handshake()
        near.do_handshake()

    handshake("api.pay.test")
    names = certificates.x509.SubjectAlternativeName([certificates.x509.DNSName("bank.test")])
    monkeypatch.setattr(certificates.x509, "SubjectAlternativeName", lambda _: names)
    with pytest.raises(ssl.SSLCertVerificationError, match="permitted subtree violation"):
        handshake("bank.test")


def test_without_its_extra_it_says_what_to_install(project, monkeypatch):
    replayed(project)
    monkeypatch.setattr(trust, "find_spec", lambda name: None)
    with pytest.raises(envclone.InputError, match=r"pip install 'envclone\[intercept\]'"):
        project.clone()
