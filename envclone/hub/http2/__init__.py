"""HTTP/2 without TLS, and gRPC on it. Only `preface` is imported before a connection speaks it."""
