service: orders
owner: checkout-team
source: {root: services, path: services/orders}
stack: program
provides:
  api: {output: url, protocol: http, ready: /health, schema: contracts/schemas/orders.openapi.yaml}
  # The stack creates it, under the name that it gets as self.placed.name.
  placed: {aws: "sqs:queue", existing: true, schema: contracts/schemas/placed.json, env: PLACED_URL}
consumes:
  stock.api: {env: STOCK_URL, expects: contracts/schemas/stock-as-used.openapi.yaml}
  payments.api: {env: PAYMENTS_URL, expects: contracts/schemas/payments-as-used.openapi.yaml}
