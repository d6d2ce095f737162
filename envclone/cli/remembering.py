"""The commands on the journal: journal, with note, export and import."""

from dataclasses import asdict
from pathlib import Path

import click

from envclone.cli import completers
from envclone.cli.common import example, print_json, print_lines, print_warnings, project_root
from envclone.cli.options import json_option


def refuse_listing_options(context: click.Context) -> None:
    """Before a subcommand they would be ignored."""
    for option in context.command.params:
        if context.params.get(option.name or ""):
            place = "goes after" if option.name == "as_json" else "cannot go with"
            raise click.UsageError(f"{option.opts[0]} {place} `{context.invoked_subcommand}`", context)


@click.group(
    invoke_without_command=True,
    subcommand_metavar="[COMMAND]",
    epilog=example("journal --last 5", "journal --experiment experiments/slow-stock.yaml --json"),
)
@click.option(
    "--experiment",
    "file",
    metavar="FILE",
    shell_complete=completers.experiments,
    help="Only the trials of this experiment.",
)
@click.option("--last", metavar="N", type=click.IntRange(1, 10**9), help="Only the newest N.")
@click.option("--due", is_flag=True, help="List the experiments that are overdue for a trial instead.")
@json_option
@click.pass_context
def journal(context: click.Context, file: str | None, last: int | None, due: bool, as_json: bool) -> None:
    """List this project's past trials, newest first."""
    if context.invoked_subcommand:
        refuse_listing_options(context)
        return
    if due and last:
        raise click.UsageError("--last cannot go with --due", context)

    from envclone.api.history import past_trials, project_notes
    from envclone.load.layout import shown_path
    from envclone.report.journal import journal_lines
    from envclone.trials.result import to_json

    root = project_root()
    if due:
        from envclone.cli.due import print_due

        print_due(root, file, as_json)
        return
    if file and Path(file).exists():
        file = shown_path(Path(file).parent.resolve() / Path(file).name, root)
    results = past_trials(root, file, last)
    if file and not results:
        from envclone.api.reading import find_experiment

        find_experiment(root, file, (root,))  # With neither trials nor a file, the name is a mistake.
    listed = {result.id for result in results}
    notes = [each for each in project_notes(root) if each.trial in listed]
    if as_json:
        print_json({"trials": [to_json(result) for result in results], "notes": [asdict(each) for each in notes]})
    else:
        print_lines(journal_lines(results, notes))


@journal.command(epilog=example('journal note "Retries went on long after the fault"', "journal note 3fa9c1d2e0 Slow"))
@click.argument("words", metavar="[TRIAL] TEXT", nargs=-1, required=True)
@json_option
def note(words: tuple[str, ...], as_json: bool) -> None:
    """Record what surprised you in a trial, by default the newest."""
    from envclone.api.annotating import add_note

    if len(words) > 2:
        raise click.UsageError("put the note in quotes", click.get_current_context())
    added = add_note(project_root(), words[0] if len(words) == 2 else None, words[-1])
    if as_json:
        print_json({"note": asdict(added)})
    else:
        print_lines([f"Noted on the trial {added.trial}."])


@journal.command(epilog=example("journal export journal.jsonl"))
@click.argument("file", metavar="[FILE]", required=False, shell_complete=completers.files)
@json_option
def export(file: str | None, as_json: bool) -> None:
    """Write the journal to FILE, or to standard output."""
    from envclone.api.sharing import Tally, export_journal, export_lines
    from envclone.report.tables import counted

    if file is None or file == "-":
        if as_json:
            raise click.UsageError("--json needs a FILE for the journal itself", click.get_current_context())
        print_lines(export_lines(project_root(), Tally()))
        return
    tally = export_journal(project_root(), file)
    if as_json:
        print_json({"file": file, "trials": tally.trials, "annotations": tally.annotations})
    else:
        print_lines([f"Wrote {counted(tally.trials, 'trial')} and {counted(tally.annotations, 'annotation')}."])


@journal.command("import", epilog=example("journal import from-ci.jsonl"))
@click.argument("files", metavar="FILE...", nargs=-1, required=True, shell_complete=completers.files)
@json_option
def import_(files: tuple[str, ...], as_json: bool) -> None:
    """Merge exported journals into this one, by id."""
    from envclone.api.sharing import import_journals
    from envclone.report.tables import counted

    tally, warnings = import_journals(project_root(), files)
    print_warnings(warnings)
    if as_json:
        print_json({**asdict(tally), "warnings": [warning.to_json() for warning in warnings]})
    else:
        known = f"; {tally.known} known already" if tally.known else ""
        print_lines([f"Added {counted(tally.trials, 'trial')} and {counted(tally.annotations, 'annotation')}{known}."])
