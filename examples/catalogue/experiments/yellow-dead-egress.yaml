hypothesis: With the egress proxy dead, the last rate is shown and marked stale, and fresh ones return with the proxy.
workload:
  target: front.web
  rate: 20/s
  count: 60
  request: {path: /rate}
  ok: {status: 200, json: {$.rate: 1.08}}
  save: {stale: $.stale}
faults:
  - {kind: kill, target: egress}
probes:
  stale: {command: [python3, checks/count.py, stale, "true"]}
  stale_afterwards: {command: [python3, checks/read.py, /rate, stale], within: 30s}
expect: [failed == 0, stale == 60, stale_afterwards == false]
