# It is in neither region, so it outlives the loss of one. Production would have three.
service: sentinel
source: redis
run:
  command: [sh, sentinel.sh, "${db-eu.redis.host}", "${db-eu.redis.port}"]
  build: redis
  build_args: {REDIS_IMAGE: }
  env:
    HOST: "${self.redis.host}"
    REDISCLI_AUTH: "${db-eu.secrets.PASSWORD}"
    # How many Sentinels must agree. With 2, this one never promotes the replica.
    QUORUM: 1
provides:
  redis: {protocol: tcp, port: 26379}
consumes:
  db-eu.redis: {}
  db-us.redis: {}
