"""MCP over standard input and output, carried through the hub as MCP over HTTP.

`wrapper` and `host` are copied into containers, so each stands alone, on the standard library of Python 3.9.
"""
