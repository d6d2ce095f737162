service: gateway
owner: storefront-team
# The program gets the path of a private copy of `source` as the config key self.source.
source: {root: services, path: services/gateway}
stack: program
provides:
  # With a protocol, the output is an address, and its consumers reach it through the hub.
  api: {output: url, protocol: http, ready: /health, schema: contracts/schemas/gateway.openapi.yaml}
consumes:
  orders.api: {env: ORDERS_URL, expects: contracts/schemas/orders-as-used.openapi.yaml}
