# The primary, until Sentinel says otherwise.
service: db-eu
labels: {region: eu}
source: redis
run:
  command: [sh, server.sh]
  build: redis
  build_args: {REDIS_IMAGE: }
  secrets: [PASSWORD]
  env: {HOST: "${self.redis.host}", DATA: "${self.data}", REDISCLI_AUTH: "${self.secrets.PASSWORD}"}
provides:
  redis: {protocol: tcp, port: 6379}
