"""The commands that break a clone that is up, and the one that stops all breaking: fault, halt."""

import click

from envclone.cli import completers
from envclone.cli.common import error_json, example, print_error, print_json, print_lines, print_warnings, running_clone
from envclone.cli.consent import consent_of, consent_options
from envclone.cli.options import clone_argument, json_option, seed_option

LIFT_SECONDS = 5.0


@click.group(epilog=example("fault add mine latency 'orders -> stock' delay=2s", "fault rm mine"))
def fault() -> None:
    """Add, list and lift faults on a clone that is up."""


@fault.command(
    epilog=example(
        "fault add mine latency 'orders -> stock' delay=2s probability=50%",
        "fault add mine respond 'any -> stock' match.path=/items 'json={items: []}'",
        "fault add mine kill stock duration=30s",
    )
)
@clone_argument
@click.argument("kind", shell_complete=completers.fault_kinds)
@click.argument("target", shell_complete=completers.services_of_clone)
@click.argument("words", metavar="[KEY=VALUE]...", nargs=-1, shell_complete=completers.fault_settings)
@seed_option
@consent_options
@json_option
def add(
    clone: str,
    kind: str,
    target: str,
    words: tuple[str, ...],
    seed: int | None,
    codes: tuple[str, ...],
    answers: tuple[str, ...],
    as_json: bool,
) -> None:
    """Break something, for 5 minutes unless `duration` says otherwise.

    The settings are those of an experiment's fault. `envclone fault kinds` lists them.
    """
    from envclone.api.live_faults import add_fault, plan_from_words, protocol_doubts
    from envclone.report.faults import fault_json, fault_lines

    live = running_clone(clone)
    constellation, plan = plan_from_words(live, kind, target, words)
    doubts = protocol_doubts(plan, constellation, live.calls())
    entry = add_fault(live, constellation, plan, seed, consent_of(codes, answers))
    print_warnings(doubts)
    if as_json:
        print_json(fault_json(entry, live.redact))
    else:
        print_lines(fault_lines([entry], live.redact))


@fault.command(epilog=example("fault ls mine"))
@clone_argument
@click.option("--all", "everything", is_flag=True, help="Also those that have lately ended.")
@json_option
def ls(clone: str, everything: bool, as_json: bool) -> None:
    """List a clone's faults."""
    from envclone.report.faults import fault_json, fault_lines

    live = running_clone(clone)
    entries = [entry for entry in live.faults() if everything or entry.state.phase != "ended"]
    if as_json:
        print_json({"faults": [fault_json(entry, live.redact) for entry in entries]})
    else:
        print_lines(fault_lines(entries, live.redact))


@fault.command(epilog=example("fault rm mine 2", "fault rm mine"))
@clone_argument
@click.argument("fault_id", metavar="[ID]", required=False)
@json_option
def rm(clone: str, fault_id: str | None, as_json: bool) -> int:
    """Lift one fault, or all."""
    from envclone.clones.outside_faults import refuse_trials_clone
    from envclone.model.errors import CloneError
    from envclone.report.faults import fault_json, fault_lines

    refuse_trials_clone(live := running_clone(clone))
    entries = live.lift_faults(None if fault_id is None else [fault_id], hurry=True, patience=LIFT_SECONDS)
    error = CloneError(
        *(
            f"{entry.failure}; undo it by hand, and then run `envclone fault rm {clone} {entry.id}`"
            for entry in entries
            if entry.state.phase == "stuck"
        )
    )
    if as_json:
        faults = [fault_json(entry, live.redact) for entry in entries]
        print_json({"faults": faults, **(error_json(error) if error.problems else {})})
    elif entries:
        print_lines(fault_lines(entries, live.redact))
    else:
        print_lines(["Nothing to lift." if fault_id is None else f"Fault {fault_id} ended long ago."])
    print_error(error)
    return error.exit_code if error.problems else 0


@fault.command(epilog=example("fault kinds"))
@json_option
def kinds(as_json: bool) -> None:
    """List the kinds of fault with their settings, third parties' too."""
    from envclone.faults.catalogue import KINDS
    from envclone.graph.colours import kind_colour
    from envclone.model.errors import Problem
    from envclone.model.fault import spec_named
    from envclone.model.plugin_kinds import offers, plugin_kind
    from envclone.report.faults import kind_json, kind_lines
    from envclone.report.inert import printable

    found, warnings = [kind_json(name, kind, kind_colour(kind), "envclone") for name, kind in KINDS.items()], []
    for name, (offer, *_) in sorted(offers().items()):
        try:
            kind = plugin_kind(name)
            spec_named(name)
        except ValueError as error:
            warnings.append(Problem("broken-plugin", printable(str(error))))
        else:
            found.append(kind_json(name, kind, kind_colour(kind), offer.distribution))
    if as_json:
        print_json({"kinds": found, "warnings": [warning.to_json() for warning in warnings]})
    else:
        print_lines(kind_lines(found))
    print_warnings(warnings)


@click.command(epilog=example("halt", "halt --hold", "halt --release"))
@click.option("--hold", is_flag=True, help="Also refuse new trials and faults, until --release.")
@click.option("--release", is_flag=True, help="End a hold, and halt nothing.")
@json_option
def halt(hold: bool, release: bool, as_json: bool) -> int:
    """Lift every fault and end every trial, in all your projects."""
    from envclone.clones.halting import Halt, halt_everything
    from envclone.ledger import halts
    from envclone.ledger.home import Home
    from envclone.model.errors import CloneError
    from envclone.report.halts import halt_lines

    if hold and release:
        raise click.UsageError("Give --hold or --release, not both.")
    home = Home.of_user()
    if release:
        done, lines = Halt(), ["The hold is released." if halts.release(home) else "There was no hold."]
    else:
        done = halt_everything(home, then_hold=hold)
        lines = list(halt_lines(done, halts.holder(home)))
    error = CloneError(*done.problems)
    if as_json:
        report = {"lifted": done.lifted, "trials": done.trials, "removed": done.removed}
        print_json({**report, "hold": halts.holder(home), **(error_json(error) if done.problems else {})})
    else:
        print_lines(lines)
    print_error(error)
    return error.exit_code if done.problems else 0
