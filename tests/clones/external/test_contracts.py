"""What is refused before anything starts."""

import pytest

import envclone
from tests.clones.external.upstream import consumer, entry, har, third_party

URL = "https://pay.test"
BAD_CONTRACTS = {
    "a login": ({"external": {"url": "https://ann:hush@pay.test"}}, "cannot hold a login"),
    "a query": ({"external": {"url": f"{URL}?key=hush"}}, "a query"),
    "a reference": ({"external": {"url": "${env.URL}"}}, "cannot hold a reference"),
    "a wrong port": ({"external": {"url": f"{URL}:99999"}}, "1 to 65535"),
    "no host": ({"external": {"url": "https:///v1"}}, "its host must be a name"),
    "no url": ({"external": {"record": "a.har"}}, "url"),
    "both files": ({"external": {"url": URL, "record": "a.har", "replay": "a.har"}}, "cannot go with 'record'"),
    "a record outside": ({"external": {"url": URL, "record": "../a.har"}}, "inside the project"),
    "a record over code": ({"external": {"url": URL, "record": "app.py"}}, "not a .har file"),
    "a record under a file": ({"external": {"url": URL, "record": "contracts/pay.yaml/a.har"}}, "is not a folder"),
    "no such replay": ({"external": {"url": URL, "replay": "a.har"}}, "there is no file 'a.har'"),
    "also a run": ({"external": {"url": URL}, "run": {"command": "x"}}, "in place of `run`"),
    "a tcp product": ({"external": {"url": URL}, "provides": {"db": {"protocol": "tcp"}}}, "protocol: tcp"),
    "intercepting plain HTTP": ({"external": {"url": "http://pay.test", "intercept": True}}, "for an https://"),
    "intercepting an address": ({"external": {"url": "https://127.0.0.1", "intercept": True}}, "host's name"),
}
BAD_FILES = {
    "empty": ("", r"pay.har:1: is not a HAR file: it is not JSON"),
    "cut short": ('{"log":\n{"entries": [', "pay.har:2: is not a HAR file"),
    "other JSON": ("[]", "log must be an object"),
    "no url": (har({"request": {}}), r"log.entries\[0\].request.url must be a string"),
    "a status in words": (har(entry(URL, status="ok")), r"entries\[0\].response.status must be a whole number"),
    "another origin": (har(entry("https://other.test/")), "no request to https://pay.test; it has some to https://oth"),
    "no answers": (har(entry(URL, status=0)), "has no reply from"),
    "bodies elsewhere": (har(entry(URL)).replace('"text"', '"_file"'), "has its bodies in other files"),
    "too deep": ("[" * 100_000, "nested too deeply"),
}
POLICIES = {
    "none": ({}, r"policy: \{allow: \[pay.test\]\}"),
    "another port": ({"allow": ["pay.test:8443"]}, "policy.allow does not name"),
    "never wins": ({"allow": ["pay.test"], "never": ["*.test"]}, r"policy.never forbids '\*.test'"),
}


@pytest.mark.parametrize(("keys", "told"), BAD_CONTRACTS.values(), ids=BAD_CONTRACTS)
def test_a_bad_contract(project, keys, told):
    project.contract("pay", **keys)
    with pytest.raises(envclone.InputError, match=f"contracts/pay.yaml:[0-9]+: .*{told}") as caught:
        project.load().check()
    assert "hush" not in str(caught.value)


@pytest.mark.parametrize(("text", "told"), BAD_FILES.values(), ids=BAD_FILES)
def test_a_bad_har_starts_nothing(project, home, text, told):
    third_party(project, URL, replay="pay.har")
    project.write("pay.har", text)
    with pytest.raises(envclone.InputError, match=told):
        project.clone()
    assert not home.exists()


@pytest.mark.parametrize(
    ("text", "told"), [("<<<<<<< HEAD", "is not JSON"), (har(creator="WebInspector"), "was not recorded by envclone")]
)
def test_a_file_that_a_recording_would_destroy_is_refused(project, text, told):
    third_party(project, URL, allow=["pay.test"], record="pay.har")
    project.write("pay.har", text)
    with pytest.raises(envclone.InputError, match=told):
        project.load().check()


@pytest.mark.parametrize(("policy", "told"), POLICIES.values(), ids=POLICIES)
def test_the_policy_must_allow_it_unless_it_is_replayed(project, policy, told):
    project.contract("pay", external={"url": URL})
    project.write("envclone.yaml", {"policy": policy})
    for act in (project.load().check, project.clone):
        with pytest.raises(envclone.PolicyError, match=told):
            act()
    project.contract("pay", external={"url": URL, "replay": "pay.har"})
    project.write("pay.har", har(entry(URL)))
    assert project.load().check().ok


def test_check_exits_4(project):
    project.contract("pay", external={"url": URL})
    report = project.json("check", code=4)
    assert (report["ok"], report["problems"][0]["code"], report["error"]["code"]) == (False, "not-allowed", "refused")


def test_its_schema_is_proved(project):
    project.write("envclone.yaml", {"policy": {"allow": ["pay.test"]}})
    project.write("sent.json", {"type": "string"})
    project.write("read.json", {"type": "integer"})
    project.contract("pay", external={"url": URL}, provides={"rates": {"schema": "sent.json"}})
    project.contract("web", consumes={"pay.rates": {"expects": "read.json"}})
    assert [edge.verdict for edge in project.load().check().edges] == ["incompatible"]


@pytest.mark.parametrize("case", ["own proxy", "localhost in a container", "twice", "a pinned address"])
def test_an_interception_that_would_leak_is_refused(project, case):
    third_party(project, "https://localhost", intercept=True)
    if case == "own proxy":
        consumer(project, env={"no_proxy": "*"})
    elif case == "localhost in a container":
        project.contract("web", run={"image": "x"}, consumes=["pay"])
    elif case == "twice":
        third_party(project, "https://localhost:8443", name="again", intercept=True)
    else:
        project.write("compose.yaml", {"services": {"web": {"image": "x", "extra_hosts": ["localhost:127.0.0.1"]}}})
    with pytest.raises(envclone.InputError, match="localhost cannot be intercepted"):
        project.load().check()
