hypothesis: Over the bank's rate limit, the API backs off and shows the last rate that it knows.
workload:
  target: front.web
  rate: 20/s
  count: 60
  request: {path: /rate}
  ok: {status: 200, json: {$.rate: 1.08}}
  save: {stale: $.stale}
faults:
  - {kind: throttle, target: egress -> bank, rate: 2/s}
probes:
  stale: {command: [python3, checks/count.py, stale, "true"]}
expect: [failed == 0, stale > 0, amplification(egress -> bank) < 0.75]
