"""The `mcp` command."""

import click

from envclone.cli.common import example, print_lines, project_root
from envclone.cli.consent import answer_option, at_terminal, consent_of


@click.command(epilog=example("-C ~/shop mcp", "mcp --max-clones 4"))
@click.option(
    "--max-clones",
    metavar="N",
    type=click.IntRange(0, 10**6),
    help="How many clones the agent may have at once, within policy.limits.clones. Default: that, or else 8.",
)
@answer_option
def mcp(max_clones: int | None, answers: tuple[str, ...]) -> None:
    """Serve an agent over MCP, on standard input and output.

    The agent can change only its own clones, which end with the connection. Red faults need a code from `approve`.
    """
    from envclone.mcp.terms import Terms
    from envclone.model.errors import InputError, Problem
    from envclone.model.extras import missing_extra

    try:
        from envclone.mcp.server import serve
    except ImportError as error:
        if (error.name or "").partition(".")[0] != "mcp":
            raise
        raise InputError(Problem("missing-extra", missing_extra("mcp"))) from None
    terms = Terms.settle(project_root(), max_clones, consent_of((), answers).answers)
    if at_terminal():
        print_lines(["Waiting for an MCP client, which should start this command itself. Ctrl-C ends it."], err=True)
    serve(terms)
