service: reviewer
source: services
run:
  command: ["${self.python}", reviewer.py]
  env: {HARDENED: "${env.HARDENED}"}
provides:
  api: {protocol: http, ready: /health}
consumes:
  store.api: {env: STORE_URL}
