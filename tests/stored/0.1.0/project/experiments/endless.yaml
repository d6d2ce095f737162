hypothesis: It ends.
root: [web]
workload: {target: web.api, count: 5, request: {path: /page.txt}}
probes: {lost: {command: sleep 60}}
expect: [lost == 0]
