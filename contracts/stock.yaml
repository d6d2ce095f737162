service: stock
owner: warehouse-team
source: {root: services, path: services/stock}
run:
  command: ["${self.python}", app.py]
  env: {PYTHONPATH: .., DB: "${self.data}/stock.db"}
provides:
  api: {protocol: http, port: 8000, ready: /health, schema: contracts/schemas/reservation.json}
