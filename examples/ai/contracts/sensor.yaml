service: sensor
source: services
run:
  command: ["${self.python}", sensor.py]
provides:
  api: {protocol: http, ready: /health}
