# The only way out to the third party. It accepts either of two keys, so that one can be replaced at a time.
service: egress
source: nginx
run:
  command: [sh, start.sh, egress.conf]
  build: nginx
  build_args: {NGINX_IMAGE: }
  secrets: [FIRST_KEY, SECOND_KEY]
  env:
    LISTEN: "${self.proxy.host}:${self.proxy.port}"
    UPSTREAM: "${bank.api.host}:${bank.api.port}"
provides:
  proxy: {protocol: http, ready: /health}
consumes:
  bank.api: {}
