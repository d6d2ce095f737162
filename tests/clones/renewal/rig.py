"""Clones whose services do what a test tells them."""

import json
import os
import sys
from dataclasses import replace
from urllib.request import urlopen

from envclone.api.live_faults import plan_live_fault
from envclone.api.reading import sound_project
from envclone.graph.planning import plan_clone

# It runs what it is sent as a child of its own, so that a test can make it do anything.
SHELL = """
import json, os, subprocess
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import TCPServer

class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        script = self.rfile.read(int(self.headers["Content-Length"]))
        done = subprocess.run(script, shell=True, capture_output=True, text=True)
        reply = json.dumps([done.returncode, done.stdout.strip(), done.stderr]).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

class Server(ThreadingHTTPServer):
    server_bind = TCPServer.server_bind

Server(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
"""


def add_shell(project, name, env=None, consumes=None, **run):
    project.write(f"{name}/shell.py", SHELL)
    run = {"command": [sys.executable, "-S", "shell.py"], "env": {"DATA": "${self.data}", **(env or {})}, **run}
    project.contract(name, source=name, run=run, provides={"api": {"protocol": "http"}}, consumes=consumes or {})


def sh(clone, service, script):
    with urlopen(clone.lookup(f"{service}.api.url"), script.encode(), timeout=60) as reply:
        code, output, errors = json.load(reply)
    assert code == 0, errors
    return output


def pid(clone, service):
    return int(sh(clone, service, "echo $PPID"))


def plan_of(root, **changes):
    system, _ = sound_project(root)
    return replace(plan_clone(system, system.constellation([]), os.environ, ttl=600), **changes)


def plan_fault(root, kind, target, **settings):
    return plan_live_fault(sound_project(root)[0].constellation([]), kind, target, settings)


def fault(clone, root, kind, target, **settings):
    return clone.add_faults([plan_fault(root, kind, target, **settings)], 1)[0][0]
