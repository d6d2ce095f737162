service: nginx
source: nginx
run:
  # nginx reads no variables in its configuration, so the addresses are written into a copy of it.
  # Under root, `user` keeps the workers able to reach the private folder; otherwise nginx ignores it.
  command: |
    sed -e "s/@PORT@/$PORT/" -e "s/@HTTPBIN@/${httpbin.api.host}:${httpbin.api.port}/" nginx.conf > "$TMPDIR/nginx.conf"
    PATH="$PATH:/usr/sbin"
    exec nginx -e stderr -p "$TMPDIR" -c nginx.conf -g "user $(id -un) $(id -gn);"
provides:
  web: {protocol: http, ready: /nginx-health}
consumes:
  httpbin.api: {}
