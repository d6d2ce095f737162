service: model
source: services
run:
  command: ["${self.python}", model.py]
  env: {HARDENED: "${env.HARDENED}", OMP_NUM_THREADS: 1}
provides:
  api: {protocol: http, ready: /health}
consumes:
  edge.api: {env: EDGE_URL}
