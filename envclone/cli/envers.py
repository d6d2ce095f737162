"""The options that choose the versions of services."""

import click

with_option = click.option(
    "--with", "with_", metavar="SERVICE@REF", multiple=True, help="Take this service from that branch, tag or commit."
)
like_option = click.option("--like", metavar="TRIAL", help="Rebuild the clone of this trial from the journal.")
