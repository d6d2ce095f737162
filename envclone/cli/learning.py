"""The commands on what trials add up to: findings, graduate."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from envclone.cli import completers
from envclone.cli.common import example, print_json, print_lines, project_root
from envclone.cli.options import experiment_argument, json_option
from envclone.cli.remembering import refuse_listing_options

if TYPE_CHECKING:
    from envclone.trials.knowledge.finding import Finding

finding_argument = click.argument("given", metavar="ID", shell_complete=completers.experiments)


@click.group(invoke_without_command=True, subcommand_metavar="[COMMAND]", epilog=example("findings"))
@json_option
@click.pass_context
def findings(context: click.Context, as_json: bool) -> None:
    """List what refuted trials have found, open ones first.

    A finding closes when its experiment holds again, unweakened. In place of an ID, the commands take that
    experiment's file.
    """
    if context.invoked_subcommand:
        refuse_listing_options(context)
        return

    from envclone.api.history import project_findings
    from envclone.report.findings import findings_lines

    found = project_findings(root := project_root())
    if as_json:
        print_json({"findings": [asdict(each) for each in found]})
    else:
        print_lines(findings_lines(found, root))


@findings.command(epilog=example("findings show F-3fa9c1d2"))
@finding_argument
@json_option
def show(given: str, as_json: bool) -> None:
    """Show a finding with its history."""
    from envclone.api.annotating import find_finding
    from envclone.report.findings import history_lines

    _print(finding := find_finding(project_root(), given), as_json)
    if not as_json:
        print_lines(["", *history_lines(finding)])


@findings.command(
    epilog=example('findings assign F-3fa9c1d2 --owner checkout --change "Send an idempotency key" --due 14d')
)
@finding_argument
@click.option("--owner", required=True, metavar="NAME", help="The person or team that will fix it.")
@click.option("--change", required=True, metavar="TEXT", help="What they will change.")
@click.option("--due", metavar="WHEN", help="By when: a date such as 2031-03-31, or a duration such as 14d.")
@json_option
def assign(given: str, owner: str, change: str, due: str | None, as_json: bool) -> None:
    """Give a finding an owner and a named change."""
    from envclone.api import annotating

    _print(annotating.assign(project_root(), given, owner, change, due), as_json)


@findings.command(epilog=example('findings accept F-3fa9c1d2 --reason "Refunded by hand for now" --until 30d'))
@finding_argument
@click.option("--reason", required=True, metavar="TEXT", help="Why it can wait.")
@click.option(
    "--until", required=True, metavar="WHEN", help="When it is open again: a date, or a duration such as 30d."
)
@json_option
def accept(given: str, reason: str, until: str, as_json: bool) -> None:
    """Live with a finding for a time."""
    from envclone.api import annotating

    _print(annotating.accept(project_root(), given, reason, until), as_json)


def _print(finding: "Finding", as_json: bool) -> None:
    from envclone.report.findings import finding_lines

    if as_json:
        print_json({"finding": asdict(finding)})
    else:
        print_lines(finding_lines(finding))


@click.command(epilog=example("graduate experiments/slow-stock.yaml"))
@experiment_argument
@click.option(
    "--runtime", metavar="RUNTIME", shell_complete=completers.runtimes, help="Count only trials on this runtime."
)
@json_option
def graduate(file: str, runtime: str | None, as_json: bool) -> int:
    """Exit 0 only if an experiment has held three times in a row.

    It must be unchanged, and have held on different seeds, with no open finding. Nothing is run.
    """
    from envclone.api import history
    from envclone.api.reading import find_experiment, sound_project
    from envclone.report.findings import graduation_lines

    root = project_root()
    _, (plan,) = sound_project(root, [find_experiment(root, file, (Path.cwd(), root))], runtime)
    found = history.graduate(root, plan, runtime)
    if as_json:
        report = {"graduated": not found.problems, "experiment": found.experiment, "fingerprint": found.fingerprint}
        print_json(
            {
                **report,
                "trials": [{"id": each.id, "seed": each.seed, "commit": each.commit} for each in found.trials],
                "problems": [problem.to_json() for problem in found.problems],
                "warnings": [warning.to_json() for warning in found.warnings],
            }
        )
    else:
        print_lines(graduation_lines(found))
    return found.exit_code
