# Takes the place of contracts/llm.yaml.
service: llm
source: real-model
run:
  command: ["${env.MODEL_PYTHON}", server.py]
  env: {MODEL_FOLDER: "${env.MODEL_FOLDER}", OMP_NUM_THREADS: 1}
  ready_within: 5m
provides:
  api: {protocol: http, ready: /health}
