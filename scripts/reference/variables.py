"""The environment variables. The source is searched for them, so that none can be added unlisted."""

import re
from collections.abc import Iterator
from pathlib import Path

import envclone
from scripts.reference.writing import Fact, code, table

READ = {
    "ENVCLONE_HOME": "the [state folder](../commands.md#state)",
    "ENVCLONE_HUB_IMAGE": "the image that [the hub](../hub.md) runs in, among containers",
    "ENVCLONE_CLOUD": "`embedded`, `localstack` or a URL, in place of the project's [`cloud`](../localstack.md)",
}
SET = {
    "ENVCLONE_CLONE": "a command or probe: the clone's name",
    "ENVCLONE_RESULTS": "a trial's commands and probes: its [samples](../experiments.md#commands), as JSON Lines",
    "ENVCLONE_REPLICA": "a service: the number of its replica, from 1",
    "ENVCLONE_MARK": "a service that is a process: what envclone finds it by. Pass it on to children",
    "ENVCLONE_QUESTION": "each command of `run --each`: the question",
    "ENVCLONE_NEW_SECRET": "the `run` of a [`rotate`](../service-faults.md#rotate) fault: the new value",
    "ENVCLONE_BUCKET_PREFIX": "an [init hook](../localstack.md): what its buckets' names must start with",
}
PRIVATE = (
    *("BUILD_SECRET_", "EXEC", "EXEC_ORDER", "LOGIN_ENVIRONMENT", "PROGRAM", "REFUSAL", "SEEN", "URL", "VALUE_"),
    "WORD_",
)


def page() -> Iterator[str]:
    yield from ("# Environment variables", "", "Any other name that starts with `ENVCLONE_` is private.", "")
    yield from ("## Read by envclone", "")
    yield from table(("variable", "meaning"), ((code(name), meaning) for name, meaning in _used(READ).items()))
    yield from ("## Set by envclone", "")
    addresses = "a command or probe: [each product's address](../experiments.md#commands)"
    rows = [(code(name), meaning) for name, meaning in _used(SET).items()]
    yield from table(("variable", "for"), [("`ENVCLONE_<SERVICE>_<PRODUCT>_URL`, `_HOST`, `_PORT`", addresses), *rows])


def facts() -> Iterator[Fact]:
    yield from ((name, "read") for name in _used(READ))
    yield from ((name, "set") for name in _used(SET))


def _used(variables: dict[str, str]) -> dict[str, str]:
    source = "".join(path.read_text() for path in Path(envclone.__file__).parent.rglob("*.py"))
    found = {f"ENVCLONE_{name}" for name in re.findall(r"\bENVCLONE_([A-Z_]+)", source) if name not in PRIVATE}
    if unlisted := found - {*READ, *SET}:
        raise LookupError(f"add {', '.join(sorted(unlisted))} to READ, SET or PRIVATE in {__file__}")
    return {name: meaning for name, meaning in variables.items() if name in found}
