"""The commands on experiments: trial, journal."""

import shlex
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from envclone.cli.common import (
    error_json,
    example,
    json_option,
    print_error,
    print_json,
    print_lines,
    project_root,
    runtime_option,
)
from envclone.cli.envers import with_option

if TYPE_CHECKING:
    from envclone.trials.result import TrialResult


@click.command(epilog=example("trial", "trial experiments/slow-stock.yaml --seed 7"))
@click.argument("files", metavar="[FILE]...", nargs=-1)
@click.option("--seed", metavar="N", type=click.IntRange(0, 2**63), help="Make the faults' random choices as before.")
@runtime_option
@with_option
@json_option
def trial(files: tuple[str, ...], seed: int | None, runtime: str | None, with_: tuple[str, ...], as_json: bool) -> int:
    """Run experiments, each in a fresh clone, and say whether they held.

    With no FILE, it runs experiments/*.yaml, but none in a subfolder.
    """
    from envclone.api.cloning import try_experiment
    from envclone.api.envers import replacing
    from envclone.api.reading import find_experiment, sound_project
    from envclone.load.layout import experiment_files
    from envclone.model.errors import EXIT_CODES, WORST_FIRST, EnvcloneError, InputError
    from envclone.report.progress import showing_progress
    from envclone.report.trials import trial_lines
    from envclone.trials.result import to_record

    root = project_root()
    paths = [find_experiment(root, file, (Path.cwd(), root)) for file in files] or experiment_files(root)
    system, plans = sound_project(root, paths, runtime, replacing(with_))
    if not plans:
        raise InputError(f"there is no experiment in {root / 'experiments'}; write one there, or name a file")
    results, errors = [], list[EnvcloneError]()
    for plan in plans:
        try:
            with showing_progress() as observer:
                observer.progress("trial", plan.experiment.origin.file, True)
                results.append(try_experiment(system, plan, seed, observer))
        except EnvcloneError as error:
            errors.append(error)
            print_error(error)
        else:
            if not as_json:
                print_lines([*([""] if len(results) > 1 else []), *trial_lines(_from_here(results[-1], root))])
    errors.sort(key=lambda error: WORST_FIRST.index(error.exit_code))
    if as_json:
        print_json({"trials": [to_record(result) for result in results], **(error_json(errors[0]) if errors else {})})
    codes = [*(EXIT_CODES[result.verdict] for result in results), *(error.exit_code for error in errors)]
    return min(codes, key=WORST_FIRST.index)


def _from_here(result: "TrialResult", root: Path) -> "TrialResult":
    """After `-C`, the command to run it again needs that too."""
    if not click.get_current_context().find_root().params["folder"]:
        return result
    return replace(result, rerun=result.rerun.replace("envclone", f"envclone -C {shlex.quote(str(root))}", 1))


@click.command(epilog=example("journal --last 5", "journal --experiment experiments/slow-stock.yaml --json"))
@click.option("--experiment", "file", metavar="FILE", help="Only the trials of this experiment.")
@click.option("--last", metavar="N", type=click.IntRange(1, 10**9), help="Only the newest N.")
@json_option
def journal(file: str | None, last: int | None, as_json: bool) -> None:
    """List this project's past trials, newest first."""
    from envclone.api.history import past_trials
    from envclone.load.layout import shown_path
    from envclone.report.trials import journal_lines
    from envclone.trials.result import to_record

    root = project_root()
    if file and Path(file).exists():
        file = shown_path(Path(file).parent.resolve() / Path(file).name, root)
    results = past_trials(root, file, last)
    if file and not results:
        from envclone.api.reading import find_experiment

        find_experiment(root, file, (root,))  # With neither trials nor a file, the name is a mistake.
    if as_json:
        print_json({"trials": [to_record(result) for result in results]})
    else:
        print_lines(journal_lines(results))
