service: web
owner: web-team
source: web
run:
  command: [python, -S, -m, http.server, --bind, 127.0.0.1, "${self.api.port}"]
provides:
  api: {protocol: http, ready: /}
