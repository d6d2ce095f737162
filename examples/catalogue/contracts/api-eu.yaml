service: api-eu
labels: {region: eu}
source: services
run:
  command: ["${self.python}", api.py]
  build: services
  build_args: {PYTHON_IMAGE: }
  replicas: 2
  env:
    REGION: eu
    HOST: "${self.api.host}"
    DATABASES: "${db-eu.redis.url} ${db-us.redis.url}"
    DATABASE_PASSWORD: "${db-eu.secrets.PASSWORD}"
    EGRESS_KEYS: "${egress.secrets.FIRST_KEY} ${egress.secrets.SECOND_KEY}"
    # The protections. 0 switches one off.
    RETRY_SECONDS: 20
    REPLICA_WAIT_MS: 200
    TRY_SECOND_KEY: 1
    SERVE_STALE_RATE: 1
    OBEY_RETRY_AFTER: 1
    REMEMBER_ADDRESSES: 1
provides:
  api: {protocol: http, ready: /health}
consumes:
  db-eu.redis: {}
  db-us.redis: {}
  sentinel.redis: {env: SENTINEL_URL}
  egress.proxy: {env: EGRESS_URL}
