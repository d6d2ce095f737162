"""One service's contract, as a commit has it."""

import os
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from envclone.load import layout
from envclone.load.commits import is_untracked
from envclone.load.envers.mirrors import full_address
from envclone.load.envers.overlaying import overlaid, with_files_from
from envclone.load.envers.repositories import Repositories
from envclone.load.project import load_definition, missing_files
from envclone.model.contract import Contract
from envclone.model.definition import Definition
from envclone.model.enver import Enver
from envclone.model.errors import InputError, Problem
from envclone.model.origin import Origin
from envclone.model.references import expand, unset_variable
from envclone.model.source import Source
from envclone.model.suggest import suggest

LONGEST_CHAIN = 5


@dataclass(frozen=True)
class Taken:
    contract: Contract
    enver: Enver | None
    """None in the working tree."""
    among: Definition
    """The project that it comes from, which may have what it needs."""


def load_commit(enver: Enver, runtime: str | None = None) -> tuple[Definition, list[Problem]]:
    definition, problems = load_definition(enver.root, runtime, partial(_lent, enver))
    return replace(definition, at=enver), problems


def _lent(enver: Enver, path: Path) -> Path:
    """What git does not hold, such as a .env, is taken from the working tree."""
    if os.path.lexists(path):
        return path
    if not path.is_relative_to(enver.top):
        return (
            Path(os.path.normpath(enver.working / os.path.relpath(path, enver.root))) if _is_near(enver, path) else path
        )
    counterpart = enver.in_working_tree(path)
    return counterpart if is_untracked(counterpart) else path


def _is_near(enver: Enver, path: Path) -> bool:
    """Whether `..` has led to it, from the commit's tree to what is beside the repository."""
    return path.is_relative_to(enver.top.parent.parent)


def _says_how_it_runs(contract: Contract) -> bool:
    run = contract.run
    return bool(contract.stack or (run and (run.command or run.image or run.build)))


class Taker:
    """Its methods raise InputError."""

    def __init__(self, repositories: Repositories) -> None:
        self._repositories = repositories
        self._loaded: dict[Path, tuple[Definition, list[Problem]]] = {}

    def version(self, stated: Taken, ref: str | None) -> Taken:
        """The service at a ref of the repository that has its code. With no ref, as its contract says."""
        if stated.contract.source and stated.contract.source.is_elsewhere:
            return self._follow(stated, ref, LONGEST_CHAIN)
        return stated if ref is None else self.at(stated.contract.service, stated.enver, ref)

    def at(self, service: str, beside: Enver | None, ref: str) -> Taken:
        """From the project that `beside` belongs to."""
        enver = self._repositories.at(beside.repository if beside else None, ref)
        if beside and beside.repository:
            enver = replace(enver, root=enver.top / beside.root.relative_to(beside.top), working=beside.working)
        if taken := self.written_at(service, enver):
            source = taken.contract.source
            _refuse_outside(taken.contract, enver)
            # Within one repository, the ref that is asked for holds over the one that the commit pins.
            return self.version(taken, ref if source and source.ref and source.git is None else None)
        known = self._load(enver)[0].contracts
        raise InputError(Problem("unknown-service", f"there is no {service!r} at {ref}; {suggest(service, known)}"))

    def written_at(self, service: str, enver: Enver) -> Taken | None:
        """Mistakes in the commit's other contracts do not matter."""
        definition, problems = self._load(enver)
        contract = definition.contracts.get(service)
        if contract and service not in definition.damaged:
            problems = [problem for problem in problems if problem.file == contract.origin.file]
        elif definition.contracts and service not in definition.damaged:
            problems = []
        if problems := [problem for problem in problems if problem.code != "no-contracts" or problem.location]:
            raise InputError(*(_placed(problem, enver) for problem in problems))
        if contract is None:
            return None
        origin = Origin(f"{enver.ref}:{contract.origin.file}", contract.origin.lines)
        return Taken(_with_own_build(contract, definition).written_at(origin), enver, definition)

    def _load(self, enver: Enver) -> tuple[Definition, list[Problem]]:
        if enver.root not in self._loaded:
            self._loaded[enver.root] = load_commit(enver)
        return self._loaded[enver.root]

    def _follow(self, stated: Taken, ref: str | None, hops: int) -> Taken:
        contract, source = stated.contract, stated.contract.source or Source()
        enver = self._repositories.at(self._repository(stated, source), ref or source.ref or "HEAD")
        path = Path(os.path.normpath(source.path or source.root or "."))
        if not all((enver.root / each).resolve().is_relative_to(enver.top) for each in (path, source.root or ".")):
            raise InputError(Problem("invalid-value", "source: its folders must be inside the repository"))
        folders = source.model_copy(update={"git": None, "ref": None})
        if source.git and path.parts and layout.contract_files(enver.root / path):
            inner = replace(enver, root=enver.root / path, working=enver.working / path)
            if self._brought(contract, inner):
                enver, folders = inner, Source(carry=source.carry)
        brought = self._brought(contract, enver)
        if brought and brought.contract.source and brought.contract.source.git:
            if not hops:
                raise InputError(Problem("invalid-value", "source: each repository sends on to another, with no end"))
            brought = self._follow(brought, None, hops - 1)
            enver, folders = brought.enver or enver, Source(carry=source.carry)
        if brought is None and not (contract.run or contract.model_fields_set - {"service", "source", "owner"}):
            choices = suggest(contract.service, self._load(enver)[0].contracts)
            message = f"{enver.repository or 'the project'} has no contract for {contract.service!r} at {enver.ref}"
            raise InputError(Problem("unknown-service", f"{message}, so write its `run` here; {choices}"))
        own = with_files_from(contract, stated.among.root, enver.root)
        joined = overlaid(brought.contract if brought else None, own, folders, enver)
        if problems := list(missing_files(joined, enver.root)):
            raise InputError(*(replace(p, message=f"at {enver.ref}, {p.message}") for p in problems))
        return Taken(joined, enver, self._load(enver)[0])

    def _brought(self, contract: Contract, enver: Enver) -> Taken | None:
        """A Compose file that happens to be there is no concern of a service that is fully described here."""
        theirs = self._load(enver)[0].contracts.get(contract.service)
        if _says_how_it_runs(contract) and not (theirs and theirs.is_written):
            return None
        return self.written_at(contract.service, enver)

    def _repository(self, stated: Taken, source: Source) -> str | None:
        holder = stated.enver
        if source.git is None:
            return holder.repository if holder else None
        # Another repository's contract could send the caller's variables anywhere, on a mere `check`.
        written = source.git if holder and holder.repository else expand(source.git, _variable)
        return self._repositories.add(full_address(written, holder.working if holder else self._repositories.project))


