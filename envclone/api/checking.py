"""Everything that can be known before anything runs."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from envclone.api.reading import all_experiments, read_project
from envclone.api.versions import Versions
from envclone.clones.external.checking import check_externals
from envclone.cloud.seeds import seed_problems
from envclone.graph.blast_radius import Affected, blast_radius
from envclone.graph.clusters import beyond_pods, ignored_by_pods
from envclone.graph.containers import host_addresses
from envclone.graph.edge_profiles import chosen_profile
from envclone.graph.planning import plan_resources, resource_clashes, unmatched_carry, wired_environment
from envclone.graph.proof import EdgeCheck, Finding, Prover
from envclone.graph.rollout import Rollout
from envclone.graph.schemas import Schemas
from envclone.graph.system import System
from envclone.load.strays import stray_contracts
from envclone.model.contract import Contract
from envclone.model.enver import plain_name
from envclone.model.errors import InputError, PolicyError, Problem, in_file_order
from envclone.model.references import differs_by_clone, is_shell
from envclone.policy.cloud import forbidden_cloud
from envclone.policy.externals import forbidden_externals
from envclone.policy.grants import ungranted
from envclone.policy.hosts import fixed_port_warnings, forbidden_hosts, localhost_warnings
from envclone.policy.sealing import unsealed_refusals
from envclone.policy.stacks import real_aws_refusals

if TYPE_CHECKING:
    from envclone.trials.planning import TrialPlan

LONGEST_WITNESS = 400


@dataclass(frozen=True)
class CheckResult:
    """The verdict on each edge. `problems` has one entry for each edge that makes it fail."""

    ok: bool
    """Whether `problems` is empty."""
    edges: tuple[EdgeCheck, ...]
    problems: tuple[Problem, ...]
    warnings: tuple[Problem, ...]
    against: str | None = None
    """The full hash of the commit that it was checked against."""
    blast_radius: tuple[Affected, ...] = ()
    """The services that the changes since that commit reach, worst first."""


def check_project(
    root: Path,
    services: Sequence[str],
    *,
    strict: bool,
    require_proof: bool,
    against: str | None = None,
    runtime: str | None = None,
    versions: Versions | None = None,
    bases: Sequence[str] = (),
) -> CheckResult:
    """With services, only their constellation and their consumers are checked, and no experiment.

    `bases` are the branches that the change is meant for, if `against` does not name them.
    """
    system, plans, problems = read_project(root, () if services else all_experiments(root), runtime, versions)
    if not problems:
        chosen_profile(system, problems)
    # Against a commit, the question is whom a change breaks.
    part = proved = system if problems else system.constellation(services, dependents=against is not None)
    if system.definition.settings.skip and not problems:
        proved = _with_skipped(system).constellation(services, dependents=against is not None)
    if services and not problems:
        # To check a producer is to ask whom it breaks.
        others = (link for link in system.links if link.consumer not in proved.contracts)
        users = (link for link in others if {link.producer, plain_name(link.producer)}.intersection(services))
        proved = replace(proved, links=(*proved.links, *users))
    prover = Prover(Schemas(system), strict=strict)
    missing = any(problem.code == "missing-file" for problem in problems)
    findings, unreadable = ([], []) if missing else examine(part, prover, proved)
    problems += () if problems else beyond_pods(part)
    if problems or unreadable:
        raise InputError(*problems, *unreadable)
    if forbidden := list(forbidden_externals(part)):
        raise PolicyError(*forbidden)
    warnings = [*cautions(part), *refusals(part), *_foreseen(plans), *stray_contracts(system.definition)]
    # Carried files are ignored by git, so a fresh checkout lacks them. Only a clone cannot do without.
    warnings += [
        warning
        for name, contract in part.contracts.items()
        for warning in unmatched_carry(contract, part.definition.working_root_of(name))
    ]
    commit: str | None = None
    affected: tuple[Affected, ...] = ()
    if against is not None:
        from envclone.api.earlier import project_at
        from envclone.load.envers.landing import landing_branches

        landing = landing_branches(root, (against, *bases))
        if system.definition.envers:
            landed, _, unsound = read_project(root, (), runtime, replace(versions or Versions(), landing=landing))
            prover = Prover(Schemas(landed), strict=strict)
            findings += prover.prove(_edges_on_landing(landed, system, proved))
            problems += [replace(p, message=f"once this change is merged, {p.message}") for p in unsound]
        with project_at(system, against, landing) as earlier:
            rollout = Rollout(prover, earlier.schemas)
            findings += rollout.prove(proved.contracts if services else {*system.contracts, *earlier.services})
            commit, affected = earlier.commit, blast_radius(prover.flows.schemas, earlier.schemas, findings)
        warnings += earlier.behind if affected else ()
        warnings += [*rollout.warnings, *([] if require_proof else earlier.doubts), *earlier.notes]
        problems += earlier.doubts if require_proof else ()
    failing = ("incompatible", "unknown", "unchecked") if require_proof else ("incompatible",)
    problems += [edge_problem(found) for found in findings if found.edge.verdict in failing]
    warnings += [warning for found in findings for warning in _edge_warnings(found)]
    edges = tuple(found.edge for found in findings)
    return CheckResult(not problems, edges, in_file_order(problems), in_file_order(warnings), commit, affected)


def _edges_on_landing(landed: System, today: System, proved: System) -> System:
    """Those that lead to a pinned branch now, and to the changed service once that branch has the change."""
    known = {(link.consumer, link.callee) for link in today.links}
    consumers = {link.consumer for link in proved.links}
    links = (link for link in landed.links if link.consumer in consumers and (link.consumer, link.callee) not in known)
    return replace(landed, links=tuple(links))


def _with_skipped(system: System) -> System:
    """No clone needs a skipped service, but a change can still break what its contract states."""
    settings = system.definition.settings
    links = tuple(link for link in system.links if not (link.from_compose and link.consumer in settings.skip))
    return System(replace(system.definition, settings=settings.model_copy(update={"skip": ()})), links)


def _edge_warnings(found: Finding) -> list[Problem]:
    return [Problem("schema-warning", f"{found.edge}: {text}", found.location) for text in found.warnings]


def examine(system: System, prover: Prover, proved: System | None = None) -> tuple[list[Finding], list[Problem]]:
    """The edges' verdicts, and the problems of the schemas and seeds that contracts name."""
    resources = list(plan_resources(system))
    findings = prover.prove(proved or system)
    root_of = system.definition.root_of
    seeds = [problem for each in resources for problem in seed_problems(each, root_of(each.product.rpartition(".")[0]))]
    return findings, [*prover.problems, *resource_clashes(resources), *seeds, *check_externals(system)]


