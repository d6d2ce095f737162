from textwrap import dedent

import pytest

from envclone.load.compose.project import load_compose


class ComposeFolder:
    def __init__(self, root):
        self.root = root

    def write(self, files):
        for name, text in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_bytes(text if isinstance(text, bytes) else dedent(text).lstrip("\n").encode())
        return self

    def read(self, files=(), profiles=(), env_files=(), **environment):
        return load_compose(self.root, files, profiles, env_files, {"HOME": "/home/me", **environment})

    def load(self, *arguments, **keywords):
        project, problems = self.read(*arguments, **keywords)
        assert problems == []
        return project

    def problems(self, *arguments, **keywords):
        project, problems = self.read(*arguments, **keywords)
        assert project is None
        return [str(problem) for problem in problems]

    def with_service(self, keys, rest=""):
        """A file whose service `web` has those keys, from line 4 on."""
        lines = "".join(f"    {line}\n" for line in dedent(keys).strip("\n").splitlines())
        return self.write({"compose.yaml": f"services:\n  web:\n    image: app\n{lines}{rest}"})

    def service(self, keys, rest="", **environment):
        return self.with_service(keys, rest).load(**environment).services["web"]


@pytest.fixture
def folder(tmp_path):
    root = tmp_path / "My Café.shop"
    root.mkdir()
    return ComposeFolder(root)
