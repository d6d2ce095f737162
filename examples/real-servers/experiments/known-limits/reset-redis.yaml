# Refuted: redis-benchmark does not reconnect; it exits at the first broken connection.
hypothesis: redis-benchmark finishes although its connections to Redis are reset.
root: [redis]
workload:
  command: redis-benchmark -h "$ENVCLONE_REDIS_DB_HOST" -p "$ENVCLONE_REDIS_DB_PORT" -c 10 -n 500 -q incr hits
  timeout: 30s
faults:
  - {kind: reset, target: workload -> redis}
expect: [exit == 0]
