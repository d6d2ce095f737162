"""What the directives in a branch's commits ask of a job, in which no clone outlives the run."""

from dataclasses import dataclass, field
from pathlib import Path

from envclone.api.reading import find_experiment
from envclone.ci.checkout import Checkout
from envclone.load.directives import Create, Delete, Trial, read_directives
from envclone.model.errors import InputError, Problem


@dataclass
class Requests:
    trials: dict[Path, Trial] = field(default_factory=dict)
    clones: dict[str | None, Create] = field(default_factory=dict)
    """By name, those that would be left if each directive had been acted on in turn."""
    warnings: list[Problem] = field(default_factory=list)


def read_requests(checkout: Checkout, base: str | None, root: Path) -> Requests:
    """Raises InputError with every directive that is mistyped."""
    requests, problems = Requests(), list[Problem]()
    for commit, message in checkout.messages(base):
        try:
            directives = read_directives(message, f"commit {commit[:12]}")
        except InputError as error:
            problems += error.problems
            continue
        for directive in directives:
            if isinstance(directive, Create):
                requests.clones[directive.name] = directive
            elif isinstance(directive, Delete):
                requests.clones.pop(directive.name, None)
            else:
                try:
                    requests.trials[find_experiment(root, directive.file, (root,))] = directive
                except InputError as error:
                    if checkout.has_file(commit, root / directive.file):
                        gone = f"{directive.file} has since been moved or removed, so this line is passed over"
                        requests.warnings.append(Problem("old-directive", gone, directive.location))
                    else:
                        problems.append(Problem("missing-file", str(error), directive.location))
    if problems:
        raise InputError(*problems)
    return requests
