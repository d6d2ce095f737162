import shutil
import time

import httpx
import pytest

import envclone
from envclone.compat.exchange import HttpReply, HttpRequest
from envclone.compat.openapi.traffic import operation_of, reply_problems
from envclone.compat.side import Side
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
    assert (trial["measures"]["contract_violations"], trial["undeclared_edges"]) == (0, [])
    assert files_in(shop) == before


def test_a_lost_reply_charges_twice(shop):
    measures = only_trial(shop, DOUBLE_CHARGE, "refuted")["measures"]
    assert measures["double_charges"] >= 1
    assert measures["errors"] == measures["contract_violations"] == 0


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

        bodies = [[], {}, {"sku": "Z9"}, *[{"sku": "C3"}] * 4]
        attempts = [http.post(clone.url("gateway.api") + "/orders", json=body) for body in bodies]
        assert [reply.status_code for reply in attempts] == [400, 400, 404, 201, 201, 201, 409]

        names = ("gateway", "orders", "stock", "payments", "mailer")
        gateway, orders, stock, payments, mailer = (clone.url(f"{name}.api") for name in names)
        charge = {"json": {"order": "x", "cents": 1}, "headers": {"Idempotency-Key": "x"}}
        replies = {
            "gateway": [placed, *attempts, *(http.get(f"{gateway}/orders/{each}") for each in (order["id"], "x"))],
            "orders": [http.get(f"{orders}/orders{rest}") for rest in ("", "/x", f"/{order['id']}")],
            "stock": [http.get(f"{stock}/items"), http.post(f"{stock}/reservations", json={"order": "x", "sku": "C3"})],
            "payments": [*(http.post(f"{payments}/charges", **charge) for _ in "12"), http.get(f"{payments}/charges")],
            "mailer": [receipt, http.get(f"{mailer}/receipts/x")],
        }
    for name, answers in replies.items():
        side = Side(shop / f"contracts/schemas/{name}.openapi.yaml")
        for answer in answers:
            request = HttpRequest((), b"", answer.request.method, answer.request.url.path)
            reply = HttpReply(tuple(answer.headers.items()), answer.content, answer.status_code)
            assert operation_of(side, request.method, request.target)
            assert reply_problems(side, request, reply, partial=False) == []


def replace_once(path, old, new):
    text = path.read_text()
    assert text.count(old) == 1
    path.write_text(text.replace(old, new))
