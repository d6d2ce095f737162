"""One `up` or `destroy` of one stack, through the Automation API. Pulumi's output goes to the stack's log."""

import os
import signal
import subprocess
import threading
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import psutil
from pulumi import automation

from envclone.runtimes.process.identity import identify_self
from envclone.runtimes.pulumi.guard import PROGRAM_VARIABLE, REFUSAL_VARIABLE
from envclone.runtimes.pulumi.outputs import secrets_in, texts_in
from envclone.runtimes.pulumi.program import fit_program, may_make_aws_providers
from envclone.runtimes.pulumi.record import StackFolder, read_json, write_json

SHOWN: dict[str, Any] = {"on_output": print, "color": "never", "suppress_outputs": True, "suppress_progress": True}
# A create that had to be killed may well hang again, and all else in the stack is waiting to be destroyed.
ADOPT_SECONDS = 60.0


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
        _signal_children(signal.SIGINT, recursive=False)

    def up(self) -> dict[str, tuple[object, list[str]]]:
        """Each output, with the texts in it that are secret."""
        config: dict[str, tuple[str, bool]] = read_json(self._folder.config)
        self._folder.config.unlink()
        if main := fit_program(self._record):
            guarded = {PROGRAM_VARIABLE: str(main), REFUSAL_VARIABLE: str(self._folder.refusal)}
            os.environ.update(guarded)
            self._record = replace(self._record, environment=self._record.environment | guarded)
            self._folder.save(self._record)
        self._begin("stack init")
        stack = automation.create_stack(self._record.name, work_dir=self._record.program)
        self._configure(stack, config)
        if main and may_make_aws_providers(Path(self._record.program)):
            self._begin("preview")
            stack.preview(**SHOWN)
        self._begin("up")
        outputs: dict[str, tuple[object, list[str]]] = {}
        made, stored = stack.up(show_secrets=False, **SHOWN).outputs, self._stored_outputs()
        for name, output in made.items():
            hidden = texts_in(output.value) if output.secret else secrets_in(output.value, stored.get(name))
            outputs[name] = output.value, list(hidden)
        if secrets := [text for _, texts in outputs.values() for text in texts]:
            self._folder.save(replace(self._record, secrets=[*self._record.secrets, *secrets]))
        return outputs

    def destroy(self) -> bool:
        """Returns whether there was anything to destroy."""
        pending, earlier = self._pending_creates(), read_json(self._folder.unresolved) or []
        unresolved = list(dict.fromkeys([*earlier, *pending]))
        if not self._state().get("resources") and not unresolved:
            return False
        self._begin("stack select")
        stack = automation.select_stack(self._record.name, work_dir=self._record.program)
        self._unlock(stack)
        if unresolved:
            write_json(self._folder.unresolved, unresolved)
            patience = max(min(self._record.limit, ADOPT_SECONDS), self._record.limit / 2 if earlier else 0)
            # After an earlier attempt, what they depend on has been destroyed, and must be made again too.
            self._adopt(stack, None if earlier else pending, patience)
        self._begin("destroy")
        try:
            stack.destroy(show_secrets=False, **SHOWN)
        except automation.CommandError:
            # What has gone by itself, as with the cloud that held it, may refuse to be deleted.
            self._begin("refresh")
            with suppress(automation.CommandError):
                stack.refresh(show_secrets=False, **SHOWN)
            self._begin("destroy")
            stack.destroy(show_secrets=False, **SHOWN)
        if self._folder.unresolved.exists():
            names = ", ".join(urn.rpartition("::")[2] for urn in unresolved)
            raise StackError(f"it was killed while creating {names}, and could not create that again to delete it")
        return True

    def _adopt(self, stack: automation.Stack, targets: list[str] | None, patience: float) -> None:
        """Pulumi cannot delete what it was killed while creating. Only creating that again puts it in the state."""
        timer = threading.Timer(patience, _signal_children, [signal.SIGKILL], {"recursive": True})
        with suppress(automation.CommandError):
            self._begin("refresh")
            stack.refresh(clear_pending_creates=True, show_secrets=False, **SHOWN)
            self._begin("up")
            timer.start()
            try:
                stack.up(target=targets, show_secrets=False, **SHOWN)
            finally:
                timer.cancel()
            self._folder.unresolved.unlink()
        self._unlock(stack)

    def _unlock(self, stack: automation.Stack) -> None:
        if any(self._backend.glob("locks/**/*.json")):
            self._begin("cancel")
            stack.cancel()

    def _stored_outputs(self) -> dict[str, object]:
        roots = (each for each in self._state().get("resources", ()) if each["type"] == "pulumi:pulumi:Stack")
        return next((root.get("outputs") or {} for root in roots), {})

    def _pending_creates(self) -> list[str]:
        operations = self._state().get("pending_operations", ())
        return [each["resource"]["urn"] for each in operations if each["type"] == "creating"]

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


def _signal_children(number: int, *, recursive: bool) -> None:
    for child in psutil.Process().children(recursive):
        with suppress(psutil.Error):
            child.send_signal(number)
