# The way in. It prefers Europe, and turns to America when nobody answers there.
service: front
source: nginx
run:
  command: [sh, start.sh, front.conf]
  build: nginx
  build_args: {NGINX_IMAGE: }
  env:
    LISTEN: "${self.web.host}:${self.web.port}"
    UPSTREAM: "${api-eu.api.host}:${api-eu.api.port}"
    BACKUP: "${api-us.api.host}:${api-us.api.port}"
provides:
  web: {protocol: http, ready: /health}
consumes:
  api-eu.api: {}
  api-us.api: {}
