# Refuted: nginx does not send a POST a second time, since the first may have had an effect.
hypothesis: nginx hides two 503s from httpbin by trying a POST again.
workload:
  target: nginx.web
  rate: 50/s
  count: 60
  request: {method: POST, path: /post, json: {id: "${item.id}"}}
  ok: {status: 200}
faults:
  - {kind: error, target: nginx -> httpbin, status: 503, first: 2}
expect: [failed == 0]
