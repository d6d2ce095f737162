hypothesis: When one replica of the API dies, the other takes all of its orders, and none fails or leaves the region.
workload:
  target: front.web
  rate: 20/s
  count: 40
  timeout: 30s
  request: {method: PUT, path: "/orders/${item.id}", json: {euros: 100}}
  ok: {status: 201}
  save: {id: $.id}
faults:
  - {kind: kill, target: api-eu/1, after: 500ms}
probes:
  lost: {command: 'python3 checks/missing.py "$ENVCLONE_FRONT_WEB_URL/orders"'}
expect: [failed == 0, lost == 0, calls(front -> api-us) == 0]
