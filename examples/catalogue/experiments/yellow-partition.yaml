hypothesis: Europe takes orders while it is cut off from its replica, which has them all soon after it rejoins.
workload:
  target: front.web
  rate: 20/s
  count: 40
  request: {method: PUT, path: "/orders/${item.id}", json: {euros: 100}}
  ok: {status: 201}
  save: {id: $.id, copies: $.copies}
faults:
  - {kind: partition, target: db-us <-> db-eu}
probes:
  unreplicated: {command: [python3, checks/count.py, copies, "1"]}
  behind: {in: db-us, command: [sh, behind.sh], within: 30s}
  us_role: {in: db-us, command: 'redis-cli -h "$HOST" -p "$PORT" role | head -n 1'}
expect: [failed == 0, unreplicated == 40, behind == 0, us_role == slave]
