service: stock
owner: warehouse-team
source: {root: services, path: services/stock}
run:
  command: ["${self.python}", app.py]
  build: services
  build_args: {SERVICE: stock, SHOP_BASE_IMAGE: }
  env: {PYTHONPATH: .., DB: "${self.data}/stock.db"}
provides:
  api: {protocol: http, port: 8000, ready: /health, schema: contracts/schemas/stock.openapi.yaml}
