#!/bin/sh
# Installs the browser in which reports are tested, where that needs no password: as root with apt, or under CI.
# Elsewhere it says what is missing, and those tests are skipped.
set -eu
! command -v chromium >/dev/null || exit 0

as_root=
[ "$(id -u)" = 0 ] || as_root="sudo -n"
if ! command -v apt-get >/dev/null || { [ -n "$as_root" ] && [ "${CI:-}" != true ]; }; then
  echo "Not installed, so some tests are skipped: chromium" >&2
  exit 0
fi
$as_root apt-get update -qq
$as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
  chromium fonts-dejavu-core >/dev/null
