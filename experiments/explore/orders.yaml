# It names no fault. `envclone explore experiments/explore/orders.yaml` looks for those that make it false.
hypothesis: Whatever breaks, each accepted order is kept and is paid for exactly once.
owner: checkout-team
workload:
  target: gateway.api
  rate: 40/s
  count: 20
  request: {method: POST, path: /orders, json: {sku: A1, ref: "${item.id}"}}
  ok: {status: 201, json: {$.state: accepted}}
  save: {order: $.id}
probes:
  lost: {command: ["${self.python}", checks/lost_orders.py]}
  unpaid: {command: ["${self.python}", checks/unpaid_orders.py]}
  double_charges: {command: ["${self.python}", checks/double_charges.py]}
expect: [lost == 0, unpaid == 0, double_charges == 0]
