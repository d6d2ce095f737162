hypothesis: The café page is served.
root: [web]
workload: {target: web.api, count: 5, request: {path: /menu.txt}}
expect: [failed == 0]
