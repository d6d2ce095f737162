#!/bin/sh
# Usage: with-python-image.sh COMMAND... Runs it with an image for the hub and the shop: the official one, which is
# their default, or a stand-in where that cannot be pulled.
set -eu
official=python:3.13-slim

has_engine() { docker version >/dev/null 2>&1; }
is_chosen() { [ -n "${ENVCLONE_HUB_IMAGE:-}" ] && [ -n "${SHOP_BASE_IMAGE:-}" ]; }
has_official() { docker image inspect $official >/dev/null 2>&1 || docker pull $official 2>/dev/null; }

# With no engine, it is envclone that says what to do.
if has_engine && ! is_chosen && ! has_official; then
  # Not 1, which would pass for a verdict.
  "$(dirname "$0")/make-images.sh" python || exit 5
  export ENVCLONE_HUB_IMAGE="${ENVCLONE_HUB_IMAGE:-envclone-test/python}"
  export SHOP_BASE_IMAGE="${SHOP_BASE_IMAGE:-envclone-test/python}"
fi
exec "$@"
