"""What a stack's files say that would take it to real AWS. A Python program is also watched while it runs."""

import re
from collections.abc import Iterator
from pathlib import Path

from envclone.graph.stacks import PROJECT_FILES, program_of
from envclone.graph.system import System
from envclone.load.documents import read_document
from envclone.load.layout import shown_path
from envclone.model.errors import Location, Problem
from envclone.runtimes.process.source import source_files
from envclone.runtimes.pulumi.guard import AWS_PACKAGES, leads_out
from envclone.runtimes.pulumi.program import CLONE_SETTINGS

SOURCE_SUFFIXES = (".ts", ".js", ".mjs", ".cjs", ".go", ".cs", ".fs", ".java", ".kt", ".yaml", ".yml")
EXPLICIT_PROVIDER = re.compile(
    r"""\baws(_?native)?\.(New)?Provider\b|pulumi:providers:aws|\bProvider\b.*from\s*["']@pulumi/aws|@pulumi/aws/provider""",
    re.I,
)


def real_aws_refusals(system: System) -> Iterator[Problem]:
    for name, contract in system.contracts.items():
        if contract.stack is None:
            continue
        folder, root = program_of(contract, system), system.definition.root_of(name)
        settings = [(key, contract.origin.at("stack", "config", key)) for key in contract.stack.config]
        is_python, namespace = False, ""
        for path in filter(Path.is_file, (folder / file for file in (*PROJECT_FILES, CLONE_SETTINGS))):
            document = read_document(path, shown_path(path, root))
            data = document.data if isinstance(document.data, dict) else {}
            config, runtime = data.get("config"), data.get("runtime")
            settings += [(key, document.origin.at("config", key)) for key in config] if isinstance(config, dict) else []
            if path.name in PROJECT_FILES:
                is_python |= (runtime.get("name") if isinstance(runtime, dict) else runtime) == "python"
                namespace = namespace or str(data.get("name", ""))
        for key, location in settings:
            # A bare key is in the program's own namespace, which is the provider's if it is named `aws`.
            qualified = key.replace(":config:", ":") if ":" in key else f"{namespace}:{key}"
            package, _, setting = qualified.partition(":")
            if package in AWS_PACKAGES and leads_out(re.split(r"[.\[]", setting)[0]):
                remedy = "leave it out, or move it to the Pulumi.STACK.yaml of a real stack, which no clone reads"
                yield Problem("real-aws", f"{name} could reach real AWS through `{key}`; {remedy}", location)
        for location in () if is_python else _explicit_providers(folder, root):
            reason = "it makes an AWS provider of its own, whose settings can be checked only in a Python program"
            yield Problem("real-aws", f"{name} could reach real AWS: {reason}; use the default provider", location)


def _explicit_providers(folder: Path, root: Path) -> Iterator[Location]:
    for path in source_files(folder, folder / "node_modules"):
        if path.suffix in SOURCE_SUFFIXES and path.is_file():
            # A compiler may take any encoding. Without its NULs, UTF-16 spells what is looked for as ASCII does.
            lines = enumerate(path.read_bytes().replace(b"\0", b"").decode(errors="replace").splitlines(), 1)
            yield from (Location(shown_path(path, root), n) for n, line in lines if EXPLICIT_PROVIDER.search(line))