def edge_problem(found: Finding) -> Problem:
    edge = found.edge
    lines = [f"{edge} is {edge.verdict}", *edge.reasons]
    if edge.verdict == "incompatible":
        witness = json.dumps(edge.witness, ensure_ascii=False)
        lines.append(f"witness: {witness[:LONGEST_WITNESS]}{'...' if len(witness) > LONGEST_WITNESS else ''}")
    return Problem(edge.verdict, "\n  ".join(lines), found.location)


def _foreseen(plans: "Sequence[TrialPlan]") -> Iterator[Problem]:
    for plan in plans:
        from envclone.api.safeguards.subjects import trial_subject
        from envclone.policy.limits import over_limits
        from envclone.trials.foresight import foreseen

        yield from foreseen(plan, may_be_explored=True)
        yield from over_limits(trial_subject(plan).attempt, plan.constellation.definition.settings.policy.limits)


def refusals(system: System) -> list[Problem]:
    return [
        *ungranted(system),
        *unsealed_refusals(system),
        *forbidden_cloud(system),
        *forbidden_externals(system),
        *real_aws_refusals(system),
        *forbidden_hosts(system.definition, os.environ),
    ]


def cautions(system: System) -> Iterator[Problem]:
    yield from system.definition.compose.warnings if system.definition.compose else ()
    yield from system.definition.warnings
    yield from localhost_warnings(system.definition, os.environ)
    yield from fixed_port_warnings(system.definition)
    yield from ignored_by_pods(system)
    for contract in system.contracts.values():
        yield from _unreachable_from_host(contract, system)
        yield from _setup_gaps(contract, system)
        command = contract.run and contract.run.command
        is_plain_list = isinstance(command, tuple) and not any(map(is_shell, command))
        if is_plain_list and any(word.endswith(("$PORT", "${PORT}")) for word in command or ()):
            port = f"${{self.{next(iter(contract.ports), 'api')}.port}}"
            message = f"no shell reads a command that is a list, so $PORT stays as it is; write {port}, or one string"
            yield Problem("no-shell", message, contract.origin.at("run", "command"))


def _unreachable_from_host(contract: Contract, system: System) -> Iterator[Problem]:
    if contract.compose and contract.run and not system.in_container(contract.service):
        for mention, product in host_addresses(contract, system):
            if product is None and mention.variable not in wired_environment(contract, system):
                message = (
                    f"{mention.variable} names {mention.service!r} with no port, and a process cannot look that name "
                    f"up; in the contract of {contract.service!r}, set it from ${{{mention.service}.PORT.host}}"
                )
                yield Problem("name-on-host", message, mention.location)


def _setup_gaps(contract: Contract, system: System) -> Iterator[Problem]:
    withheld = [name for name, value in wired_environment(contract, system).items() if differs_by_clone(value)]
    for index, step in enumerate(contract.run.setup if contract.run else ()):
        named = re.findall(
            r"\$\{?(\w+)(?![\w.])", step.command if isinstance(step.command, str) else " ".join(step.command)
        )
        for name in set(named).intersection(withheld):
            message = (
                f"setup is shared between clones, so ${name} is not set in it; write the reference itself, or use a job"
            )
            yield Problem("unset-in-setup", message, contract.origin.at("run", "setup", index))
