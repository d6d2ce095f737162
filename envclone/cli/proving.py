"""The commands of the static proof: check, compat."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

import click

from envclone.cli import completers
from envclone.cli.common import error_json, example, print_json, print_lines, project_root
from envclone.cli.options import (
    file_option,
    json_option,
    require_proof_option,
    runtime_option,
    services_argument,
    strict_option,
    with_option,
)
from envclone.compat.registry import FORMATS
from envclone.model.exit_codes import EXIT_CODES

if TYPE_CHECKING:
    from envclone.compat.python_model import ModelReader, ModelSource
    from envclone.compat.side import Side


@click.command(epilog=example("check --require-proof", "check --against origin/main --junit check.xml"))
@services_argument
@strict_option
@require_proof_option
@click.option("--against", metavar="REF", help="Also check a rolling deployment from this commit; list who is reached.")
@runtime_option
@with_option
@click.option("--github/--no-github", default=None, help="Print GitHub annotations. Default: on in GitHub Actions.")
@file_option("--sarif", "Write a SARIF report, for code scanning.")
@file_option("--junit", "Write a JUnit report, with a case for each edge.")
@json_option
def check(
    services: tuple[str, ...],
    strict: bool,
    require_proof: bool,
    against: str | None,
    runtime: str | None,
    with_: tuple[str, ...],
    github: bool | None,
    sarif: str | None,
    junit: str | None,
    as_json: bool,
) -> int:
    """Check every file, and prove the edges compatible."""
    from envclone.model.errors import EnvcloneError, InputError, PolicyError
    from envclone.report.check_files import ReportFiles

    files = ReportFiles(sarif=sarif, junit=junit)
    unwritable = files.empty()

    from envclone.api.checking import check_project
    from envclone.api.envers import replacing
    from envclone.report.checks import CheckReport, check_json, check_lines, diagnostic_lines
    from envclone.report.github import annotations

    root = Path.cwd()
    failure: type[EnvcloneError] = InputError
    try:
        root = project_root()
        if unwritable:
            raise InputError(*unwritable)
        result = check_project(
            root,
            services,
            strict=strict,
            require_proof=require_proof,
            against=against,
            runtime=runtime,
            versions=replacing(with_),
        )
        report = CheckReport(
            root, result.edges, result.problems, result.warnings, require_proof, result.against, result.blast_radius
        )
    except (InputError, PolicyError) as refusal:
        failure, report = type(refusal), CheckReport(root, problems=refusal.problems, is_bad_input=True)
    # Before anything is printed, since a closed pipe ends the command.
    unwritten = files.write(report)
    error = failure(*report.problems if report.is_bad_input else (), *unwritten)
    if as_json:
        print_json(check_json(report) | ({"ok": False, **error_json(error)} if error.problems else {}))
    elif not report.is_bad_input:
        _print_at_once(check_lines(report))
    _print_at_once(diagnostic_lines(error.problems, () if as_json else report.warnings), err=True)
    if os.environ.get("GITHUB_ACTIONS") == "true" if github is None else github:
        _print_at_once(annotations(report), err=as_json)
    if error.problems:
        return error.exit_code
    if any(problem.code == "incompatible" for problem in report.problems):
        return EXIT_CODES["incompatible"]
    return EXIT_CODES["unknown" if report.problems else "compatible"]


def _print_at_once(lines: list[str], *, err: bool = False) -> None:
    """Thousands of lines would take as many flushes."""
    print_lines(["\n".join(lines)] if lines else (), err=err)


@click.command(epilog=example("compat sent.json read.json", "compat shop.events:Placed mailer.models:Order --json"))
@click.argument("left", shell_complete=completers.files)
@click.argument("right", shell_complete=completers.files)
@click.option(
    "--format",
    "named",
    metavar="FORMAT",
    shell_complete=completers.formats,
    help=f"One of {', '.join(FORMATS)}. Default: detected.",
)
@strict_option
@json_option
def compat(left: str, right: str, named: str | None, strict: bool, as_json: bool) -> int:
    """Decide whether two schemas fit. It needs no project.

    Each is a file, FILE#PART, a folder, or a pydantic model (package.module:Model) imported from this folder.

    \b
    format                       LEFT                      RIGHT
    json-schema, avro, protobuf  what is sent              what is accepted
    openapi, asyncapi            what a client was         what it meets
                                 written against
    sql                          the queries               the DDL or migrations

    Exits 0 if they are compatible, 1 if not, and 3 if that is unknown.
    """
    from envclone.compat.check import check_sides, format_of
    from envclone.compat.limits import Undecided
    from envclone.compat.python_model import ModelReader, qualified
    from envclone.compat.result import Compatibility
    from envclone.model.errors import Problem
    from envclone.report.checks import compat_json, compat_lines, diagnostic_lines

    models, sides, doubts = ModelReader(), [], []
    models.prepare([source for source in map(_model, (left, right)) if source])
    for written, sending in ((left, True), (right, False)):
        try:
            sides.append(_side(written, models, named, sending=sending))
        except Undecided as undecided:
            doubts.append(str(undecided))
    if doubts:
        for side in sides:
            side.require_present()
        result, named = Compatibility("unknown", reasons=tuple(dict.fromkeys(doubts))), "json-schema"
    else:
        result = qualified(check_sides(sides[0], sides[1], named, strict), sides[0], sides[1], strict)
        named = format_of(sides[0], named)
    if as_json:
        print_json(compat_json(result, named))
    else:
        print_lines(compat_lines(result))
        print_lines(diagnostic_lines((), [Problem("schema-warning", text) for text in result.warnings]), err=True)
    return EXIT_CODES[result.verdict]


def _model(written: str) -> "ModelSource | None":
    from envclone.compat.python_model import ModelSource
    from envclone.model.references import PYTHON_MODEL

    here = (Path.cwd(),)
    return (
        ModelSource(written, here, here) if PYTHON_MODEL.fullmatch(written) and not os.path.lexists(written) else None
    )


def _side(written: str, models: "ModelReader", named: str | None, *, sending: bool) -> "Side":
    from envclone.compat.side import Side, split_fragment

    if source := _model(written):
        if named not in (None, "json-schema"):
            raise click.UsageError(f"{written} is a pydantic model, whose format is json-schema, not {named!r}.")
        return models.side(source, sending=sending)
    if not written:
        raise click.UsageError(f"{'LEFT' if sending else 'RIGHT'} is empty; name a schema.")
    path, fragment = split_fragment(written, Path())
    return Side(path, fragment=fragment)
