hypothesis: When all of Europe dies, America takes every order, and has those that Europe acknowledged.
workload:
  target: front.web
  rate: 20/s
  count: 40
  timeout: 30s
  request: {method: PUT, path: "/orders/${item.id}", json: {euros: 100}}
  ok: {status: 201}
  save: {id: $.id, region: $.region}
faults:
  - {kind: kill, target: region=eu, after: 500ms}
probes:
  lost: {command: 'python3 checks/missing.py "$ENVCLONE_FRONT_WEB_URL/orders"'}
  taken_in_us: {command: [python3, checks/count.py, region, us]}
  us_role: {in: db-us, command: 'redis-cli -h "$HOST" -p "$PORT" role | head -n 1'}
expect: [failed == 0, lost == 0, taken_in_us > 0, us_role == master]
