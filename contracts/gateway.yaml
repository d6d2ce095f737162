# A contract says how one service runs, what it provides and what it consumes.
service: gateway
owner: storefront-team
# Each clone runs it in a private copy of `root`, so that it can import services/web.py.
source: {root: services, path: services/gateway}
run:
  command: ["${self.python}", app.py]
  # For `--runtime docker`. An argument with no value is taken from your environment, if it is set there.
  build: services
  build_args: {SERVICE: gateway, SHOP_BASE_IMAGE: }
  env: {PYTHONPATH: ..}
  stateless: true
provides:
  api: {protocol: http, port: 8000, ready: /health, schema: contracts/schemas/gateway.openapi.yaml}
consumes:
  # `envclone check` proves that orders serves each call that this service makes, with replies that it can read.
  orders.api: {env: ORDERS_URL, expects: contracts/schemas/orders-as-used.openapi.yaml}
