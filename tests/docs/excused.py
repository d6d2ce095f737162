"""What is in the documentation and is not run from its page. `test_commands.py` still parses these commands."""

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Excuse:
    commands: str
    """A pattern for their start."""
    why: str
    pages: tuple = ()
    """Default: all."""
    covered_by: str = ""


EXCUSES = [
    Excuse(r"(sudo )?(pipx?|uv tool|brew|apt-get) install |git clone ", "it installs software"),
    Excuse(r"make |pytest tests/", "it starts the project's own checks. The target or the file must exist"),
    Excuse(r"docker compose ", "it pulls LocalStack from a registry. The next lines get the test suite's LocalStack"),
    Excuse(r"kubectl get ", "it reads a production cluster. The next line gets such an export", ("docs/fidelity.md",)),
    Excuse(
        r"kubectl (apply|create) ",
        "it is for a cluster's administrator. Every test on Kubernetes applies the file and binds its role",
        ("docs/kubernetes.md",),
        "tests/support/cluster.py",
    ),
    Excuse(r".*/tmp/(model|ai)\b", "it downloads torch and a language model", ("docs/ai.md",)),
    # The rest take minutes, and another test does the same work.
    Excuse(r".", "fourteen trials of a model", ("docs/ai.md", "examples/ai/README.md"), "tests/examples/test_ai.py"),
    Excuse(
        r".",
        "thirteen trials in containers",
        ("docs/catalogue.md", "examples/catalogue/README.md"),
        "tests/examples/test_catalogue.py",
    ),
    Excuse(
        r"envclone explore ",
        "it uses its whole budget. The agent's guide runs it with half",
        ("docs/explore.md",),
        "tests/api/test_exploring.py::test_the_shops_double_charge_is_found",
    ),
]

# Blocks that another test reads from their page: the page, a phrase, and the test.
READ_ELSEWHERE = [
    ("docs/ci.md", "repos:", "tests/docs/test_commands.py::test_the_pre_commit_hook_exists_and_takes_those_arguments"),
]

# Drawings, by page and a phrase. They are neither typed nor printed.
DIAGRAMS = [
    ("docs/architecture.md", "lifeline, control socket"),
    ("docs/architecture.md", "one attached stream"),
    ("docs/architecture.md", "a port-forward"),
    ("docs/catalogue.md", "front (nginx)"),
    ("examples/compose/README.md", "nginx ── web"),
]


def excuse_for(page, command):
    fitting = (each for each in EXCUSES if page in (each.pages or (page,)) and re.match(each.commands, command))
    return next(fitting, None)
