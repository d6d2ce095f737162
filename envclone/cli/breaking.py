"""The command on experiments: trial."""

import shlex
import time
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from envclone.cli import completers
from envclone.cli.common import (
    example,
    interruption,
    print_error,
    print_json,
    print_lines,
    project_root,
    running_clone,
    worst_error_json,
)
from envclone.cli.consent import consent_of, consent_options
from envclone.cli.due import NOTHING_DUE
from envclone.cli.options import fork_option, json_option, runtime_option, seed_option, with_option

if TYPE_CHECKING:
    from envclone.trials.result import TrialResult


@click.command(epilog=example("trial", "trial experiments/slow-stock.yaml --seed 7", "trial --fork mine"))
@click.argument("files", metavar="[FILE]...", nargs=-1, shell_complete=completers.experiments)
@seed_option
@click.option("--due", is_flag=True, help="Only those that `journal --due` lists, lowest colour first.")
@fork_option
@consent_options
@runtime_option
@with_option
@json_option
def trial(
    files: tuple[str, ...],
    seed: int | None,
    due: bool,
    fork: str | None,
    codes: tuple[str, ...],
    answers: tuple[str, ...],
    runtime: str | None,
    with_: tuple[str, ...],
    as_json: bool,
) -> int:
    """Run experiments, each in a fresh clone, and say whether they held.

    With no FILE, it runs experiments/*.yaml, but none in a subfolder.
    """
    from envclone.api.cloning import try_experiment
    from envclone.api.copying import project_of
    from envclone.api.due import due_experiments
    from envclone.api.envers import replacing
    from envclone.api.inheritance import captured
    from envclone.api.reading import find_experiment, sound_project
    from envclone.load.layout import experiment_files
    from envclone.model.errors import EnvcloneError, InputError
    from envclone.model.exit_codes import EXIT_CODES, worst_exit_code
    from envclone.policy.ladder import climbing
    from envclone.report.progress import showing_progress
    from envclone.report.trials import trial_lines
    from envclone.trials.result import to_json

    if due and fork is not None:
        raise click.UsageError("A trial in a fork leaves its experiment due, so --due cannot go with --fork.")
    root, consent = project_root(), consent_of(codes, answers)
    paths = [find_experiment(root, file, (Path.cwd(), root)) for file in files] or experiment_files(root)
    if fork is None:
        inherited, (system, plans) = None, sound_project(root, paths, runtime, replacing(with_))
    else:
        system, plans = project_of(live := running_clone(fork), paths, runtime, with_)
        inherited = click.get_current_context().with_resource(captured(live))
    consent.check_against(system.definition.settings.policy)
    if due:
        plans = [each.plan for each in due_experiments(root, plans, time.time())]
        print_lines([] if plans else [NOTHING_DUE], err=as_json)
    elif not plans:
        raise InputError(f"there is no experiment in {root / 'experiments'}; write one there, or name a file")
    results, errors = [], list[EnvcloneError]()
    for plan in climbing(plans, system):
        try:
            with showing_progress() as observer:
                observer.progress("trial", plan.experiment.origin.file, True)
                results.append(try_experiment(system, plan, seed, observer, consent=consent, inherited=inherited))
        except EnvcloneError as error:
            errors.append(error)
            print_error(error)
        except KeyboardInterrupt:
            errors.append(interruption())
            print_error(errors[-1])
            break
        else:
            if not as_json:
                print_lines([*([""] if len(results) > 1 else []), *trial_lines(_from_here(results[-1], root))])
    if as_json:
        print_json({"trials": [to_json(result) for result in results], **worst_error_json(errors)})
    return worst_exit_code([*(EXIT_CODES[each.verdict] for each in results), *(each.exit_code for each in errors)])


def _from_here(result: "TrialResult", root: Path) -> "TrialResult":
    """After `-C`, the command to run it again needs that too."""
    if not click.get_current_context().find_root().params["folder"]:
        return result
    return replace(result, rerun=result.rerun.replace("envclone", f"envclone -C {shlex.quote(str(root))}", 1))
