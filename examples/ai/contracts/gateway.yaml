service: gateway
source: services
run:
  command: ["${self.python}", gateway.py]
  env: {HARDENED: "${env.HARDENED}"}
provides:
  api: {protocol: http, ready: /health}
consumes:
  sensor.api: {env: SENSOR_URL}
  model.api: {env: MODEL_URL}
  fallback.api: {env: FALLBACK_URL}
  reviewer.api: {env: REVIEWER_URL}
