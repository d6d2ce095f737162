"""A project whose services keep one note each in their data folder, for tests of copied state."""

import sys

import httpx

NOTEBOOK = """
    import json, os
    from pathlib import Path
    from service import Handler, Server

    VERSION, NOTE = {version!r}, Path(os.environ["DATA"], "note")
    MEMORY = []

    class Notebook(Handler):
        def do_GET(self):
            if self.path.startswith("/write/"):
                NOTE.write_text(self.path.removeprefix("/write/"))
                MEMORY.append(NOTE.read_text())
            note = NOTE.read_text() if NOTE.exists() else None
            reply = json.dumps(dict(note=note, memory=MEMORY, version=VERSION, key=os.environ["KEY"])).encode()
            self.send_response(404 if self.path == "/needs-note" and note is None else 200)
            self.send_header("Content-Length", str(len(reply)))
            self.end_headers()
            self.wfile.write(reply)

    Server(("127.0.0.1", int(os.environ["PORT"])), Notebook).serve_forever()
"""


def notebook(project, name="book", version="1"):
    run = {"command": [sys.executable, "-S", "notebook.py"], "env": {"DATA": "${self.data}"}, "secrets": ["KEY"]}
    project.service(name, run=run)
    project.write(f"{name}/notebook.py", NOTEBOOK.format(version=version))


def _url(clone, service):
    """Of a Clone, or of what `up --json` printed."""
    return clone["services"][service]["endpoints"]["api"] if isinstance(clone, dict) else clone.url(service)


def page(clone, service="book"):
    return httpx.get(_url(clone, service), timeout=60).json()


def note(clone, service="book"):
    return page(clone, service)["note"]


def write(clone, text, service="book"):
    httpx.get(f"{_url(clone, service)}/write/{text}", timeout=60).raise_for_status()
