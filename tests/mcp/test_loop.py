"""What an agent does, from a first look to a fix."""

import json
import os
import sys

import pytest
from mcp.shared.exceptions import MCPError

from envclone.mcp.call import Call
from envclone.mcp.listing import TOOLS, listed
from tests.mcp.rig import names_in_ls
from tests.support.envers import commit
from tests.support.leaks import leftovers

WORKLOAD = {"target": "web.api", "rate": "100/s", "count": 5, "request": {"path": "/call"}}
NOTES = """
import os, pathlib
from http.server import BaseHTTPRequestHandler, HTTPServer
notes = pathlib.Path(os.environ["DATA"], "notes")

class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.command == "POST":
            with notes.open("ab") as file:
                file.write(self.rfile.read(int(self.headers["Content-Length"])))
        self.send_response(200)
        self.send_header("Location", "/next")
        self.end_headers()
        self.wfile.write(notes.read_bytes() if notes.exists() else b"")

    do_POST = do_GET

HTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
"""


def is_part_of(short, whole):
    if isinstance(short, dict):
        return all(is_part_of(value, whole[key]) for key, value in short.items())
    if isinstance(short, list):
        return len(short) <= len(whole) and all(map(is_part_of, short, whole))
    return (type(short), short) == (type(whole), whole)


def test_an_agent_checks_starts_breaks_tries_and_leaves_nothing(project, connect, home):
    project.service("web", calls="stock")
    project.service("stock", run={"secrets": ["SAY"]})
    broken = project.experiment(workload=WORKLOAD, faults=[{"kind": "error", "target": "web -> stock"}])
    agent = connect()
    status = agent.call("status")
    assert (status["experiments"], status["clones"], status["max_clones"]) == ([broken], [], 8)
    assert status["services"]["web"] == {"provides": ["api"], "uses": ["stock.api"]}
    checked = agent.call("check", require_proof=True)
    assert (checked["ok"], checked["verdicts"]) == (False, {"unchecked": 1})
    assert checked["problems"][0]["file"] == "contracts/web.yaml"

    assert set(agent.call("up", name="mine")["endpoints"]) == {"web.api", "stock.api"}
    assert agent.get("mine", "web", "/call")["status"] == 200
    agent.call("fault_add", clone="mine", kind="error", target="web -> stock", settings={"status": 418, "first": 5})
    assert "418" in agent.get("mine", "web", "/call")["body"]
    assert [fault["fired"] for fault in agent.call("status")["clones"][0]["live_faults"]] == [1]
    assert agent.call("fault_rm", clone="mine")["faults"][0]["state"] == "ended"
    agent.call("fault_add", clone="mine", kind="reset", target="workload -> web", settings={"first": 1})
    assert agent.get("mine", "web")["status"] is None
    assert agent.get("mine", "web", "/call")["status"] == 200

    secret = project.run("exec", "mine", "stock", "--", "printenv", "SAY").stdout.strip()
    (line,) = agent.call("logs", clone="mine", services=["stock"])["logs"]["stock"]
    assert line.startswith("listening")
    assert secret not in line + agent.get("mine", "stock", "/about")["body"]

    agent.progress.clear()
    tried = agent.call("trial", experiment=broken, seed=7)
    assert (tried["verdict"], tried["seed"], tried["measures"]["failed"]) == ("refuted", 7, 5)
    assert len(json.dumps(tried)) < 2000
    assert any(message.startswith("stock: ready") for _, message in agent.progress)
    assert [trial.id for trial in project.load().journal()] == [tried["id"]]
    (printed,) = project.json("journal")["trials"]
    assert {"faults", "findings"} < tried.keys()
    for key in tried.keys() & printed.keys():
        assert is_part_of(tried[key], printed[key]), key

    assert agent.call("down", clone="mine") == {"removed": ["mine"]}
    assert leftovers(home) == []


