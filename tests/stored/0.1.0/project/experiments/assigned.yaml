hypothesis: Errors are hidden.
root: [web]
workload: {target: web.api, count: 5, request: {path: /page.txt}}
faults: [{kind: error, target: workload -> web}]
expect: [failed == 0]
