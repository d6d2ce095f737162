"""The commands that run nothing: init, config, graph, doctor."""

from pathlib import Path

import click

from envclone.cli import completers
from envclone.cli.common import example, print_json, print_lines, print_warnings, project_root, running_clone
from envclone.cli.options import (
    context_option,
    dependents_option,
    json_option,
    runtime_option,
    services_argument,
    with_option,
)


@click.command(epilog=example("init --example", "init --from mine"))
@click.option("--example", "is_example", is_flag=True, help="Write the shop: five services and two experiments.")
@click.option(
    "--from",
    "clone",
    metavar="CLONE",
    shell_complete=completers.clones,
    help="Also write the edges and calls that this running clone saw.",
)
@json_option
def init(is_example: bool, clone: str | None, as_json: bool) -> None:
    """Write the first files of a project in this folder: for a Compose file, a contract for each service."""
    from envclone.api.starter import start_project

    if is_example and clone:
        raise click.UsageError("--example cannot go with --from.")
    edited: list[str] = []
    notes: list[str] = []
    if clone:
        from envclone.api.learning import learn

        live = running_clone(clone)
        files, edited, notes = learn(project_root(), live.calls(), live.operations())
        notes = list(map(live.redact, notes))
    else:
        files = start_project(Path.cwd(), example=is_example)
    if as_json:
        print_json({"files": files, "edited": edited, "notes": notes})
        return
    has_experiment = any(name.startswith("experiments/") for name in files)
    next_command = "check" if clone else "trial" if has_experiment else "up"
    print_lines([*(f"wrote {name}" for name in files), *(f"edited {name}" for name in edited), *notes])
    print_lines([f"Next: envclone {next_command}" if files or edited else "Nothing was changed."])


@click.command(epilog=example("config", "config --schema contract > contract.schema.json"))
@click.option(
    "--schema",
    type=click.Choice(["contract", "experiment", "envclone", "edge-profile"]),
    help="Print the JSON Schema of that kind of file, for an editor.",
)
@runtime_option
@with_option
@json_option
def config(schema: str | None, runtime: str | None, with_: tuple[str, ...], as_json: bool) -> None:
    """Show the services as envclone reads them."""
    if schema:
        from envclone.load.json_schemas import json_schema

        print_json(json_schema(schema))
        return
    import yaml

    from envclone.api.envers import system_for
    from envclone.report.projects import config_json

    system = system_for(project_root(), runtime, with_)
    report = config_json(system.constellation())
    print_warnings(system.definition.compose.warnings if system.definition.compose else ())
    if as_json:
        print_json(report)
    else:
        click.echo(yaml.safe_dump(report, sort_keys=False, allow_unicode=True, width=120), nl=False)


@click.command(epilog=example("graph gateway", "graph --observed mine", "graph stock --dependents --format mermaid"))
@services_argument
@dependents_option
@with_option
@click.option(
    "--format",
    "drawing",
    type=click.Choice(["tree", "mermaid", "dot"]),
    default="tree",
    help="How it is drawn. Default: tree.",
)
@click.option(
    "--observed",
    metavar="CLONE",
    shell_complete=completers.clones,
    help="Show the edges that have really occurred in this running clone.",
)
@json_option
def graph(
    services: tuple[str, ...],
    dependents: bool,
    with_: tuple[str, ...],
    drawing: str,
    observed: str | None,
    as_json: bool,
) -> None:
    """Show who needs whom: what a clone of these services would hold."""
    if observed:
        if dependents or services or with_:
            raise click.UsageError("--observed shows the whole clone, so it takes no services, --with or --dependents.")
        _observed_graph(observed, drawing, as_json)
        return
    from envclone.api.envers import system_for
    from envclone.graph.drawing import DRAWINGS, sketch_of
    from envclone.report.projects import graph_json

    part = system_for(project_root(), None, with_).constellation(services, dependents=dependents)
    if as_json:
        print_json(graph_json(part))
    else:
        print_lines(DRAWINGS[drawing](sketch_of(part), () if dependents else services))


def _observed_graph(name: str, drawing: str, as_json: bool) -> None:
    from envclone.api.reading import read_project
    from envclone.graph.drawing import DRAWINGS
    from envclone.graph.observed import observations
    from envclone.report.observed import observed_json, observed_sketch

    clone = running_clone(name)
    services, seen = list(clone.record.services), observations(clone.calls())
    # The files may have changed or gone since the clone was made; they only tell what is declared.
    declared = set(read_project(Path(clone.record.project))[0].graph.edges)
    if as_json:
        print_json(observed_json(services, seen, declared, clone.refused()))
    else:
        print_lines(DRAWINGS[drawing](observed_sketch(services, seen, declared), ()))
    print_warnings(clone.notices())


@click.command(epilog=example("doctor"))
@context_option
@json_option
def doctor(as_json: bool) -> int:
    """Check that this machine can make clones."""
    from dataclasses import asdict

    from envclone.api.doctor import diagnose
    from envclone.model.errors import CloneError
    from envclone.report.tables import coloured, table

    checks = list(diagnose())
    ok = all(found.status != "failed" for found in checks)
    if as_json:
        print_json({"ok": ok, "checks": [asdict(found) for found in checks]})
    else:
        print_lines(table([(coloured(found.status), found.name, found.detail) for found in checks]))
    return 0 if ok else CloneError.exit_code
