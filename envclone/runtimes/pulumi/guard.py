"""Which settings of an AWS provider lead out of the clone, and a launcher that holds a Python program to that.

A copy of this file runs in place of the program, on the program's interpreter. So it imports nothing of envclone.
"""

import json
import os
import re
import runpy
import sys
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

AWS_PACKAGES = ("aws", "aws-native")
PROGRAM_VARIABLE, REFUSAL_VARIABLE = "ENVCLONE_PROGRAM", "ENVCLONE_REFUSAL"
# In lower case and without underscores, since Python and Pulumi spell them differently.
LEADS_OUT = re.compile(
    "accesskey|secretkey|token|profile|rolearn|assumerole.*|shared(config|credentials)files?|endpoints|https?proxy"
    "|ec2metadataserviceendpoint"
)


def leads_out(setting: str) -> bool:
    return bool(LEADS_OUT.fullmatch(setting.replace("_", "").lower()))


def stays_inside(setting: str, value: object, environment: Mapping[str, str]) -> bool:
    """Such a setting is harmless if it is empty, or only repeats what the clone has given the program."""
    own = {
        "accesskey": environment.get("AWS_ACCESS_KEY_ID"),
        "secretkey": environment.get("AWS_SECRET_ACCESS_KEY"),
        "endpoints": environment.get("AWS_ENDPOINT_URL"),
    }.get(setting.replace("_", "").lower())
    return all(leaf == own for leaf in _leaves(value))


def _leaves(value: object) -> Iterator[object]:
    if isinstance(value, str) and value.startswith(("[", "{")):
        try:
            value = json.loads(value)
        except ValueError:
            yield value
            return
    if isinstance(value, (dict, list, tuple)):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _leaves(part)
    elif value:
        yield value


def _checked(provider: str, setting: str, value: object) -> object:
    if not stays_inside(setting, value, os.environ):
        reason = f"its AWS provider {provider!r} sets its own `{setting}`"
        Path(os.environ[REFUSAL_VARIABLE]).write_text(reason, encoding="utf-8")
        raise RuntimeError(f"refused by envclone: {reason}")
    return value


def _hold_providers(resource: Any) -> Any:
    """A provider is registered only once its settings have resolved, so a refused one is never started."""
    import pulumi

    if resource.type_ not in [f"pulumi:providers:{package}" for package in AWS_PACKAGES]:
        return None
    settings = dict(resource.props or {})
    for name, value in settings.items():
        if value is not None and leads_out(name):
            settings[name] = pulumi.Output.from_input(value).apply(partial(_checked, resource.name, name))
    if resource.type_ == "pulumi:providers:aws" and not (
        settings.get("s3_use_path_style") or "s3UsePathStyle" in settings
    ):
        settings.pop("s3_use_path_style", None)
        settings["s3UsePathStyle"] = "true"
    return pulumi.ResourceTransformationResult(settings, resource.opts)


def _launch() -> None:
    import pulumi

    pulumi.runtime.register_stack_transformation(_hold_providers)
    program = Path(os.environ[PROGRAM_VARIABLE])
    sys.path.insert(0, str(program.parent))
    runpy.run_path(str(program), run_name="__main__")


if __name__ == "__main__":
    _launch()
