import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from urllib.parse import urlsplit

import httpx
import psutil
import pytest

from tests.support.leaks import eventually, leftovers, processes_in

pytestmark = [pytest.mark.soak, pytest.mark.timeout(1200)]


def test_forty_clones_made_eight_at_a_time_share_nothing(project, home):
    project.run("init", "--example")
    with ThreadPoolExecutor(8) as pool:
        clones = list(pool.map(lambda number: project.json("up", "--name", f"c{number}"), range(40)))
    orders = []
    for clone in clones:
        reply = httpx.post(clone["services"]["gateway"]["endpoints"]["api"] + "/orders", json={"sku": "A1"}, timeout=60)
        assert reply.status_code == 201
        orders.append(reply.json()["id"])
    assert len(set(orders)) == 40

    listening = [
        c.laddr for p in processes_in(home) for c in p.net_connections("tcp") if c.status == psutil.CONN_LISTEN
    ]
    assert len({address.port for address in listening}) == len(listening) > 40 * 6
    assert {address.ip for address in listening} == {"127.0.0.1"}
    assert len({urlsplit(clone["services"]["orders"]["endpoints"]["placed"]).port for clone in clones}) == 40

    # Each database has its own clone's order, and that order alone has gone through the queue into the bucket.
    stored = []
    for path in home.glob("clones/*/services/orders/data/orders.db"):
        with closing(sqlite3.connect(path)) as database:
            stored.append([order for (order,) in database.execute("SELECT id FROM orders")])
    assert sorted(stored) == sorted([order] for order in orders)
    for clone, order in zip(clones, orders, strict=True):
        bucket = clone["services"]["mailer"]["endpoints"]["receipts"]
        assert eventually(lambda url=bucket, wanted=order: wanted in httpx.get(url).text)
        assert httpx.get(bucket).text.count("<Key>") == 1

    assert len(project.json("down", "--all")["removed"]) == 40
    assert leftovers(home) == []
