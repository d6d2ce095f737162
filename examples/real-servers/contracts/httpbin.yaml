service: httpbin
source: false
run:
  command: ["${self.python}", -m, gunicorn, --bind, "127.0.0.1:${self.api.port}", --threads, "8", "httpbin:app"]
provides:
  api: {protocol: http, ready: /status/200}
