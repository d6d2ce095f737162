#!/bin/sh
# Run in the replica. Prints how many keys of the primary it lacks.
set -e
there=$(redis-cli -e -h "$ENVCLONE_DB_EU_REDIS_HOST" -p "$ENVCLONE_DB_EU_REDIS_PORT" dbsize)
here=$(redis-cli -e -h "$HOST" -p "$PORT" dbsize)
echo $((there - here))
