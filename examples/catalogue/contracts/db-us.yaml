service: db-us
labels: {region: us}
source: redis
run:
  command: [sh, server.sh, --replicaof, "${db-eu.redis.host}", "${db-eu.redis.port}"]
  build: redis
  build_args: {REDIS_IMAGE: }
  env: {HOST: "${self.redis.host}", DATA: "${self.data}", REDISCLI_AUTH: "${db-eu.secrets.PASSWORD}"}
provides:
  redis: {protocol: tcp, port: 6379}
consumes:
  db-eu.redis: {}
