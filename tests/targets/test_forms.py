"""Each form of target breaks the calls that it names, and no others."""

import json
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

from tests.support.agents import ask

HTTP = ["web>orders", "web>stock", "orders>stock", "stock>orders", "workload>orders", "workload>stock"]
AWS = ["orders>placed", "orders>other", "mailer>placed", "workload>placed"]
TEAPOT = 418
BROKEN = {
    "web -> orders": "web>orders",
    "web -> stock.api": "web>stock",
    "orders -> stock": "orders>stock",
    "orders <-> stock": "orders>stock stock>orders",
    "any -> stock": "web>stock orders>stock",
    "any -> orders": "web>orders stock>orders mailer>placed",
    "workload -> orders": "workload>orders",
    "workload -> orders.placed": "workload>placed",
    "orders -> aws": "orders>placed orders>other",
    "mailer -> aws": "mailer>placed",
    "orders -> orders.placed": "orders>placed",
    "mailer -> orders.placed": "mailer>placed",
    "web -> region=eu": "web>orders web>stock",
    "region=eu -> stock": "orders>stock",
    "region=us <-> region=eu": "web>orders web>stock",
    "region=eu -> region=eu": "orders>stock stock>orders orders>placed orders>other",
}


@pytest.fixture(scope="module")
def calls(shop):
    """The arguments of `fetch` for each call, as its caller would make it."""
    settings = {
        name: ask(shop.clone.url(f"{name}.api"), "about")["env"] for name in ("web", "orders", "stock", "mailer")
    }
    outside = {"ORDERS": "orders.api", "STOCK": "stock.api", "PLACED": "orders.placed"}
    settings["workload"] = shop.clone.env | {name: shop.clone.url(product) for name, product in outside.items()}
    found = {}
    for call in (*HTTP, *AWS):
        caller, callee = call.split(">")
        url = settings[caller][callee.upper()]
        headers = {"X-Amz-Target": "AmazonSQS.GetQueueAttributes", "Content-Type": "application/x-amz-json-1.0"}
        aws = {"url": settings[caller]["AWS_ENDPOINT_URL"], "body": json.dumps({"QueueUrl": url}), "headers": headers}
        found[call] = aws if call in AWS else {"url": f"{url}/tea"}
    return found


def status(shop, caller, url, body=None, headers=()):
    if caller != "workload":
        return ask(shop.clone.url(f"{caller}.api"), "fetch", url=url, body=body, headers=headers)["status"]
    connection = HTTPConnection(urlsplit(url).netloc, timeout=20)
    try:
        connection.request("POST" if body else "GET", urlsplit(url).path or "/", body, dict(headers))
        return connection.getresponse().status
    finally:
        connection.close()


def broken(shop, calls):
    statuses = {call: status(shop, call.partition(">")[0], **arguments) for call, arguments in calls.items()}
    assert set(statuses.values()) <= {200, TEAPOT}
    return {call for call, code in statuses.items() if code == TEAPOT}


@pytest.mark.parametrize(("target", "expected"), BROKEN.items(), ids=BROKEN.keys())
def test_an_edge_target(shop, calls, target, expected):
    # The tests' own orders to the services come from the workload too.
    match = {"match": {"path": "/tea"}} if target == "workload -> orders" else {}
    with shop.clone.fault("error", target, status=TEAPOT, **match) as fault:
        assert broken(shop, calls) == set(expected.split())
    assert fault.fired == len(expected.split())
    assert broken(shop, {call: calls[call] for call in expected.split()}) == set()


@pytest.mark.parametrize(("target", "restarted"), [("web", ["web"]), ("stock/2", ["stock"]), ("region=us", ["web"])])
def test_a_service_target(shop, target, restarted):
    def lives():
        names = ("web", "orders", "stock", "stock")
        return {(name, ask(shop.clone.url(f"{name}.api"), "about")["life"]) for name in names}

    before = lives()
    with shop.clone.fault("kill", target):
        pass
    assert [name for name, _ in lives() - before] == restarted
