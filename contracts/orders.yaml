service: orders
owner: checkout-team
source: {root: services, path: services/orders}
run:
  command: ["${self.python}", app.py]
  build: services
  build_args: {SERVICE: orders, SHOP_BASE_IMAGE: }
  # ${self.data} is a folder that belongs to this service in this clone.
  env: {PYTHONPATH: .., DB: "${self.data}/orders.db"}
provides:
  api: {protocol: http, port: 8000, ready: /health, schema: contracts/schemas/orders.openapi.yaml}
  # Each clone gets a queue of its own, in an AWS emulator of its own.
  placed:
    aws: "sqs:queue"
    with: {Attributes: {VisibilityTimeout: 5}}
    schema: contracts/schemas/placed.json
    env: PLACED_URL
consumes:
  stock.api: {env: STOCK_URL, expects: contracts/schemas/stock-as-used.openapi.yaml}
  payments.api: {env: PAYMENTS_URL, expects: contracts/schemas/payments-as-used.openapi.yaml}
