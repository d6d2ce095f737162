"""Fitting the private copy of a Pulumi program to its clone."""

import re
from pathlib import Path

from envclone.runtimes.pulumi import guard
from envclone.runtimes.pulumi.project_files import read_yaml, yaml_text
from envclone.runtimes.pulumi.record import StackRecord

CLONE_SETTINGS = "Pulumi.envclone.yaml"
LAUNCHER = "_envclone_guard.py"
MAKES_PROVIDERS = re.compile(rb"Provider\s*\(|ProviderResource")
NAMES_AWS = re.compile(rb"""pulumi_aws|["':]aws(-native)?["']""")


def project_file(folder: Path) -> Path:
    return folder / ("Pulumi.yaml" if (folder / "Pulumi.yaml").exists() else "Pulumi.yml")


def fit_program(record: StackRecord) -> Path | None:
    """Returns the program's own main file, if the guard is to run in its place."""
    folder = Path(record.program)
    project = read_yaml(project_file(folder))
    # Each could put state or config outside the clone.
    for key in ("backend", "stackConfigDir", "config" if isinstance(project.get("config"), str) else ""):
        project.pop(key, None)
    runtime = project.get("runtime")
    runtime = runtime if isinstance(runtime, dict) else {"name": runtime}
    main = None
    if runtime.get("name") == "python":
        main = folder / project.get("main", ".")
        main = main / "__main__.py" if main.is_dir() else main
        project["main"] = str(main.with_name(LAUNCHER).relative_to(folder))
        options = runtime.get("options") or {}
        # Git ignores a virtual environment, so the copy has none.
        if (
            (venv := options.get("virtualenv"))
            and not (folder / venv).exists()
            and Path(record.original, venv).is_dir()
        ):
            options["virtualenv"] = str(Path(record.original, venv))
        _replace(main.with_name(LAUNCHER), Path(guard.__file__).read_text(encoding="utf-8"))
    _replace(project_file(folder), yaml_text(project))
    if (folder / CLONE_SETTINGS).exists():
        config = read_yaml(folder / CLONE_SETTINGS).get("config") or {}
        _replace(folder / f"Pulumi.{record.name}.yaml", yaml_text({"config": config}))
    return main


def may_make_aws_providers(folder: Path) -> bool:
    """Whether a preview, which takes seconds, could show the guard anything."""
    texts = [path.read_bytes() for path in folder.rglob("*.py") if path.name != LAUNCHER and path.is_file()]
    return any(map(NAMES_AWS.search, texts)) and any(map(MAKES_PROVIDERS.search, texts))


def _replace(path: Path, text: str) -> None:
    path.unlink(missing_ok=True)  # It may be a link to the user's own file.
    path.write_text(text, encoding="utf-8")
