#!/bin/sh
# Usage: server.sh [OPTION...]
# Sentinel learns of a replica from the primary, which sees only the hub. So a replica says where it can be found.
exec redis-server --bind "$HOST" --port "$PORT" --replica-announce-ip "$HOST" \
  --requirepass "$REDISCLI_AUTH" --masterauth "$REDISCLI_AUTH" \
  --dir "$DATA" --appendonly yes --save "" --repl-diskless-sync-delay 0 "$@"
