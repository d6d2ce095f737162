hypothesis: With three seconds of latency between the regions, orders do not wait for the replica, which catches up.
workload:
  target: front.web
  rate: 20/s
  count: 60
  timeout: 30s
  request: {method: PUT, path: "/orders/${item.id}", json: {euros: 100}}
  ok: {status: 201}
  save: {id: $.id, copies: $.copies}
faults:
  # As region=us -> region=eu it would be red.
  - {kind: latency, target: db-us -> db-eu, delay: 3s}
probes:
  unreplicated: {command: [python3, checks/count.py, copies, "1"]}
  behind: {in: db-us, command: [sh, behind.sh], within: 30s}
expect: [failed == 0, p50 < 2s, unreplicated == 60, behind == 0]
