"""The command that picks among candidate changes: compare."""

import shlex
from pathlib import Path

import click

from envclone.cli import completers
from envclone.cli.common import example, print_json, print_lines, project_root
from envclone.cli.consent import consent_of, consent_options
from envclone.cli.options import experiment_argument, json_option, runtime_option, seed_option

LONGEST_COMMAND = 400


@click.command(
    epilog=example(
        "compare experiments/known-bugs/double-charge.yaml --candidate fixes/ --fitness 'min p95'",
        "compare experiments/slow-stock.yaml --candidate orders@retry --candidate orders:POOL=8",
    )
)
@experiment_argument
@click.argument("more", metavar="", nargs=-1, shell_complete=completers.files)
@click.option(
    "--candidate",
    "candidates",
    metavar="CANDIDATE",
    shell_complete=completers.files,
    multiple=True,
    required=True,
    help="SERVICE@REF, a patch file, a folder of patches, or SERVICE:KEY=VALUE. Several may follow.",
)
@click.option(
    "--fitness", metavar="GOAL", help="What ranks those with one verdict: min or max, and a measure or probe."
)
@click.option("--budget", metavar="DURATION", help="Start no trial after this long. Default: 1h.")
@click.option("--rounds", metavar="N", type=int, help="How many trials confirm each finalist. Default: 10.")
@seed_option
@consent_options
@runtime_option
@json_option
def compare(
    file: str,
    more: tuple[str, ...],
    candidates: tuple[str, ...],
    fitness: str | None,
    budget: str | None,
    rounds: int | None,
    seed: int | None,
    codes: tuple[str, ...],
    answers: tuple[str, ...],
    runtime: str | None,
    as_json: bool,
) -> int:
    """Try candidate changes on an experiment, and name the best.

    The system as it is takes part too, as `unchanged`. After an interrupt, the same command goes on where it stopped.
    It exits 0 with a winner, 1 if every candidate is refuted, incompatible or refused, and otherwise 3.
    """
    from envclone.api import comparing
    from envclone.api.reading import find_experiment
    from envclone.model.errors import Problem
    from envclone.model.exit_codes import EXIT_CODES
    from envclone.report.comparison import comparison_lines
    from envclone.report.progress import showing_progress
    from envclone.trials.comparing.result import CANNOT_WIN

    root = project_root()
    path = find_experiment(root, file, (Path.cwd(), root))
    with showing_progress() as observer:
        try:
            result = comparing.compare(
                root,
                path,
                [*candidates, *more],
                fitness=fitness,
                budget=budget,
                rounds=rounds,
                seed=seed,
                runtime=runtime,
                consent=consent_of(codes, answers),
                progress=observer.progress,
                bases=(Path.cwd(), root),
            )
        except KeyboardInterrupt:
            observer.warn(
                Problem("interrupted", "the finished trials are saved, and the same command goes on from them")
            )
            raise
    if as_json:
        print_json(result.to_json())
    else:
        from envclone.load.chosen_cluster import chosen_context

        options = {"--fitness": fitness, "--rounds": rounds, "--runtime": runtime, "--context": chosen_context()}
        options["--seed"] = result.seed if result.complete else seed
        print_lines(comparison_lines(result, _again(file, (*candidates, *more), options)))
    if result.winner is not None:
        return 0
    return EXIT_CODES["refuted" if all(each.verdict in CANNOT_WIN for each in result.candidates) else "inconclusive"]


def _again(file: str, candidates: tuple[str, ...], options: dict[str, str | int | None]) -> str:
    folder = ["-C", str(Path.cwd())] if click.get_current_context().find_root().params["folder"] else []
    given = [word for option, value in options.items() if value is not None for word in (option, str(value))]
    command = shlex.join(["envclone", *folder, "compare", file, "--candidate", *candidates, *given])
    if len(command) <= LONGEST_COMMAND:
        return command
    return "the same command" + ("" if options["--seed"] is None else f", with --seed {options['--seed']}")
