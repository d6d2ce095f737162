# An experiment states a belief. `envclone trial` clones the shop, breaks it this way, and says if the belief held.
hypothesis: No accepted order is lost while stock answers slowly.
owner: checkout-team
workload:
  target: gateway.api
  rate: 50/s
  count: 100
  request: {method: POST, path: /orders, json: {sku: A1, ref: "${item.id}"}}
  ok: {status: 201, json: {$.state: accepted}}
  save: {order: $.id}
faults:
  - {kind: latency, target: orders -> stock, delay: 300ms, probability: 50%}
probes:
  lost: {command: ["${self.python}", checks/lost_orders.py]}
  # Receipts are written in the background, so this one is given time.
  missing_receipts: {command: ["${self.python}", checks/missing_receipts.py], within: 30s}
expect: [errors < 5%, p95 < 5s, lost == 0, missing_receipts == 0, contract_violations == 0]
abort_when: [errors > 90%]
