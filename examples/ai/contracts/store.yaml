service: store
source: services
run:
  command: ["${self.python}", store.py]
  env: {DATA: "${self.data}"}
provides:
  api: {protocol: http, ready: /health}
