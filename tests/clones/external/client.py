"""A service that fetches what it is asked to, and answers with what it got."""

import json
import os
import sys
import urllib.error
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import TCPServer
from urllib.parse import parse_qsl, urlsplit


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = os.path.expandvars(dict(parse_qsl(urlsplit(self.path).query))["url"])
        try:
            with urllib.request.urlopen(url, timeout=30) as reply:
                got = {"status": reply.status, "body": reply.read().decode(), "url": reply.url}
        except urllib.error.HTTPError as error:
            got = {"status": error.code, "body": error.read().decode()}
        except Exception as error:
            got = {"error": repr(error)}
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(got).encode())


class Server(ThreadingHTTPServer):
    server_bind = TCPServer.server_bind


if __name__ == "__main__":
    Server((sys.argv[1], int(os.environ["PORT"])), Handler).serve_forever()
