service: mailer
owner: storefront-team
source: {root: services, path: services/mailer}
stack: program
provides:
  api: {output: url, protocol: http, ready: /health, schema: contracts/schemas/mailer.openapi.yaml}
  receipts: {aws: "s3:bucket", existing: true}
consumes:
  orders.placed: {env: PLACED_URL, expects: contracts/schemas/placed-as-mailer-reads.json}
