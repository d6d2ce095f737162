"""The subprocess in which models are imported, so that a service's code never runs in envclone."""

import json
import os
import signal
import site
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event
from time import monotonic
from typing import Any

MOST_IMPORT_SECONDS = 30
INHERITED = ("PATH", "LANG", "LC_ALL", "LC_CTYPE", "LD_LIBRARY_PATH")
# The probe is loaded under a name of its own, since the service's Python has no envclone, or another version.
BOOTSTRAP = """
import importlib.util, sys
sys.path[:] = filter(None, sys.path)
spec = importlib.util.spec_from_file_location("envclone_probe", sys.argv.pop())
sys.modules[spec.name] = importlib.util.module_from_spec(spec)
importlib.import_module("envclone_probe.answering").main(sys.argv.pop())
"""

Answer = dict[str, Any]


@dataclass(frozen=True)
class ModelProcess:
    """Models that have these in common can share a process."""

    folders: tuple[Path, ...]
    environments: tuple[Path, ...]

    @property
    def interpreter(self) -> str:
        found = (folder / name / "bin/python" for folder in self.environments for name in (".venv", "venv"))
        return str(next(filter(os.path.lexists, found), sys.executable))

    def read(self, references: Sequence[str], stop: Event) -> dict[str, Answer]:
        """A module that hangs or ends the process costs only its own models: the rest are read in a new one."""
        answers: dict[str, Answer] = {}
        while (left := [reference for reference in references if reference not in answers]) and not stop.is_set():
            given, ending = self._run(left, stop)
            answers.update(zip(left, given, strict=False))
            if unanswered := left[len(given) :]:
                module = unanswered[0].partition(":")[0]
                answers.update({name: {"unknown": ending} for name in unanswered if name.startswith(f"{module}:")})
        return answers

    def _run(self, references: list[str], stop: Event) -> tuple[list[Answer], str]:
        with TemporaryDirectory(prefix="envclone-models-", ignore_cleanup_errors=True) as scratch:
            request, answers = Path(scratch, "request.json"), Path(scratch, "answers.jsonl")
            request.write_text(json.dumps(self._request() | {"references": references, "answers": str(answers)}))
            answers.touch()
            ending = self._attend(request, stop)
            return [json.loads(line) for line in answers.read_text().split("\n")[:-1]], ending

    def _request(self) -> dict[str, Any]:
        folders, working = ([folder.resolve() for folder in group] for group in (self.folders, self.environments))
        root = (working or folders)[-1]
        return {
            "folders": [str(path) for folder in folders for path in (folder, folder / "src") if path.is_dir()],
            "exported": [[str(new), str(old)] for new, old in zip(working, folders, strict=False) if new != old],
            "repository": str(next((path for path in (root, *root.parents) if (path / ".git").exists()), root)),
            "seconds": int(MOST_IMPORT_SECONDS) + 5,
        }

    def _attend(self, request: Path, stop: Event) -> str:
        """Run the probe, and say why it would have left a model unanswered."""
        probe, scratch = Path(__file__).with_name("model_probe") / "__init__.py", str(request.parent)
        environment = {name: os.environ[name] for name in INHERITED if name in os.environ}
        environment |= {"HOME": scratch, "TMPDIR": scratch, "PYTHONUSERBASE": site.getuserbase()}
        environment |= {"PYTHONDONTWRITEBYTECODE": "1", "PYTHONHASHSEED": "0", "PYTHONUTF8": "1"}
        try:
            process = subprocess.Popen(
                [os.path.abspath(self.interpreter), "-c", BOOTSTRAP, request, probe],  # noqa: PTH100 (keeps the link)
                stdin=subprocess.PIPE,  # Its lifeline.
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                cwd=scratch,
                env=environment,
                start_new_session=True,
            )
        except OSError as error:
            return f"{self.interpreter} cannot be run ({error.strerror}); make that virtual environment again"
        deadline = monotonic() + MOST_IMPORT_SECONDS
        try:
            while monotonic() < deadline and not stop.is_set():
                with suppress(subprocess.TimeoutExpired):
                    code = process.wait(0.02)
                    return f"{self.interpreter} ended with code {code} while importing it (it must be 3.9 or later)"
            return f"importing it took more than {MOST_IMPORT_SECONDS} seconds"
        finally:
            with process, suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
