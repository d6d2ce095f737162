"""What an agent may do is settled when the server starts."""

import re
import shlex

import pytest

from envclone.load.fixed_policy import stricter
from envclone.mcp.refusals import explain
from envclone.mcp.terms import Terms
from envclone.model.errors import PolicyError
from envclone.model.settings import Policy
from envclone.policy.quota import over_quota
from tests.mcp.rig import flattened
from tests.policy.rig import CODE, YELLOW, at_terminal, experiment, set_policy

STRICT = {
    "allow": ["a.test"],
    "never": ["b.test"],
    "grant": {"web": ["privileged"]},
    "sealed": True,
    "limits": {"duration": "1m", "services": 1, "clones": 1},
    "ladder": True,
    "approve": ["yellow"],
    "preflight": [{"command": "false"}],
    "blackout": ["Fri 16:00-23:59"],
    "notify": {"command": "true"},
}
LOOSE = {
    "allow": ["a.test", "*"],
    "grant": {"web": ["privileged", "engine-socket"]},
    "limits": {"duration": "1h", "clones": 9},
}


def test_of_two_policies_the_stricter_holds_in_every_key():
    assert set(STRICT) == set(Policy.model_fields)
    strict, loose = Policy.model_validate(STRICT), Policy.model_validate(LOOSE)
    assert dict(stricter(strict, loose)) == dict(stricter(loose, strict)) == dict(strict)
    assert stricter(Policy(), loose).grant == {"web": ()}
    assert stricter(strict, Policy.model_validate({"notify": {"command": "other"}})).notify == strict.notify


@pytest.mark.parametrize(
    ("written", "option", "in_force", "source"),
    [
        (None, None, 8, "8 (this server's default"),
        (5, 2, 2, "2 (this server's --max-clones)"),
        (None, 0, 0, "0 (this server's --max-clones)"),
        (2, 5, 2, "2 (policy.limits.clones, as it was"),
        (None, None, 3, "3 (policy.limits.clones)"),
    ],
)
def test_a_full_quota_says_where_its_number_is_from(project, written, option, in_force, source):
    project.service("web")
    set_policy(project, limits={} if written is None else {"clones": written})
    error = PolicyError(over_quota("ada", ["mine"] * in_force, in_force))
    said = flattened(explain(error, Terms.settle(project.root, option, {})))
    assert said["causes"] == ["over-quota"]
    assert source in said["message"]
    assert ("make room with `down`" in said["message"]) == bool(in_force)


def approve_as_told(project, refusal):
    assert refusal["causes"] == ["not-approved"]
    assert "policy.approve" not in refusal["message"]
    _, *words = shlex.split(re.search("`(envclone approve .*?)`", refusal["message"])[1])
    return CODE.search(at_terminal(project, *words, types=["yes\n"]))[0]


@pytest.mark.soak
def test_red_needs_a_persons_code_though_the_policy_asks_for_none(project, connect):
    project.service("web")
    agent = connect()
    agent.call("up", name="mine")
    settings = {"duration": "9m", "match": {"path": "/private/*"}, "probability": 1}
    red = {"clone": "mine", "kind": "revoke", "target": "workload -> web", "settings": settings}
    code = approve_as_told(project, agent.refusal("fault_add", **red))
    assert agent.get("mine", "web", "/private/a")["status"] == 200
    assert "something else" in agent.refusal("fault_add", **red | {"settings": {}}, code=code)["message"]
    agent.call("fault_add", **red, code=code)
    assert agent.get("mine", "web", "/private/a")["status"] == 403
    assert "has been used" in agent.refusal("fault_add", **red, code=code)["message"]

    file = experiment(project, YELLOW, severity="red")
    code = approve_as_told(project, agent.refusal("trial", experiment=file))
    assert agent.call("trial", experiment=file, code=code)["verdict"] == "held"


@pytest.mark.parametrize("tool", ["compare", "explore"])
@pytest.mark.soak
def test_a_search_obeys_the_policy_of_the_start(project, connect, tool):
    project.service("web")
    set_policy(project, preflight={"command": "false"})
    agent = connect()
    set_policy(project)
    arguments = {"candidates": ["web:A=1"]} if tool == "compare" else {}
    assert agent.refusal(tool, experiment=experiment(project, YELLOW), **arguments)["causes"] == ["preflight"]


@pytest.mark.soak
def test_an_edit_can_tighten_the_policy_but_not_loosen_it(project, connect):
    project.service("web")
    set_policy(project, limits={"clones": 5, "duration": "1m"}, preflight={"ask": "Sure?"})
    agent = connect("--max-clones", "1", "--answer", "Sure?=yes")
    agent.call("up", name="mine")
    set_policy(project, limits={"clones": 50})
    for tool, arguments in ("up", {}), ("up", {"fork": "mine"}), ("trial", {"experiment": experiment(project)}):
        assert agent.refusal(tool, **arguments)["causes"] == ["over-quota"]
    pause = {"clone": "mine", "kind": "latency", "target": "workload -> web"}
    refusal = agent.refusal("fault_add", **pause, settings={"delay": "1ms", "duration": "2m"})
    assert (refusal["causes"], "editing envclone.yaml" in refusal["note"]) == (["over-limit"], True)
    agent.call("fault_add", **pause, settings={"delay": "1ms"})
    set_policy(project, preflight={"ask": "Really?"})
    assert "no tool answers" in agent.refusal("fault_add", **pause, settings={"delay": "1ms"})["message"]