def _refuse_outside(contract: Contract, enver: Enver) -> None:
    """Asked for at a ref, it would run whatever is in that folder today."""
    folders = [contract.stack.path] if contract.stack else []
    if (source := contract.source) and not source.is_elsewhere:
        folders += filter(None, (source.root, source.path))
    for folder in folders:
        if not (enver.root / folder).resolve().is_relative_to(enver.top.resolve()):
            message = (
                f"the code of {contract.service!r} is in {folder!r}, outside the repository, so {enver.ref} does not "
                "have it; write `source: {git: PATH}` to take versions from the repository that does"
            )
            raise InputError(Problem("invalid-value", message))


def _variable(name: str) -> str:
    if not name.startswith("env."):
        raise InputError(Problem("unknown-reference", f"${{{name}}}: source.git may refer only to ${{env.NAME}}"))
    if (value := os.environ.get(name.removeprefix("env."))) is None:
        raise InputError(unset_variable(name.removeprefix("env.")))
    return value


def _placed(problem: Problem, enver: Enver) -> Problem:
    at = problem.location
    return replace(problem, location=at and replace(at, file=f"{enver.ref}:{at.file}"))


def _with_own_build(contract: Contract, among: Definition) -> Contract:
    """An image's name would lead to another version's build, or lead others to this one."""
    run, container = contract.run, contract.compose
    if run and run.image and not run.build:
        runs = (other.run for other in among.contracts.values() if other.run)
        if builder := next((other for other in runs if other.build and other.image == run.image), None):
            run = run.model_copy(update={"build": builder.build, "build_args": builder.build_args})
    contract = contract.model_copy(update={"run": run})
    if container is None:
        return contract
    others = among.compose.services.values() if among.compose and container.image else ()
    build = container.build or next((o.build for o in others if o.build and o.image == container.image), None)
    return contract.with_compose(replace(container, build=build, image=None, pull_policy=None)) if build else contract
