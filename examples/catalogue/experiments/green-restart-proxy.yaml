hypothesis: A restart of the egress proxy fails no quote.
workload:
  target: front.web
  rate: 50/s
  count: 100
  timeout: 30s
  request: {path: /quote}
  ok: {status: 200, json: {$.rate: 1.08}}
faults:
  - {kind: restart, target: egress, after: 500ms}
expect: [failed == 0]
