#!/bin/sh
# Acts as the official image's does: gives up root, and on the first start makes the database and runs the init files.
set -e

initialise() {
  export POSTGRES_USER="${POSTGRES_USER:-postgres}"
  export POSTGRES_DB="${POSTGRES_DB:-$POSTGRES_USER}"
  method=${POSTGRES_HOST_AUTH_METHOD:-scram-sha-256}
  [ "$method" = trust ] || : "${POSTGRES_PASSWORD:?must be set}"
  # shellcheck disable=SC2086  # One word for each argument.
  printf '%s\n' "$POSTGRES_PASSWORD" | initdb --username "$POSTGRES_USER" --auth trust --pwfile /dev/stdin $POSTGRES_INITDB_ARGS
  echo "host all all all $method" >>"$PGDATA/pg_hba.conf"

  # With no TCP port yet, so that nobody takes this server for the real one.
  pg_ctl start --wait --options "-c listen_addresses="
  [ "$POSTGRES_DB" = postgres ] || createdb --username "$POSTGRES_USER" "$POSTGRES_DB"
  for file in /docker-entrypoint-initdb.d/*; do
    case $file in
      *.sh) bash -e "$file" ;;
      *.sql) psql --set ON_ERROR_STOP=1 --username "$POSTGRES_USER" --dbname "$POSTGRES_DB" --file "$file" ;;
    esac
  done
  pg_ctl stop --wait --mode fast
}

case $1 in -*) set -- postgres "$@" ;; esac
if [ "$1" = postgres ]; then
  if [ "$(id -u)" = 0 ]; then
    mkdir -p "$PGDATA"
    chown -R postgres: "$PGDATA"
    exec su -p postgres -- "$0" "$@"
  fi
  chmod 700 "$PGDATA" || true
  [ -s "$PGDATA/PG_VERSION" ] || initialise
fi
exec "$@"
