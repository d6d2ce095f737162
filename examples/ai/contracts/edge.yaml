service: edge
source: services
run:
  command: ["${self.python}", edge.py]
  env: {HARDENED: "${env.HARDENED}"}
provides:
  api: {protocol: http, ready: /health}
consumes:
  model.api: {env: MODEL_URL}
  sensor.api: {env: SENSOR_URL}
