"""The command that compares a project with production: drift."""

import click

from envclone.cli.common import example, print_json, print_lines, project_root
from envclone.cli.options import file_option, json_option


@click.command(
    epilog=example(
        "drift --against prod.yaml --map shop-orders=orders", "drift --against traces.json --write-profile edges.yaml"
    )
)
@file_option("--against", "Production, as exported to a file.", required=True)
@click.option("--map", "pairs", metavar="THEIRS=OURS", multiple=True, help="Production's name for a service.")
@file_option("--write-profile", "From traces, write how slow and how flaky each edge is.")
@json_option
def drift(against: str, pairs: tuple[str, ...], write_profile: str | None, as_json: bool) -> int:
    """Compare the project with an export of production.

    FILE is a Compose file, Kubernetes YAML or JSON, a Pulumi stack export, or OTLP JSON traces. It connects nowhere.
    """
    from envclone.api.drifting import find_drift
    from envclone.report.drift import drift_json, drift_lines
    from envclone.report.inert import inert
    from envclone.report.tables import counted

    if wrong := [pair for pair in pairs if not all(pair.rpartition("="))]:
        raise click.UsageError(f"--map {wrong[0]!r} is not THEIRS=OURS, as in shop-orders=orders.")
    names = {theirs: ours for theirs, _, ours in (pair.rpartition("=") for pair in pairs)}
    tally, written = find_drift(project_root(), against, names, write_profile)
    if as_json:
        print_json(drift_json(tally) | {"profile": write_profile})
    else:
        print_lines(drift_lines(tally, against, is_profile_written=bool(write_profile)))
        if write_profile:
            print_lines([f"Wrote {counted(written, 'edge')} to {inert(write_profile)}."])
    return tally.exit_code
