"""A third party on loopback, with TLS from an authority of its own, and projects that use one."""

import gzip
import json
import ssl
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from socketserver import TCPServer
from urllib.parse import parse_qsl, urlsplit

from envclone.clones.external.certificates import make_certificates

CLIENT = Path(__file__).with_name("client.py").read_text()
BINARY = bytes(range(256)) * 1024
ISSUED = "issued-token-5f1c9a77"


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        url, server = urlsplit(self.path), self.server
        query = dict(parse_qsl(url.query))
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode(errors="replace")
        seen = {"method": self.command, "path": self.path, "headers": dict(self.headers), "body": body}
        server.seen.append(seen)
        match url.path.rpartition("/")[2]:
            case "events":
                self.stream()
            case "socket":
                self.answer(b"", 101, Connection="Upgrade", Upgrade="websocket")
                self.wfile.write(self.rfile.read(4).upper())
                self.close_connection = True
            case "binary":
                self.answer(BINARY)
            case "moved":
                self.answer(b"", 302, Location=query.get("to", f"{server.origin}/v1/echo?moved=1"))
            case "login":
                token = gzip.compress(json.dumps({"access_token": ISSUED, "max_tokens": 7}).encode())
                self.answer(token, **{"Content-Encoding": "gzip", "Set-Cookie": "sid=cookie-77; Secure; Path=/"})
            case "count":
                self.answer(str(sum(each["path"] == self.path for each in server.seen)).encode())
            case _:
                self.answer(json.dumps(seen).encode(), int(query.get("status", 200)))

    do_POST = do_GET

    def answer(self, body, status=200, **headers):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def stream(self):
        """The second event waits until the test has the first."""
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        self.wfile.write(b"b\r\ndata: one\n\n\r\n")
        if self.server.may_go_on.wait(60):
            self.wfile.write(b"b\r\ndata: two\n\n\r\n0\r\n\r\n")

    def log_message(self, *arguments):
        pass


class Upstream(ThreadingHTTPServer):
    server_bind = TCPServer.server_bind

    def __init__(self, folder, name):
        super().__init__(("127.0.0.1", 0), Handler)
        self.seen, self.names, self.may_go_on = [], [], threading.Event()
        self.port = self.server_address[1]
        self.origin = f"https://localhost:{self.port}"
        self.authority, identity = folder / f"{self.port}-ca.pem", folder / f"{self.port}.pem"
        for file, text in zip((self.authority, identity), make_certificates(self.port, [name], 3600), strict=True):
            file.write_text(text)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(identity)
        context.sni_callback = lambda _, name, __: self.names.append(name)
        self.socket = context.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)

    def handle_error(self, request, client_address):
        pass


@contextmanager
def serving(folder, name="localhost"):
    with Upstream(folder, name) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield server
        finally:
            server.may_go_on.set()
            server.shutdown()


def third_party(project, url, *, allow=("localhost",), name="pay", **external):
    project.contract(name, external={"url": url, **external})
    project.write("envclone.yaml", {"policy": {"allow": list(allow)}})


def consumer(project, name="web", consumes=("pay",), image=None, **run):
    """Its /fetch?url=... calls that address with urllib. $PAY stands for the one that it was given."""
    command = [sys.executable, "-S"] if image is None else ["python3", "-S"]
    run = {"command": [*command, "-c", CLIENT, "0.0.0.0" if image else "127.0.0.1"], **run}
    uses = {each: {"env": each.upper()} for each in consumes}
    run |= {"image": image} if image else {}
    project.contract(name, source=False, run=run, provides={"api": {"protocol": "http"}}, consumes=uses)


def entry(url, text="ok", method="GET", status=200, headers=(), sent=None):
    request = {"method": method, "url": url, "headers": [], **({"postData": sent} if sent else {})}
    pairs = [{"name": name, "value": value} for name, value in headers]
    return {"request": request, "response": {"status": status, "headers": pairs, "content": {"text": text}}}


def har(*entries, creator="envclone"):
    return json.dumps({"log": {"version": "1.2", "creator": {"name": creator}, "entries": entries}})
