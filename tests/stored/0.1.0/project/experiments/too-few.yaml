hypothesis: Errors are rare.
root: [web]
workload: {target: web.api, count: 5, request: {path: /page.txt}}
faults: [{kind: latency, target: workload -> web, delay: 5ms}]
expect: [errors < 1%, p95 < 10s]
