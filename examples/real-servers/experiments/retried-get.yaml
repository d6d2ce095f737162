hypothesis: nginx hides two 503s from httpbin by trying a GET again.
workload:
  target: nginx.web
  rate: 50/s
  count: 60
  request: {path: "/get?id=${item.id}"}
  ok: {status: 200, json: {$.args.id: {matches: ".+"}}}
faults:
  - {kind: error, target: nginx -> httpbin, status: 503, first: 2}
expect: [failed == 0]
