"""The command that writes a page about trials: report."""

import os
from pathlib import Path

import click

from envclone.cli import completers
from envclone.cli.common import example, print_json, print_lines, project_root
from envclone.cli.options import file_option, json_option


@click.command(epilog=example("report", "report 3f9a experiments/slow-stock.yaml --output trials.html"))
@click.argument("trials", metavar="[TRIAL]...", nargs=-1, shell_complete=completers.experiments)
@file_option("--output", "Where the page is written. Default: envclone-report.html.", default="envclone-report.html")
@json_option
def report(trials: tuple[str, ...], output: str, as_json: bool) -> None:
    """Write one HTML page that shows what happened in past trials.

    A TRIAL is an id, the start of one, or an experiment's file for its newest trial. The default is the newest of all.
    """
    from envclone.api.reporting import write_report
    from envclone.report.inert import inert
    from envclone.report.tables import coloured, table

    path = Path(os.path.realpath(output))
    results = write_report(project_root(), trials, path)
    if as_json:
        about = [{"id": each.id, "experiment": each.experiment, "verdict": each.verdict} for each in results]
        print_json({"file": str(path), "trials": about})
    else:
        rows = [(coloured(each.verdict), inert(each.id), inert(each.experiment)) for each in results]
        print_lines([f"Wrote {inert(str(path))}", *table(rows, "  ")])
