# This belief is false. When a payment goes through but its reply is lost, orders tries again, and pays again.
# To fix it, pass {"Idempotency-Key": order_id} as the headers of that call in services/orders/app.py.
hypothesis: No order is charged twice when a reply from payments is lost.
owner: checkout-team
workload:
  target: gateway.api
  rate: 50/s
  count: 100
  request: {method: POST, path: /orders, json: {sku: A1, ref: "${item.id}"}}
  ok: {status: 201, json: {$.state: accepted}}
  save: {order: $.id}
faults:
  - {kind: lose-reply, target: orders -> payments, first: 2}
probes:
  double_charges: {command: ["${self.python}", checks/double_charges.py]}
  # So that charging nobody does not pass for a fix.
  unpaid: {command: ["${self.python}", checks/unpaid_orders.py]}
expect: [errors < 5%, double_charges == 0, unpaid == 0]
