hypothesis: While the API holds an outdated key to the egress proxy, it uses its second, and no quote fails.
workload:
  target: front.web
  rate: 20/s
  count: 40
  timeout: 30s
  request: {path: /quote}
  ok: {status: 200, json: {$.rate: 1.08}}
  save: {key: $.key}
faults:
  - {kind: rotate, target: egress, secret: FIRST_KEY}
probes:
  with_second_key: {command: [python3, checks/count.py, key, second]}
  key_afterwards: {command: [python3, checks/read.py, /quote, key], within: 30s}
expect: [failed == 0, with_second_key == 40, key_afterwards == first]
