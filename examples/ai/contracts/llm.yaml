service: llm
source: services
run:
  command: ["${self.python}", llm.py]
provides:
  api: {protocol: http, ready: /health}
