# Ten services, four levels deep, each waiting until those that it calls are healthy. Only the front declares its port.
#
#   front ─┬─ catalog ── pricing ─── rates
#          ├─ cart ───── stock ───── cache (Redis)
#          └─ orders ─── payments ── ledger

x-timing: &timing
  interval: ${CHECK_INTERVAL:-1s}
  timeout: 5s
  retries: 300 # Enough for 30 s at the shortest interval.

x-relay: &relay
  image: envclone-test/python
  command: [python3, /app/relay.py]
  volumes: ["./relay.py:/app/relay.py:ro"]
  healthcheck: {<<: *timing, test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8000/health"]}

x-ready: &ready {condition: service_healthy}

services:
  front:
    <<: *relay
    ports: ["127.0.0.1::8000"]
    environment: {CALLS: "http://catalog:8000 http://cart:8000 http://orders:8000"}
    depends_on: {catalog: *ready, cart: *ready, orders: *ready}

  catalog: {<<: *relay, environment: {CALLS: "http://pricing:8000"}, depends_on: {pricing: *ready}}
  pricing: {<<: *relay, environment: {CALLS: "http://rates:8000"}, depends_on: {rates: *ready}}
  rates: *relay

  cart: {<<: *relay, environment: {CALLS: "http://stock:8000"}, depends_on: {stock: *ready}}
  stock: {<<: *relay, environment: {CALLS: "redis://cache:6379"}, depends_on: {cache: *ready}}
  cache:
    image: envclone-test/redis
    healthcheck: {<<: *timing, test: [CMD, redis-cli, ping]}

  orders: {<<: *relay, environment: {CALLS: "http://payments:8000"}, depends_on: {payments: *ready}}
  payments: {<<: *relay, environment: {CALLS: "http://ledger:8000"}, depends_on: {ledger: *ready}}
  ledger: *relay