@pytest.mark.soak
def test_forks_have_the_state_and_spare_the_original(project, connect):
    project.write("notes/app.py", NOTES)
    run = {"command": [sys.executable, "-S", "app.py"], "env": {"DATA": "${self.data}"}}
    project.contract("notes", source="notes", run=run, provides={"api": {"protocol": "http", "ready": "/"}})
    probe = {"command": 'wc -c < "$DATA/notes"', "in": "notes"}
    workload = {"target": "notes.api", "rate": "100/s", "count": 1}
    file = project.experiment(workload=workload, probes={"size": probe}, expect=["size == 4"])
    agent = connect()

    def write(clone, text):
        return agent.call("request", clone=clone, endpoint="notes", method="POST", body=text)["body"]

    agent.call("up", name="seeded")
    write("seeded", "seed")
    agent.call("up", fork="seeded", name="copy")
    assert write("copy", "ling") == "seedling"
    reply = agent.get("seeded", "notes")
    assert (reply["body"], reply["headers"]) == ("seed", ["Location: /next"])
    assert agent.call("trial", experiment=file, fork="seeded")["verdict"] == "held"

    project.run("snapshot", "seeded", "sown")
    assert agent.call("status")["snapshots"] == [{"name": "sown"}]
    assert agent.get(agent.call("up", **{"from": "sown"})["name"], "notes")["body"] == "seed"


@pytest.mark.soak
def test_an_older_client_is_told_the_rules_and_each_mistake(project, connect):
    project.service("web")
    project.write("../outside.yaml", {"hypothesis": "It copes."})
    project.write("experiments/placeholder", "")
    (project.root / "experiments/link.yaml").symlink_to(project.root.parent / "outside.yaml")
    agent = connect(mode="legacy")
    tools = agent.tools()
    assert " ".join(tools) == "status check up down request logs fault_add fault_rm trial compare explore audit"
    assert all(tool.output_schema and not tool.input_schema["additionalProperties"] for tool in tools.values())
    assert all("your own" in tool.description for tool in tools.values() if tool.annotations.destructive_hint)

    with pytest.raises(MCPError, match="there is no tool 'approve'") as unknown:
        agent.call("approve")
    with pytest.raises(MCPError, match="no cursor") as paged:
        agent.tools(cursor="2")
    assert unknown.value.code == paged.value.code == -32602

    agent.call("up", name="mine")
    fault, request = {"clone": "mine", "target": "web"}, {"clone": "mine", "endpoint": "web"}
    mistakes = [
        ("down", {"clone": "mine", "force": True}, "unknown key 'force'"),
        ("down", {}, "'clone' is missing"),
        ("down", {"clone": "mien"}, "did you mean 'mine'"),
        ("up", {"services": ["wbe"]}, "did you mean 'web'"),
        ("up", {"fork": "mine", "from": "a"}, "not both"),
        ("up", {"name": "../up"}, "cannot name a clone"),
        ("up", {"name": "x" * 5000}, "longer than the limit"),
        ("logs", {"clone": "mine", "services": ["a\0"]}, "NUL"),
        ("fault_add", fault | {"kind": "puase"}, "did you mean 'pause'"),
        ("fault_add", fault | {"kind": "command"}, "no tool takes a command"),
        ("fault_add", fault | {"kind": "rotate", "settings": {"run": "true"}}, "no tool takes a command"),
        ("fault_rm", {"clone": "mine", "id": 7}, "7"),
        ("request", request | {"path": "@other.invalid/"}, "must start with /"),
        ("request", request | {"headers": {"A": "b\r\nC: d"}}, "cannot be sent"),
        ("trial", {"experiment": "../outside.yaml"}, "is not in the project"),
        ("trial", {"experiment": "experiments/link.yaml"}, "is not in the project"),
        ("explore", {}, "'experiment' is missing"),
        ("audit", {}, "not in a git repository"),
        ("check", {"versions": []}, "unknown key 'versions'"),
        ("up", {"with": ["web@v1"]}, "not in a git repository"),
        ("up", {"runtime": "dokcer"}, "docker"),
        ("request", request | {"timeout": "1h"}, "limit of 5m"),
        ("compare", {"experiment": "a", "candidates": ["b"], "budget": "soon"}, "budget: 'soon'"),
    ]
    for tool, arguments, expected in mistakes:
        error = agent.refusal(tool, **arguments)
        assert expected in error["message"]
        assert error["code"] in ("bad-input", "refused")

    project.write("contracts/web.yaml", "service: [")
    status = agent.call("status")
    assert status["problems"][0]["file"] == "contracts/web.yaml"
    assert [clone["name"] for clone in status["clones"]] == names_in_ls(project) == ["mine"]


RELEASED_ARGUMENTS = {
    "status": "",
    "check": "against require_proof services strict with",
    "up": "fork from name runtime services with",
    "down": "clone",
    "request": "body clone endpoint headers method path timeout",
    "logs": "clone services tail",
    "fault_add": "clone code kind seed settings target",
    "fault_rm": "clone id",
    "trial": "code experiment fork runtime seed with",
    "compare": "budget candidates code experiment fitness runtime seed",
    "explore": "budget experiment runtime seed with",
    "audit": "budget experiments rev runtime seed",
}


