#!/bin/sh
# Usage: start.sh SITE.conf. nginx reads no variables, so the addresses are written into a copy of the file.
set -e
folder=$(mktemp -d)
cp nginx.conf "$folder"
sed -e "s/@LISTEN@/$LISTEN/" -e "s/@UPSTREAM@/$UPSTREAM/" -e "s/@BACKUP@/$BACKUP/" \
  -e "s/@KEYS@/$FIRST_KEY|$SECOND_KEY/" "$1" >"$folder/site.conf"
PATH="$PATH:/usr/sbin"
# Under root, `user` keeps the workers able to reach the folder. Otherwise nginx ignores it.
exec nginx -e stderr -p "$folder" -c nginx.conf -g "user $(id -un) $(id -gn);"
