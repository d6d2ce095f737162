"""Repositories whose services say which version they are."""

import json
import sys
import urllib.request
from urllib.parse import urlencode

SERVER = """
import json, os, urllib.request
from http.server import BaseHTTPRequestHandler, HTTPServer
from socketserver import TCPServer
from urllib.parse import parse_qsl, urlsplit

class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        reply = {"version": open("version").read(), "env": dict(os.environ), "files": sorted(os.listdir())}
        if url := dict(parse_qsl(urlsplit(self.path).query)).get("url") or os.environ.get("NEXT_URL"):
            reply["next"] = json.load(urllib.request.urlopen(url))
        open("written", "w").close()
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

HTTPServer.server_bind = TCPServer.server_bind
host = "0.0.0.0" if os.environ.get("CONTAINED") else "127.0.0.1"
HTTPServer((host, int(os.environ["PORT"])), Handler).serve_forever()
"""


def versioned(project, name, version, run=None, **keys):
    project.write(f"{name}/app.py", SERVER)
    project.write(f"{name}/version", version)
    defaults = {"source": name, "provides": {"api": {"protocol": "http"}}}
    project.contract(name, run={"command": [sys.executable, "-S", "app.py"], **(run or {})}, **defaults | keys)


def commit(project, *, tag=None, branch=None):
    if not (project.root / ".git").exists():
        project.git("init", "-q", "-b", "main")
    project.git("add", "-A")
    project.git("commit", "-q", "--allow-empty", "-m", "A change")
    if tag or branch:
        project.git("tag" if tag else "branch", tag or branch)
    return project.git("rev-parse", "HEAD")


def ask(address, **query):
    with urllib.request.urlopen(f"{address}/?{urlencode(query)}", timeout=60) as answer:
        return json.load(answer)


def contents(folder):
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.rglob("*") if path.is_file()}
