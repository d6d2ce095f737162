service: stock
owner: warehouse-team
source: {root: services, path: services/stock}
stack: program
provides:
  api: {output: url, protocol: http, ready: /health, schema: contracts/schemas/stock.openapi.yaml}
