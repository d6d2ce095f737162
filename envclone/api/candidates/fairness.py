"""Whether a candidate's trial is still the same test, and no more dangerous than the one that the policy saw."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from envclone.api.candidates.protection import Commanded
from envclone.graph.colours import faulted
from envclone.graph.plan import Plan, ServicePlan
from envclone.model.colours import rank
from envclone.model.enver import plain_name
from envclone.model.references import references_in
from envclone.trials.planning import TrialPlan

LOADS_CODE = re.compile(
    r"PATH|HOME|ENV|BASH_ENV|IFS|CLASSPATH|NODE_(OPTIONS|PATH)|_?J(AVA|DK)_\w*OPTIONS|VIRTUAL_ENV|SHELLOPTS"
    r"|(PYTHON|PYTEST_|LD_|DYLD_|RUBY|GEM_|BUNDLE_|PERL|PHP_INI|BASH_FUNC_).*"
)
STEERS_CLIENTS = re.compile(r"(PG|MYSQL_|REDISCLI_|AWS_|CURL_).*|(?i:\w*_proxy)")


def objections(
    stated: TrialPlan, stated_plan: Plan, trial: TrialPlan, plan: Plan, commanded: Iterable[Commanded]
) -> Iterator[str]:
    """Both plans have the working tree's paths."""
    yield from _to_experiment(stated, trial)
    if stated_plan.sealed and not plan.sealed:
        yield "its clone would not be sealed, and the system's is"
    if wanted := sorted(plan.caller_env.keys() - stated_plan.caller_env.keys()):
        yield f"it asks for your variable {wanted[0]}, which the system as it is does not get"
    before, after = ({service.name: service for service in each.services} for each in (stated_plan, plan))
    for name, service in before.items():
        if _replayed(service) and name in after and _replayed(after[name]) != _replayed(service):
            yield f"it changes where the answers of {name} come from"
    for each in commanded:
        yield from _to_command(each, before[each.service], after[each.service])
    settings = {name: _environment(service) for name, service in after.items()}
    for name, variables in settings.items():
        known = _environment(before[name]) if name in before else {}
        if own := [key for key in variables if key.startswith("ENVCLONE_") and variables[key] != known.get(key)]:
            yield f"it sets {own[0]}, which is envclone's own"


def _to_experiment(stated: TrialPlan, trial: TrialPlan) -> Iterator[str]:
    def plain(edges: Iterable[tuple[str, object]]) -> set[tuple[str, str]]:
        return {(plain_name(one), re.sub(r"@.*(?=\.)", "", str(other))) for one, other in edges}

    if trial.products != stated.products:
        yield "it changes where the workload's requests go"
    for was, now in zip(stated.faults, trial.faults, strict=True):
        is_narrower = not {a for a, _ in plain(was.instances)} <= {a for a, _ in plain(now.instances)}
        if is_narrower or not plain(was.edges) <= plain(now.edges):
            yield f"it takes part of the system out of the reach of the fault {was.kind} on {was.target}"
    for measure, edges in stated.edges.items():
        if not plain(edges) <= plain(trial.edges.get(measure, ())):
            yield f"it changes what {measure} counts"
    if rank(trial.severity) > rank(stated.severity):
        yield f"it makes the experiment {trial.severity}, which the policy passed as {stated.severity}"
    if others := sorted(set(faulted(trial.faults)) - set(faulted(stated.faults))):
        yield f"the faults would also break {', '.join(others)}, which the policy has not passed"


def _to_command(command: Commanded, before: ServicePlan, after: ServicePlan) -> Iterator[str]:
    """It gets its service's environment and image."""
    why = f"which {command.title} may depend on, since it runs in {command.service}"
    old, new = _environment(before), _environment(after)
    for name in sorted(name for name in old.keys() | new.keys() if old.get(name) != new.get(name)):
        is_read = STEERS_CLIENTS.fullmatch(name) or re.search(rf"\b{re.escape(name)}\b", command.scripts.text)
        if LOADS_CODE.fullmatch(name) or (command.is_probe and (is_read or any(references_in(old.get(name))))):
            yield f"it changes {name}, {why}"
    if command.is_probe and _ground(before) != _ground(after):
        yield f"it changes the image, mounts, folder or setup of {command.service}, {why}"


def _replayed(service: ServicePlan) -> str | None:
    return service.external.shown_file if service.external and service.external.replay else None


def _environment(service: ServicePlan) -> Mapping[str, str | None]:
    return {**(service.container.environment if service.container else {}), **service.env}


def _ground(service: ServicePlan) -> object:
    """What a command in it stands on. Paths are left out, since a commit's are those of the cache."""
    source, box = service.source, None if service.on_host else service.container
    folder = source and service.on_host and source.folder.relative_to(source.root)
    image = box and (
        (box.build and (box.build.dockerfile, box.build.inline, box.build.target, box.build.args)) or box.image
    )
    mounts = box and [replace(mount, source=None, location=None) for mount in box.mounts]
    return folder, [step.command for step in service.setup], image, mounts, box and box.options.get("working_dir")
