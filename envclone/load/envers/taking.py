"""One service's contract, as a commit has it."""

import os
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from envclone.load import layout
from envclone.load.commits import is_untracked
from envclone.load.envers.mirrors import full_address
from envclone.load.envers.repositories import Repositories
from envclone.load.project import load_definition, missing_files
from envclone.model.container import Container
from envclone.model.contract import Contract, Source
from envclone.model.definition import Definition
from envclone.model.enver import Enver
from envclone.model.errors import InputError, Problem
from envclone.model.origin import Origin
from envclone.model.references import expand
from envclone.model.section import Section
from envclone.model.suggest import suggest

LONGEST_CHAIN = 5
FILE_KEYS = {"provides": ("schema_file", "seed"), "consumes": ("expects", "sends")}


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


def is_elsewhere(contract: Contract) -> bool:
    return bool(contract.source and contract.source.is_elsewhere)


class Taker:
    """Its methods raise InputError."""

    def __init__(self, repositories: Repositories) -> None:
        self._repositories = repositories
        self._loaded: dict[Path, tuple[Definition, list[Problem]]] = {}

    def version(self, stated: Taken, ref: str | None) -> Taken:
        """The service at a ref of the repository that has its code. With no ref, as its contract says."""
        if is_elsewhere(stated.contract):
            return self._follow(stated, ref, LONGEST_CHAIN)
        return stated if ref is None else self.at(stated.contract.service, stated.enver, ref)

    def at(self, service: str, beside: Enver | None, ref: str) -> Taken:
        """From the project that `beside` belongs to."""
        enver = self._repositories.at(beside.repository if beside else None, ref)
        if beside and beside.repository:
            enver = replace(enver, root=enver.top / beside.root.relative_to(beside.top), working=beside.working)
        if taken := self.written_at(service, enver):
            return self.version(taken, None)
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
        contract = contract.model_copy().written_at(origin)
        if contract.compose:
            contract = contract.with_compose(_with_own_build(contract.compose, definition))
        return Taken(contract, enver, definition)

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
            if self.written_at(contract.service, inner):
                enver, folders = inner, Source(carry=source.carry)
        brought = self.written_at(contract.service, enver)
        if brought and brought.contract.source and brought.contract.source.git:
            if not hops:
                raise InputError(Problem("invalid-value", "source: each repository sends on to another, with no end"))
            brought = self._follow(brought, None, hops - 1)
            enver, folders = brought.enver or enver, Source(carry=source.carry)
        if brought is None and not (contract.run or contract.model_fields_set - {"service", "source", "owner"}):
            choices = suggest(contract.service, self._load(enver)[0].contracts)
            message = f"{enver.repository or 'the project'} has no contract for {contract.service!r} at {enver.ref}"
            raise InputError(Problem("unknown-service", f"{message}, so write its `run` here; {choices}"))
        own = _with_files_from(contract, stated.among.root, enver.root)
        joined = _join(brought.contract if brought else None, own, folders, enver)
        if problems := list(missing_files(joined, enver.root)):
            raise InputError(*(replace(p, message=f"at {enver.ref}, {p.message}") for p in problems))
        return Taken(joined, enver, self._load(enver)[0])

    def _repository(self, stated: Taken, source: Source) -> str | None:
        holder = stated.enver
        if source.git is None:
            return holder.repository if holder else None
        # Another repository's contract could send the caller's variables anywhere, on a mere `check`.
        written = source.git if holder and holder.repository else expand(source.git, _variable)
        return self._repositories.add(full_address(written, holder.working if holder else self._repositories.project))


def _variable(name: str) -> str:
    if not name.startswith("env."):
        raise InputError(Problem("unknown-reference", f"${{{name}}}: source.git may refer only to ${{env.NAME}}"))
    if (value := os.environ.get(name.removeprefix("env."))) is None:
        raise InputError(Problem("unset-variable", f"${{{name}}}: {name.removeprefix('env.')} is not set here"))
    return value


def _placed(problem: Problem, enver: Enver) -> Problem:
    at = problem.location
    return replace(problem, location=at and replace(at, file=f"{enver.ref}:{at.file}"))


def _with_own_build(container: Container, among: Definition) -> Container:
    """An image's name would lead to another version's build, or lead others to this one."""
    others = among.compose.services.values() if among.compose and container.image else ()
    build = container.build or next((o.build for o in others if o.build and o.image == container.image), None)
    return replace(container, build=build, image=None, pull_policy=None) if build else container


def _with_files_from(contract: Contract, project: Path, commit: Path) -> Contract:
    """The schemas and seeds that the commit lacks are the project's."""

    def placed(part: Section, keys: tuple[str, ...]) -> Section:
        written = {key: text for key in keys if (text := getattr(part, key))}
        is_in = {
            (key, root): os.path.lexists(root / layout.file_and_fragment(text, root)[0])
            for key, text in written.items()
            for root in (project, commit)
        }
        ours = {key: str(project / text) for key, text in written.items() if is_in[key, project] > is_in[key, commit]}
        return part.model_copy(update=ours)

    return contract.model_copy(
        update={
            section: {name: placed(part, keys) for name, part in getattr(contract, section).items()}
            for section, keys in FILE_KEYS.items()
        }
    )


def _join(brought: Contract | None, own: Contract, folders: Source, enver: Enver) -> Contract:
    """What the project's own contract states holds over what the repository brings."""
    theirs = brought and brought.source and brought.source.model_copy(update={"git": None, "ref": None})
    source: Source | None = folders if not folders.is_empty else theirs
    if carry := tuple(dict.fromkeys((*(theirs.carry if theirs else ()), *folders.carry))):
        source = (source or Source(path=".")).model_copy(update={"carry": carry})
    joined: Contract = _over(brought, own).model_copy(update={"source": source})
    if own.compose and own.run and not (brought and brought.compose):
        context = (source or Source()).folders(enver.root)[1]
        build = own.compose.build and replace(own.compose.build, context=context)
        joined = joined.upon(replace(own.compose, build=build), joined.run or own.run, is_written=True)
    return joined.written_at(own.origin) if own.run else joined


def _over(below: Any, above: Any) -> Any:
    if isinstance(below, Section) and isinstance(above, Section):
        stated = above.model_fields_set
        return below.model_copy(update={key: _over(getattr(below, key), getattr(above, key)) for key in stated})
    if isinstance(below, dict) and isinstance(above, dict):
        return below | {key: _over(below.get(key), value) for key, value in above.items()}
    return above
