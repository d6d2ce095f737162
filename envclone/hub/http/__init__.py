"""HTTP/1 as the hub needs it: where each message begins and ends, with its bytes left as they are."""
