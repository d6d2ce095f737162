hypothesis: When the primary database dies, its replica takes over, and no order fails or is lost.
workload:
  target: front.web
  rate: 20/s
  count: 40
  timeout: 30s
  request: {method: PUT, path: "/orders/${item.id}", json: {euros: 100}}
  ok: {status: 201}
  save: {id: $.id}
faults:
  - {kind: kill, target: db-eu, after: 500ms}
probes:
  lost: {command: 'python3 checks/missing.py "$ENVCLONE_FRONT_WEB_URL/orders"'}
  us_role: {in: db-us, command: 'redis-cli -h "$HOST" -p "$PORT" role | head -n 1'}
expect: [failed == 0, lost == 0, us_role == master]
