"""A clone is its connection's, and ends with it."""

import json
import signal
import subprocess

import pytest

from tests.mcp.rig import names_in_ls
from tests.support.leaks import eventually, is_alive, ledger_rows, leftovers

LONG = {"target": "web.api", "rate": "10/s", "duration": "10m"}


def test_nobody_can_change_anothers_clone(project, connect):
    project.service("web")
    file = project.experiment(workload=LONG)
    project.run("up", "--name", "users")
    first, second = connect(), connect()
    first.call("up", name="taken")
    pid = first.get("taken", "web")["body"]
    first.call("fault_add", clone="taken", kind="latency", target="workload -> web", settings={"delay": "1ms"})

    attempts = {
        "down": {},
        "fault_rm": {},
        "fault_add": {"kind": "kill", "target": "web"},
        "request": {"endpoint": "web", "path": "/exit"},
    }
    for tool, arguments in attempts.items():
        for name in ("taken", "users"):
            assert second.refusal(tool, clone=name, **arguments)["causes"] == ["not-owner"]
    assert second.refusal("up", fork="taken")["causes"] == ["not-owner"]
    assert second.refusal("trial", experiment=file, fork="taken")["causes"] == ["not-owner"]
    assert second.call("logs", clone="taken")["logs"]["web"]
    assert "http" not in str(second.call("status"))

    conflict = second.refusal("up", name="taken")
    assert (conflict["causes"], conflict["free_name"]) == (["name-taken"], "taken-2")
    assert first.refusal("up", name="taken") == conflict
    calls = [second.start("up", fork="users", name="copy") for _ in range(2)]
    replies = [json.loads(call.result().content[0].text) for call in calls]
    assert {reply.get("error", {}).get("free_name") for reply in replies} == {None, "copy-2"}
    owners = {clone["name"]: clone["owner"] for clone in project.json("ls")["clones"]}
    assert owners["copy"] == second.call("status")["you"] != owners["taken"]
    second.leave()
    assert eventually(lambda: names_in_ls(project) == ["users", "taken"])
    assert first.get("taken", "web")["body"] == pid
    assert [fault["state"] for fault in first.call("status")["clones"][0]["live_faults"]] == ["active"]

    # The user can, and the name is then no key to the next clone that has it.
    project.run("down", "taken")
    assert "no longer running" in first.refusal("fault_rm", clone="taken")["message"]
    project.run("up", "--name", "taken")
    assert first.refusal("down", clone="taken")["causes"] == ["not-owner"]
    assert names_in_ls(project) == ["users", "taken"]


def is_under_load(agent):
    return any(message.startswith("workload") for _, message in agent.progress)


@pytest.mark.parametrize("ending", [signal.SIGKILL, pytest.param(None, marks=pytest.mark.soak)])
def test_clones_and_trials_end_with_the_connection(project, connect, home, ending):
    project.service("web")
    agent = connect()
    agent.call("up")
    agent.start("trial", experiment=project.experiment(workload=LONG))
    assert eventually(lambda: is_under_load(agent), 120)
    processes = agent.server().children(recursive=True)
    if ending:
        agent.server().send_signal(ending)
    else:
        agent.leave()
    assert eventually(lambda: not leftovers(home) and not any(is_alive(each.pid) for each in processes))
    assert [trial.verdict for trial in project.load().journal()] == ["invalid"]


@pytest.mark.soak
def test_at_the_end_of_its_input_the_server_removes_its_clones_and_exits(project, home):
    project.service("web")
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    with project.start("mcp", stdin=subprocess.PIPE) as server:

        def ask(method, params):
            print(json.dumps({"jsonrpc": "2.0", "id": method, "method": method, "params": params}), file=server.stdin)
            server.stdin.flush()
            return json.loads(server.stdout.readline())["result"]

        assert "only your own" in ask("initialize", hello)["instructions"]
        print(json.dumps({"jsonrpc": "2.0", "method": "notifications/initialized"}), file=server.stdin)
        assert ask("tools/call", {"name": "up"})["structuredContent"]["endpoints"]
        assert server.communicate() == ("", "")
    assert (server.returncode, leftovers(home)) == (0, [])


@pytest.mark.soak
def test_a_cancelled_call_takes_its_clone_with_it(project, connect, home):
    project.service("web")
    project.service("slow", run={"command": ["sleep", "600"]})
    file, agent = project.experiment(workload=LONG), connect()

    starting = agent.start("up", services=["slow"])
    assert eventually(lambda: ledger_rows(home, "SELECT id FROM clones"), 120)
    starting.cancel()
    assert eventually(lambda: not leftovers(home))

    running = agent.start("trial", experiment=file)
    assert eventually(lambda: is_under_load(agent), 120)
    waiting = agent.start("trial", experiment=project.experiment("short", workload=LONG | {"duration": "200ms"}))
    assert eventually(lambda: any(message.startswith("waiting") for _, message in agent.progress))
    running.cancel()
    assert waiting.result().structured_content["verdict"] == "held"
    assert [trial.verdict for trial in project.load().journal()] == ["held", "invalid"]
    assert leftovers(home) == []
