"""One `up` or `destroy` of one stack, through the Automation API. Pulumi's output goes to the stack's log."""

import os
import signal
import subprocess
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import psutil
from pulumi import automation

from envclone.runtimes.process.identity import identify_self
from envclone.runtimes.pulumi.guard import PROGRAM_VARIABLE, REFUSAL_VARIABLE
from envclone.runtimes.pulumi.program import fit_program, may_make_aws_providers
from envclone.runtimes.pulumi.record import StackFolder, read_json, write_json

SHOWN: dict[str, Any] = {"on_output": print, "color": "never", "suppress_outputs": True, "suppress_progress": True}


class StackError(Exception):
    pass


def main(operation: str, path: str) -> None:
    folder = StackFolder(Path(path))
    driver = _Driver(folder)
    signal.signal(signal.SIGINT, lambda *_: driver.interrupt())
    write_json(folder.driver, identify_self())
    result: dict[str, object]
    try:
        result = {"outputs": driver.up()} if operation == "up" else {"destroyed": driver.destroy()}
    except automation.CommandError as error:
        print(str(error).partition("stderr:")[2].strip())
        result = {"error": f"`pulumi {driver.step}` failed"}
    except (StackError, OSError, ValueError, automation.errors.InvalidVersionError) as error:
        result = {"error": str(error)}
    write_json(folder.result, result)


class _Driver:
    def __init__(self, folder: StackFolder) -> None:
        self._folder, self._record = folder, folder.load()
        self._interrupted = False
        self.step = "version"

    def interrupt(self) -> None:
        """Pulumi then finishes the steps that it has begun, and records them."""
        self._interrupted = True
        for child in psutil.Process().children():
            with suppress(psutil.Error):
                child.send_signal(signal.SIGINT)

    def up(self) -> dict[str, Any]:
        config: dict[str, tuple[str, bool]] = read_json(self._folder.config)
        self._folder.config.unlink()
        if main := fit_program(self._record):
            guarded = {PROGRAM_VARIABLE: str(main), REFUSAL_VARIABLE: str(self._folder.refusal)}
            os.environ.update(guarded)
            self._folder.save(replace(self._record, environment=self._record.environment | guarded))
        self._begin("stack init")
        stack = automation.create_stack(self._record.name, work_dir=self._record.program)
        self._configure(stack, config)
        if main and may_make_aws_providers(Path(self._record.program)):
            self._begin("preview")
            stack.preview(**SHOWN)
        self._begin("up")
        outputs = stack.up(show_secrets=False, **SHOWN).outputs
        return {name: (output.value, output.secret) for name, output in outputs.items()}

    def destroy(self) -> bool:
        """Returns whether there was anything to destroy."""
        state = self._state()
        pending = [
            each["resource"]["urn"] for each in state.get("pending_operations", ()) if each["type"] == "creating"
        ]
        unresolved = pending or read_json(self._folder.unresolved)
        if not state.get("resources") and not unresolved:
            return False
        self._begin("stack select")
        stack = automation.select_stack(self._record.name, work_dir=self._record.program)
        if any(self._backend.glob("locks/**/*.json")):
            self._begin("cancel")
            stack.cancel()
        if unresolved:
            write_json(self._folder.unresolved, unresolved)
            self._adopt(stack, pending)
        self._begin("destroy")
        try:
            stack.destroy(show_secrets=False, **SHOWN)
        except automation.CommandError:
            # What has gone by itself, as with the cloud that held it, may refuse to be deleted.
            stack.refresh(show_secrets=False, **SHOWN)
            stack.destroy(show_secrets=False, **SHOWN)
        if self._folder.unresolved.exists():
            names = ", ".join(urn.rpartition("::")[2] for urn in unresolved)
            raise StackError(f"it was killed while creating {names}, and could not create that again to delete it")
        return True

    def _adopt(self, stack: automation.Stack, pending: list[str]) -> None:
        """Pulumi cannot delete what it was killed while creating. Only creating that again puts it in the state."""
        with suppress(automation.CommandError):
            stack.refresh(clear_pending_creates=True, show_secrets=False, **SHOWN)
            stack.up(target=pending or None, show_secrets=False, **SHOWN)
            self._folder.unresolved.unlink()

    def _configure(self, stack: automation.Stack, config: dict[str, tuple[str, bool]]) -> None:
        self._begin("config")
        stack.set_all_config(
            {key: automation.ConfigValue(text) for key, (text, secret) in config.items() if not secret}
        )
        # The Automation API would put these on a command line, where every user of the machine can read them.
        for key, (text, secret) in config.items():
            command = ["pulumi", "config", "set", "--secret", "--stack", self._record.name, "--", key]
            if secret and subprocess.run(command, input=f"{text}\n".encode(), cwd=self._record.program).returncode:
                raise StackError(f"`pulumi config set {key}` failed")

    @property
    def _backend(self) -> Path:
        return self._folder.path / "backend" / ".pulumi"

    def _state(self) -> dict[str, Any]:
        path = next(self._backend.glob(f"stacks/*/{self._record.name}.json"), None)
        return (path and read_json(path)["checkpoint"].get("latest")) or {}

    def _begin(self, step: str) -> None:
        if self._interrupted:
            raise StackError("it was interrupted")
        self.step = step
