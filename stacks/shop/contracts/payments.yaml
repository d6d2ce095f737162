service: payments
owner: payments-team
source: {root: services, path: services/payments}
stack: program
provides:
  api: {output: url, protocol: http, ready: /health, schema: contracts/schemas/payments.openapi.yaml}
