"""A Compose project, read with no engine, no Compose binary and no build context."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from envclone.load.compose.findings import Findings, TooLargeError
from envclone.load.compose.selection import project_name, select
from envclone.model.container import ComposeProject, Container, Payload
from envclone.model.errors import Problem, in_file_order


def load_compose(
    root: Path,
    files: Sequence[str],
    profiles: Sequence[str],
    env_files: Sequence[str],
    environment: Mapping[str, str],
    lent: Callable[[Path], Path] = Path,
) -> tuple[ComposeProject | None, list[Problem]]:
    """The project, or all that is wrong with it. A folder with no Compose file gives neither.

    `files` and `env_files` start at `root`. Where they or `profiles` are empty, Compose's own choice holds.
    """
    findings = Findings(root, lent)
    try:
        paths, variables = select(root, files, env_files, environment, findings)
        if not paths:
            return None, []
        project = _load(paths, profiles or variables.get("COMPOSE_PROFILES", "").split(","), variables, findings)
    except TooLargeError as error:
        return None, list(in_file_order(error.problems))
    return (None, list(in_file_order(findings.problems))) if findings.problems else (project, [])


def _load(
    paths: list[Path], profiles: Sequence[str], variables: dict[str, str], findings: Findings
) -> ComposeProject | None:
    # A project of contracts alone does not pay for these.
    from envclone.load.compose.assembly import Assembly
    from envclone.load.compose.dependencies import check_between
    from envclone.load.compose.merging import incomplete
    from envclone.load.compose.resources import Resources
    from envclone.load.compose.service import container_of

    assembly, folder = Assembly(findings), paths[0].parent
    name = project_name(
        [document for path in paths for document in assembly.documents(path)], folder, variables, findings
    )
    variables = variables | {"COMPOSE_PROJECT_NAME": name}
    model = assembly.project(paths, folder, variables)
    if not assembly.whole:
        return None
    if not model.value and not findings.problems:
        findings.refuse("empty", "is empty; a Compose file needs `services`", model.location)
    for node in incomplete(model):
        findings.refuse("missing-value", str(node.complaint), node.location)

    declared = model.child("services").entries
    active = {profile.strip() for profile in profiles}
    inactive = {
        key: tuple(dict.fromkeys(wanted))
        for key, service in declared.items()
        if (wanted := service.values("profiles")) and active.isdisjoint((*wanted, "*"))
    }
    findings.spend("services", len(declared), model.child("services").location)
    resources = Resources(model, name, findings)
    services = {key: container_of(key, declared[key], variables, resources) for key in declared if key not in inactive}
    check_between(services, inactive, findings)

    provided = {key for key in services if declared[key].get("provider")}
    services = {
        key: replace(
            _with_default_tag(_with_lent_files(container, findings.lent), f"{name}-{key}".lower()),
            depends_on={k: v for k, v in container.depends_on.items() if k not in provided},
        )
        for key, container in services.items()
        if key not in provided
    }
    return ComposeProject(name, tuple(paths), folder, services, inactive, findings.warnings(), findings.variables)


def _with_lent_files(container: Container, lent: Callable[[Path], Path]) -> Container:
    def lend(payloads: tuple[Payload, ...]) -> tuple[Payload, ...]:
        return tuple(replace(each, file=each.file and lent(each.file)) for each in payloads)

    mounts = (
        replace(m, source=str(lent(Path(m.source)))) if m.kind == "bind" and m.source else m for m in container.mounts
    )
    build = container.build and replace(container.build, secrets=lend(container.build.secrets))
    return replace(container, mounts=tuple(mounts), payloads=lend(container.payloads), build=build)


def _with_default_tag(container: Container, tag: str) -> Container:
    """Another service may name the build as Compose does, in its `image` or a FROM."""
    if container.build is None or container.image:
        return container
    return replace(container, build=replace(container.build, tags=(*container.build.tags, tag)))
