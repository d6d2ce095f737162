"""Protobuf messages and gRPC calls, compared as they are on the wire."""
