"""The command for a CI job: ci."""

import click

from envclone.cli.common import example, print_json, print_lines
from envclone.cli.consent import answer_option, consent_of
from envclone.cli.options import (
    file_option,
    json_option,
    require_proof_option,
    runtime_option,
    seed_option,
    strict_option,
)


@click.command(epilog=example("ci", "ci --base origin/release --junit envclone.xml --summary envclone.md"))
@click.option("--base", metavar="REF", help="Compare with this. Default: what the job says, or the default branch.")
@click.option("--all", "everything", is_flag=True, help="Run every experiment, whatever has changed.")
@file_option("--junit", "Write a JUnit report, with a case for each edge and experiment.")
@file_option("--summary", "Write a Markdown summary. In GitHub Actions the job gets it too.")
@strict_option
@require_proof_option
@click.option("--fail-on-findings", is_flag=True, help="Exit 1 if an open finding has no owner, or is overdue.")
@seed_option
@answer_option
@runtime_option
@json_option
def ci(
    base: str | None,
    everything: bool,
    junit: str | None,
    summary: str | None,
    strict: bool,
    require_proof: bool,
    fail_on_findings: bool,
    seed: int | None,
    answers: tuple[str, ...],
    runtime: str | None,
    as_json: bool,
) -> int:
    """Check a branch, and run the experiments that its changes reach.

    It checks the contracts against the merge base, and goes on only if they pass. It also acts on the `envclone:`
    lines in the branch's commits. Every clone is gone when it exits.
    """
    from envclone.ci.files import ReportFiles

    files = ReportFiles(junit=junit, summary=summary)
    files.begin()

    from envclone.ci import markdown, reports
    from envclone.ci.masking import JobLog, Masking
    from envclone.ci.run import Options, Run
    from envclone.model.errors import InputError
    from envclone.report.checks import diagnostic_lines

    mask = Masking()
    consent = consent_of((), answers, asks=False)
    options = Options(base, everything, strict, require_proof, seed, runtime, files.paths, fail_on_findings, consent)
    outcome = mask(Run(options, JobLog(mask)).perform())
    # Before anything is printed, since a closed pipe ends the command.
    if unwritten := files.finish(junit=reports.junit(outcome), summary=markdown.summary(outcome)):
        outcome.errors.append(InputError(*unwritten))
    print_lines(diagnostic_lines(outcome.problems, outcome.all_warnings), err=True)
    if outcome.job.host == "github":
        print_lines(reports.github_annotations(outcome), err=as_json)
    if as_json:
        print_json(reports.outcome_json(outcome))
    else:
        print_lines(reports.terminal_lines(outcome))
    return outcome.exit_code
