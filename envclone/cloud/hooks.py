"""How a project's init hooks are run. The keeper imports this."""

import codecs
import shlex
import shutil
import sys
from pathlib import Path

NO_CLI = "this hook needs the AWS CLI, and there is no aws on PATH; install it (pip install awscli), or write the hook in Python"  # noqa: E501


def hook_command(hook: Path, path: str) -> tuple[str, ...]:
    """A script need not be executable, and may have been saved on Windows. Raises OSError."""
    if hook.suffix == ".py":
        return (sys.executable, "-P", str(Path(__file__).with_name("run_hook.py")), str(hook))
    written = hook.read_bytes()
    script = written.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n")
    text = script.decode(errors="surrogateescape")
    named = text.partition("\n")[0].removeprefix("#!").split() if text.startswith("#!") else []
    shell = named or [shutil.which("bash", path=path) or "sh"]
    return (*shell, str(hook)) if script == written else (*shell, "-c", text, str(hook))


def write_commands(folder: Path, endpoint: str, path: str, missing: Path) -> None:
    """`aws` and `awslocal`. The last --endpoint-url wins, so a script's own localhost:4566 is never called.

    Without the CLI they create `missing`, since few scripts stop at a failed command.
    """
    if cli := shutil.which("aws", path=path):
        line = f'exec {shlex.quote(cli)} "$@" --endpoint-url {shlex.quote(endpoint)}'
    else:
        line = f"echo {shlex.quote(NO_CLI)} >&2; : >{shlex.quote(str(missing))}; exit 127"
    folder.mkdir(parents=True)
    for name in ("aws", "awslocal"):
        (folder / name).write_text(f"#!/bin/sh\n{line}\n")
        (folder / name).chmod(0o700)
