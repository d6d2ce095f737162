"""A JSON server, and the settings that the services share."""

import json
import os
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def setting(name):
    return int(os.environ[name])


def serve(routes):
    """`routes` maps a method and a path's first part to a function of the rest and the body."""
    routes = {("GET", "health"): lambda name, body: (200, {}), **routes}

    class Handler(BaseHTTPRequestHandler):
        def answer(self):
            collection, _, name = self.path[1:].partition("/")
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            route = routes.get((self.command, collection))
            try:
                status, reply = route(name, body) if route else (404, {})
            except OSError as error:
                print(f"{self.command} {self.path}: {error}")
                status, reply = 503, {"error": str(error)}
            content = json.dumps(reply).encode()
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

        do_GET = do_PUT = do_POST = answer

        def log_request(self, *_):
            pass

    class Server(ThreadingHTTPServer):
        request_queue_size = 256

    Server((os.environ["HOST"], setting("PORT")), Handler).serve_forever()
