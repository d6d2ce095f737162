# envclone sees the lookups of containers only, so this one needs the Docker runtime.
hypothesis: When the egress proxy's name no longer resolves, quotes go on through its last known address.
workload:
  target: front.web
  rate: 20/s
  count: 40
  request: {path: /quote}
  ok: {status: 200, json: {$.rate: 1.08}}
faults:
  - {kind: dns, target: api-eu -> egress}
expect: [failed == 0]
