import json
import shutil
import time

import httpx
import jsonschema_rs
import pytest

import envclone
from tests.examples.command_line import REPOSITORY, files_in, only_trial, run_envclone

DOUBLE_CHARGE = "experiments/known-bugs/double-charge.yaml"
UNSAFE_CALL = '{"order": order_id, "cents": cents})'
SAFE_CALL = '{"order": order_id, "cents": cents}, {"Idempotency-Key": order_id})'


@pytest.fixture
def shop(tmp_path):
    """A copy of only those parts that `init --example` copies."""
    folder = tmp_path / "shop"
    for part in ("contracts", "services", "experiments", "checks"):
        shutil.copytree(REPOSITORY / part, folder / part, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(REPOSITORY / "envclone.yaml", folder)
    return folder


def test_every_edge_is_proved(shop):
    code, report = run_envclone(shop, "check", "--require-proof")
    assert (code, report["problems"]) == (0, [])
    assert {edge["verdict"] for edge in report["edges"]} == {"compatible"}


def test_slow_stock_holds_and_leaves_the_project_as_it_was(shop):
    before = files_in(shop)
    trial = only_trial(shop, "experiments/slow-stock.yaml", "held")
    assert (trial["measures"]["lost"], trial["measures"]["missing_receipts"]) == (0, 0)
    assert files_in(shop) == before


def test_a_lost_reply_charges_twice(shop):
    measures = only_trial(shop, DOUBLE_CHARGE, "refuted")["measures"]
    assert measures["double_charges"] >= 1
    assert measures["errors"] == 0


def test_an_idempotency_key_fixes_the_double_charge(shop):
    replace_once(shop / "services/orders/app.py", UNSAFE_CALL, SAFE_CALL)
    assert only_trial(shop, DOUBLE_CHARGE, "held")["measures"]["double_charges"] == 0


def test_the_probes_notice_orders_that_are_dropped(shop):
    replace_once(shop / "services/orders/app.py", '    database.run(f"INSERT', '    print(f"INSERT')
    replace_once(shop / "experiments/slow-stock.yaml", "within: 30s", "within: 0s")
    measures = only_trial(shop, "experiments/slow-stock.yaml", "refuted")["measures"]
    assert measures["lost"] == measures["missing_receipts"] >= 100


def test_an_order_goes_through_the_queue_to_a_receipt(shop):
    with envclone.Project.load(shop).clone("gateway") as clone, httpx.Client(trust_env=False, timeout=30) as http:
        placed = http.post(clone.url("gateway.api") + "/orders", json={"sku": "A1", "ref": "mine"})
        order = placed.json()
        assert placed.status_code == 201
        assert order == {"id": order["id"], "state": "accepted", "sku": "A1", "cents": 1250, "ref": "mine"}
        assert http.get(f"{clone.url('gateway.api')}/orders/{order['id']}").json() == order

        deadline = time.monotonic() + 30
        while (receipt := http.get(f"{clone.url('mailer.api')}/receipts/{order['id']}")).status_code != 200:
            assert time.monotonic() < deadline, receipt.text
            time.sleep(0.05)
        assert receipt.json()["text"] == "Thank you. You paid 12.50 for A1."

        replies = {
            "gateway-order": placed,
            "receipt": receipt,
            "order": http.get(f"{clone.url('orders.api')}/orders/{order['id']}"),
            "reservation": http.post(clone.url("stock.api") + "/reservations", json={"order": "x", "sku": "B2"}),
            "charge": http.post(clone.url("payments.api") + "/charges", json={"order": "x", "cents": 1}),
        }
        for name, reply in replies.items():
            jsonschema_rs.validate(json.loads((shop / f"contracts/schemas/{name}.json").read_text()), reply.json())

        bodies = [[], {}, {"sku": "Z9"}, *[{"sku": "C3"}] * 4]
        statuses = [http.post(clone.url("gateway.api") + "/orders", json=body).status_code for body in bodies]
        assert statuses == [400, 400, 404, 201, 201, 201, 409]


def replace_once(path, old, new):
    text = path.read_text()
    assert text.count(old) == 1
    path.write_text(text.replace(old, new))
