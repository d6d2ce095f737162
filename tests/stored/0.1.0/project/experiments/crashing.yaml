hypothesis: The probe works.
root: [web]
workload: {target: web.api, count: 5, request: {path: /page.txt}}
probes: {lost: {command: exit 1}}
expect: [lost == 0]
