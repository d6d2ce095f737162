service: api-us
labels: {region: us}
run:
  like: api-eu
  replicas: 1
  env: {REGION: us}
provides:
  api: {protocol: http, ready: /health}
