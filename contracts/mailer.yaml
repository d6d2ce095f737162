# No service calls the mailer. It joins every clone of orders because it reads that service's queue.
service: mailer
owner: storefront-team
source: {root: services, path: services/mailer}
run:
  command: ["${self.python}", app.py]
  build: services
  build_args: {SERVICE: mailer, SHOP_BASE_IMAGE: }
  env: {PYTHONPATH: ..}
provides:
  api: {protocol: http, port: 8000, ready: /health, schema: contracts/schemas/mailer.openapi.yaml}
  receipts: {aws: "s3:bucket", env: RECEIPTS_BUCKET}
consumes:
  orders.placed: {env: PLACED_URL, expects: contracts/schemas/placed-as-mailer-reads.json}
