#!/bin/sh
# Acts as the official image's does: takes bare options, and gives up root.
set -e
case $1 in -* | *.conf) set -- redis-server "$@" ;; esac
if [ "$1" = redis-server ] && [ "$(id -u)" = 0 ]; then
  chown -R redis .
  exec su -p redis -- "$0" "$@"
fi
exec "$@"
