service: payments
owner: payments-team
source: {root: services, path: services/payments}
run:
  command: ["${self.python}", app.py]
  build: services
  build_args: {SERVICE: payments, SHOP_BASE_IMAGE: }
  env: {PYTHONPATH: .., DB: "${self.data}/payments.db"}
provides:
  api: {protocol: http, port: 8000, ready: /health, schema: contracts/schemas/payments.openapi.yaml}
