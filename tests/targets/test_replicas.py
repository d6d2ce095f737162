"""Edges that end in one replica."""

import json

import httpx
import pytest

from envclone.api.reading import sound_project
from envclone.graph.targets import edges_of, plan_fault
from envclone.model.fault import parse_fault
from envclone.model.target import parse_target
from tests.support.agents import ask
from tests.support.leaks import eventually
from tests.targets.conftest import write_shop


def call(shop, caller, callee="stock"):
    """The number of the replica that answered a new connection, or the status if none did."""
    if caller == "workload":
        reply = httpx.post(shop.clone.url("stock") + "/about", trust_env=False, verify=False)
        status, body = reply.status_code, reply.text
    else:
        agent = shop.clone.url(f"{caller}.api")
        reply = ask(agent, "fetch", url=ask(agent, "about")["env"][callee.upper()] + "/about")
        status, body = reply["status"], reply["body"]
    return int(json.loads(body)["env"]["ENVCLONE_REPLICA"]) if status == 200 else status


def one_round(shop, caller):
    return {call(shop, caller) for _ in range(2)}


ROUNDS = {
    "orders -> stock/1": {"orders": {503, 2}},
    "orders -> stock.api/2": {"orders": {1, 503}},
    "any -> stock/2": {"orders": {1, 503}, "web": {1, 503}},
    "workload -> stock/1": {"workload": {503, 2}},
}


@pytest.mark.parametrize(("target", "expected"), ROUNDS.items(), ids=ROUNDS.keys())
def test_one_replica_fails_for_those_callers(shop, target, expected):
    healthy = {caller: {1, 2} for caller in ("web", "orders", "workload")}
    with shop.clone.fault("error", target) as fault:
        assert {caller: one_round(shop, caller) for caller in healthy} == healthy | expected
    assert fault.fired == len(expected)
    assert {caller: one_round(shop, caller) for caller in healthy} == healthy


def test_it_reaches_an_open_connection_and_outlasts_a_restart(shop):
    with httpx.Client(base_url=shop.clone.url("stock"), trust_env=False, verify=False) as pooled:
        mine = int(pooled.post("/about").json()["env"]["ENVCLONE_REPLICA"])
        with shop.clone.fault("error", f"workload -> stock/{3 - mine}"):
            assert pooled.get("/").status_code == 200
        with shop.clone.fault("error", f"workload -> stock/{mine}"):
            assert pooled.get("/").status_code == 503
    with shop.clone.fault("error", "workload -> stock/1"):
        with shop.clone.fault("kill", "stock/1"):
            assert one_round(shop, "workload") == {2}
        assert eventually(lambda: one_round(shop, "workload") == {503, 2})
    assert one_round(shop, "workload") == {1, 2}


@pytest.mark.soak
def test_containers_are_told_apart_as_callers_and_over_udp(shop, runtime):
    if runtime == "process":
        pytest.skip("processes share the hub's ports")

    def from_each_stock(action, **arguments):
        replies = {}
        for _ in range(2):
            with httpx.Client(base_url=shop.clone.url("stock"), trust_env=False, verify=False, timeout=60) as stock:
                number = int(stock.post("/about").json()["env"]["ENVCLONE_REPLICA"])
                reply = stock.post(f"/{action}", json=arguments).json()
            replies[number] = reply.get("status") or reply.get("error")
        return replies

    with shop.clone.fault("error", "orders <-> stock/2"):
        assert from_each_stock("fetch", url="http://orders:8000") == {1: 200, 2: 503}
        assert one_round(shop, "orders") == {1, 503}
    assert from_each_stock("fetch", url="http://orders:8000") == {1: 200, 2: 200}
    with shop.clone.fault("dns", "stock/1 -> orders"):
        assert from_each_stock("resolve", host="orders") == {1: "gaierror", 2: None}
    with shop.clone.fault("blackhole", "web -> stock/2") as fault:
        replies = [shop.ask("web", "datagram", host="stock", port=5353, timeout=2) for _ in range(2)]
    assert (sorted(key for reply in replies for key in reply), fault.fired) == (["error", "reply"], 1)


def planned(project, runtime, fault):
    write_shop(project, runtime)
    kind, target = fault.split(" ", 1)
    return plan_fault(parse_fault({"kind": kind, "target": target}), sound_project(project.root)[0].constellation())


COLOURS = {
    "reset orders -> stock/1": "green",
    "partition stock/1 <-> orders": "green",
    "partition any <-> stock/2": "green",
    "partition stock/1 <-> stock/2": "yellow",
    "reset stock/1 -> aws": "green",
    "reset web -> orders/1": "yellow",
    "reset web/1 -> stock": "yellow",
    "revoke orders -> stock/1": "red",
}


@pytest.mark.parametrize(("fault", "colour"), COLOURS.items())
def test_one_of_several_replicas_is_green(project, fault, colour):
    assert planned(project, "docker", fault).colour == colour


def test_the_other_replicas_are_among_any_callers_of_one(project):
    assert ("stock", "stock.*") in planned(project, "docker", "reset any -> stock/2").edges


REFUSALS = {
    "reset orders -> stock/3": ("process", "there is no stock/3; the replicas of 'stock' are numbered 1 to 2"),
    "reset orders -> stock/0": ("process", "there is no stock/0"),
    "reset stock/1 -> orders": ("process", "whose calls the hub cannot tell apart; write 'stock' in place of"),
    "reset orders <-> stock/1": ("process", "use `--runtime docker`"),
    "reset mailer -> orders.placed/1": ("process", "AWS calls reach no replica"),
    "reset any/1 -> stock": ("process", "'any' has no replicas"),
    "reset orders -> aws/1": ("process", "'aws' has no replicas"),
    "dns orders -> stock/1": ("docker", "a name belongs to a whole service"),
}


@pytest.mark.parametrize("fault", REFUSALS)
def test_what_the_hub_cannot_single_out_is_refused(project, fault):
    on, message = REFUSALS[fault]
    with pytest.raises(ValueError, match=message):
        planned(project, on, fault)


def test_calls_are_not_counted_by_replica(project):
    write_shop(project, "process")
    with pytest.raises(ValueError, match="counted between whole services"):
        edges_of(parse_target("orders -> stock/1"), sound_project(project.root)[0].constellation())
