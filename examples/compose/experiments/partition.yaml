# The partition resets the worker's open connection, and its new ones get no answer until the partition ends.
hypothesis: After it has been cut off from PostgreSQL, the worker reconnects and catches up within ten seconds.
workload:
  target: nginx.80
  rate: 20/s
  duration: 3s
  request: {method: POST, path: /notes, json: {text: "${item.id}"}}
  # A 202 means that the note is still in the queue.
  ok: {status: 201}
faults:
  - {kind: partition, target: worker <-> db, after: 500ms, duration: 2s}
probes:
  backlog: {command: [redis-cli, llen, queue], in: cache, within: 10s}
expect: [recovery < 10s, backlog == 0]
