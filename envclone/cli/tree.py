"""The `envclone` command, with all the commands under it."""

import os

import click

import envclone
from envclone.cli import (
    approving,
    automating,
    breaking,
    cloning,
    committing,
    comparing,
    completers,
    completing,
    copying,
    describing,
    drifting,
    exploring,
    faulting,
    learning,
    proving,
    remembering,
    reporting,
    running,
    serving,
)
from envclone.cli.common import example

SECTIONS = {
    "Describe": (
        describing.init,
        describing.config,
        describing.graph,
        proving.check,
        proving.compat,
        drifting.drift,
        describing.doctor,
    ),
    "Clone": (cloning.up, cloning.down, running.run, cloning.ls, cloning.env, cloning.logs, running.exec_, cloning.gc),
    "Copy state": (copying.snapshot, copying.fork, copying.reset, copying.snapshots),
    "Break and learn": (
        faulting.fault,
        breaking.trial,
        faulting.halt,
        remembering.journal,
        learning.findings,
        learning.graduate,
        approving.approve,
        reporting.report,
    ),
    "Search": (comparing.compare, exploring.explore, exploring.audit),
    "Automate": (committing.commit, committing.hook, automating.ci, serving.mcp, completing.completion),
}


class _Commands(click.Group):
    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in self.commands and not ctx.resilient_parsing:
            from envclone.model.suggest import suggest

            raise click.UsageError(f"{args[0]!r} is not a command; {suggest(args[0], self.commands, whole=True)}", ctx)
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, commands in SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(f"{command.name:10}", command.get_short_help_str(70)) for command in commands])


@click.group(
    cls=_Commands,
    commands=[command for commands in SECTIONS.values() for command in commands],
    context_settings={"help_option_names": ["-h", "--help"]},
    epilog=example("init --example", "trial"),
)
@click.option("-C", "folder", metavar="DIR", shell_complete=completers.folders, help="Run as if started in DIR.")
@click.version_option(envclone.__version__, prog_name="envclone", message="%(prog)s %(version)s")
def cli(folder: str | None) -> None:
    """Clone a system of services, break it on purpose, and learn whether a hypothesis held."""
    try:
        os.chdir(folder or os.getcwd())  # noqa: PTH109
    except OSError as error:
        raise click.UsageError(f"cannot work in {folder or 'this folder'}: {error.strerror}") from None
    if (context := click.get_current_context()).invoked_subcommand in ("trial", "ci", "commit"):
        from envclone.api.halts import series_of_trials

        context.with_resource(series_of_trials())
