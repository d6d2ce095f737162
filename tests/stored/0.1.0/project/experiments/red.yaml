hypothesis: Nobody minds.
root: [web]
workload: {target: web.api, count: 5, request: {path: /page.txt}}
severity: red
expect: [failed == 0]
