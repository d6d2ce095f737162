hypothesis: Nothing is lost.
root: [web]
workload: {target: web.api, count: 5, request: {path: /page.txt}}
probes: {lost: {command: echo 2}}
expect: [lost == 0]
