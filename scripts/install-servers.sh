#!/bin/sh
# Usage: install-servers.sh [PROGRAM:PACKAGE...]
# Installs the real servers that tests and benchmarks run, where that needs no password: as root with apt, or under CI.
# Elsewhere it says what is missing, and the suites that need it are skipped.
set -eu
PATH=$PATH:/usr/sbin
packages=
for pair in nginx:nginx-light haproxy:haproxy redis-server:redis-server redis-benchmark:redis-tools "$@"; do
  command -v "${pair%:*}" >/dev/null || packages="$packages ${pair#*:}"
done
[ -n "$packages" ] || exit 0

as_root=
[ "$(id -u)" = 0 ] || as_root="sudo -n"
if ! command -v apt-get >/dev/null || { [ -n "$as_root" ] && [ "${CI:-}" != true ]; }; then
  echo "Not installed, so some tests are skipped:$packages" >&2
  exit 0
fi
$as_root apt-get update -qq
# shellcheck disable=SC2086  # One word for each package.
$as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $packages >/dev/null
