hypothesis: redis-benchmark finishes over a slow network, and Redis counts every one of its increments.
root: [redis]
workload:
  command: |
    redis-cli -h "$ENVCLONE_REDIS_DB_HOST" -p "$ENVCLONE_REDIS_DB_PORT" del hits
    redis-benchmark -h "$ENVCLONE_REDIS_DB_HOST" -p "$ENVCLONE_REDIS_DB_PORT" -c 10 -n 500 -q incr hits
  timeout: 30s
faults:
  - {kind: latency, target: workload -> redis, delay: 10ms}
probes:
  hits: {command: 'redis-cli -h "$ENVCLONE_REDIS_DB_HOST" -p "$ENVCLONE_REDIS_DB_PORT" get hits'}
expect: [exit == 0, hits == 500, calls(workload -> redis) >= 10]
