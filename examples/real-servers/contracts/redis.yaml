service: redis
source: false
run:
  command: [redis-server, --bind, 127.0.0.1, --port, "${self.db.port}", --dir, "${self.data}", --save, ""]
provides:
  db: {protocol: tcp}
