service: fallback
source: services
run:
  command: ["${self.python}", fallback.py]
provides:
  api: {protocol: http, ready: /health}
