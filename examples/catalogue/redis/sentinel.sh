#!/bin/sh
# Usage: sentinel.sh PRIMARY_HOST PRIMARY_PORT
set -e
# Once this service is ready, there is a replica to fail over to.
until redis-cli -h "$1" -p "$2" info replication | grep -q state=online; do sleep 0.1; done

settings=$(mktemp)
cat >"$settings" <<END
bind $HOST
port $PORT
sentinel resolve-hostnames yes
sentinel announce-hostnames yes
sentinel monitor main $1 $2 $QUORUM
sentinel auth-pass main $REDISCLI_AUTH
sentinel down-after-milliseconds main 3000
END

# Sentinel refuses to promote a replica that it has not heard from lately, and by default it asks every ten seconds.
unset REDISCLI_AUTH
until redis-cli -h "$HOST" -p "$PORT" sentinel debug info-period 1000; do sleep 0.1; done >/dev/null 2>&1 &
exec redis-server "$settings" --sentinel