def test_the_tools_keep_their_names_and_suit_strict_clients():
    tools = list(map(listed, TOOLS.values()))
    assert {tool.name: " ".join(sorted(tool.input_schema["properties"])) for tool in tools} == RELEASED_ARGUMENTS
    for tool in tools:
        assert tool.input_schema["type"] == tool.output_schema["type"] == "object"
        assert "$ref" not in json.dumps(tool.input_schema)
        assert len(tool.description) <= 1024


def test_a_policy_that_cannot_be_read_keeps_the_server_from_starting(project):
    project.service("web")
    project.write("envclone.yaml", "policy: {seeled: true}")
    done = project.run("mcp", code=2)
    assert (done.stdout, "did you mean 'sealed'" in done.stderr) == ("", True)


@pytest.mark.parametrize("stand_in", ["mcp/__init__.py", "sitecustomize.py"], ids=["too old", "missing"])
def test_without_the_extra_it_says_how_to_install_it(project, stand_in):
    project.service("web")
    project.write(f"site/{stand_in}", "" if "/" in stand_in else "import sys; sys.modules['mcp'] = None")
    done = project.run("mcp", code=2, env=os.environ | {"PYTHONPATH": str(project.root / "site")})
    assert (done.stdout, "pip install 'envclone[mcp]'" in done.stderr) == ("", True)


def test_progress_is_the_latest_of_each_subject():
    call = Call()
    for subject, text in ("explore", "1 trial"), ("web", "ready"), ("explore", "2 trials"):
        call.progress(subject, text, False)
    assert (call.take_news(), call.take_news()) == (["explore: 2 trials", "web: ready"], [])


@pytest.mark.soak
def test_compare_picks_the_fittest_within_the_quota(project, connect):
    project.write("notes/app.py", NOTES.replace("class Handler", 'notes.write_text(os.environ["COST"])\nclass Handler'))
    run = {"command": [sys.executable, "-S", "app.py"], "env": {"DATA": "${self.data}", "COST": "5"}}
    project.contract("notes", source="notes", run=run, provides={"api": {"protocol": "http", "ready": "/"}})
    fetch = "import os, urllib.request as r; print(int(r.urlopen(os.environ['ENVCLONE_NOTES_API_URL']).read()))"
    probes = {"cost": {"command": [sys.executable, "-S", "-c", fetch]}}
    workload = {"target": "notes.api", "rate": "100/s", "count": 1}
    file = project.experiment(workload=workload, probes=probes, expect=["cost < 9"])
    agent = connect("--max-clones", "1")
    compared = agent.call("compare", experiment=file, candidates=["notes:COST=9", "notes:COST=1"], fitness="min cost")
    assert (compared["winner"], compared["verdicts"]) == ("notes:COST=1", {"held": 2, "refuted": 1}), compared
    assert compared["candidates"][0]["measures"]["cost"] == 1
    assert agent.progress


@pytest.mark.soak
def test_an_audit_is_of_what_the_commit_touched(project, connect):
    project.service("web", calls="stock")
    project.service("stock")
    file = project.experiment(workload=WORKLOAD)
    commit(project)
    project.write("stock/notes.txt", "new")
    commit(project)
    agent = connect()
    audited = agent.call("audit", budget="1ms")
    assert (audited["verdict"], list(audited["touched"])) == ("inconclusive", ["stock"])
    assert "'v9' is not a commit" in agent.refusal("explore", experiment=file, **{"with": ["stock@v9"]})["message"]


@pytest.mark.soak
@pytest.mark.timeout(900)
def test_what_explore_writes_is_refuted_and_never_red(project, connect):
    project.service("web", calls="stock")
    project.service("stock", run={"env": {"FOLDER": "${self.data}"}})
    file, agent = project.experiment(workload=WORKLOAD | {"timeout": "2s"}), connect()
    hurried = agent.call("explore", experiment=file, budget="1ms")
    assert (hurried["verdict"], hurried["failures"]) == ("inconclusive", [])
    explored = agent.call("explore", experiment=file, seed=1)
    assert explored["verdict"] == "found"
    faults = [(fault["kind"], fault["target"]) for failure in explored["failures"] for fault in failure["faults"]]
    assert "web -> stock" in dict(faults).values()
    assert ("kill", "stock") not in faults
    assert agent.call("trial", experiment=explored["failures"][0]["experiment"])["verdict"] == "refuted"
