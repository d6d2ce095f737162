"""Writing small projects, and running the real command in them."""

import json
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import yaml

import envclone

REPOSITORY = Path(__file__).parents[2]
SERVICE = Path(__file__).with_name("service.py")
ENVCLONE = (sys.executable, "-m", "envclone")


class ProjectFolder:
    def __init__(self, root):
        self.root = root
        root.mkdir(exist_ok=True)

    def write(self, name, content):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, bytes):
            path.write_bytes(content)
        elif isinstance(content, str):
            path.write_text(dedent(content).lstrip("\n"))
        else:
            path.write_text(json.dumps(content) if name.endswith(".json") else yaml.safe_dump(content, sort_keys=False))
        return path

    def contract(self, service, **keys):
        self.write(f"contracts/{service}.yaml", {"service": service, **keys})

    def service(self, name, calls=None, run=None, **keys):
        """A service that runs the test server, and whose /call reaches the service named by `calls`."""
        self.write(f"{name}/service.py", SERVICE.read_text())
        defaults = {"source": name, "provides": {"api": {"protocol": "http", "ready": "/"}}}
        if calls:
            defaults["consumes"] = {f"{calls}.api": {"env": "NEXT_URL"}}
        self.contract(name, run={"command": [sys.executable, "-S", "service.py"], **(run or {})}, **defaults | keys)

    def experiment(self, name="it", **keys):
        self.write(f"experiments/{name}.yaml", {"hypothesis": "It copes.", "expect": ["failed == 0"], **keys})
        return f"experiments/{name}.yaml"

    def load(self):
        return envclone.Project.load(self.root)

    def clone(self, *services, **options):
        return self.load().clone(*services, **options)

    def trial(self, seed=None, **keys):
        return self.load().trial(self.experiment(**keys), seed=seed)

    def start(self, *arguments, **options):
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen([*ENVCLONE, *arguments], text=True, **{"cwd": self.root, **pipes, **options})

    def run(self, *arguments, code=0, **options):
        with self.start(*arguments, **options) as process:
            stdout, stderr = process.communicate()
        assert "Traceback" not in stderr
        assert process.returncode == code, stdout + stderr
        return subprocess.CompletedProcess(arguments, code, stdout, stderr)

    def json(self, *arguments, code=0, **options):
        return json.loads(self.run(*arguments, "--json", code=code, **options).stdout)

    def git(self, *arguments):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
        done = subprocess.run(["git", *identity, *arguments], cwd=self.root, check=True, capture_output=True, text=True)
        return done.stdout.strip()
